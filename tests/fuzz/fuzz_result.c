/* Whatever the result reader accepts can be printed as a table and written out again. */
#include "report/table.h"
#include "result/file.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct result result;
    struct error err;
    if (!result_parse(&result, (const char *)data, size, &err))
        return 0;
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (out) {
        table_report(&(struct page){.out = out, .columns = size % 2 ? 80 : 0}, &result, 1, false);
        result_print(out, &result);
        fclose(out);
    }
    free(text);
    result_free(&result);
    return 0;
}

/* Every element of an accepted file lies within it. */
#include "tensor/npy.h"

#include <stdlib.h>
#include <string.h>

static void read_all(const uint8_t *data, size_t size) {
    struct npy_array array;
    struct error err;
    if (npy_parse(&array, data, size, &err))
        for (int64_t i = 0; i < array.count; i++)
            npy_get(&array, i);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    read_all(data, size);

    /* Again with the first line as the header, so that mutations need not keep its length right. */
    const uint8_t *line_end = memchr(data, '\n', size);
    size_t length = line_end ? (size_t)(line_end - data) + 1 : 0;
    const uint8_t start[] = {0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, length & 0xff, length >> 8};
    uint8_t *file = malloc(sizeof start + size);
    if (file) {
        memcpy(file, start, sizeof start);
        memcpy(file + sizeof start, data, size);
        read_all(file, sizeof start + size);
    }
    free(file);
    return 0;
}

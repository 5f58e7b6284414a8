#include "support/plugins.h"

#include "result/file.h"

#include <libgen.h>
#include <stdlib.h>

static struct result saved;

int plugins_enter(void **state) {
    char *program = realpath("/proc/self/exe", NULL);
    int failed = !program || setenv("TEST_FOLDER", dirname(program), 1) || sandbox_enter(state);
    free(program);
    if (!failed)
        expect_exit(0, "ln -s \"$TEST_FOLDER\"/plugins/*.so .");
    return failed;
}

int plugins_leave(void **state) {
    result_free(&saved);
    return sandbox_leave(state);
}

const struct result *saved_result(void) {
    struct error err;
    result_free(&saved);
    if (!result_load(&saved, "r.json", &err))
        fail_msg("%s", err.text);
    assert_true(saved.complete && saved.case_count > 0);
    return &saved;
}

const struct row *expect_row(const char *provider, enum row_status status) {
    const struct result *result = saved_result();
    const struct row *row = NULL;
    for (size_t i = 0; i < result->case_count; i++) {
        row = case_find_row(&result->cases[i], provider);
        if (!row)
            fail_msg("%s has no row", provider);
        else if (row->status != status)
            fail_msg("%s is %s: %s", provider, row_status_name(row->status),
                     row->reason ? row->reason : "");
    }
    return row;
}

/* End-to-end tests: shell commands in an empty folder, where `bench` runs $INNORM_BENCH and
 * $SOURCES is the source tree. */
#ifndef SUPPORT_SANDBOX_H
#define SUPPORT_SANDBOX_H

#include "support/testing.h"

/* A test whose working directory is a new folder, removed afterwards. */
#define SANDBOXED(test) cmocka_unit_test_setup_teardown(test, sandbox_enter, sandbox_leave)
int sandbox_enter(void **state);
int sandbox_leave(void **state);

/* Lasts until the next command. */
struct outcome {
    char *out, *err;
};

/* Fails the test, showing the output, unless bash exits with `status`. */
const struct outcome *expect_exit(int status, const char *command);

void sandbox_write(const char *path, const char *text);

#endif

/* End-to-end tests of plugins. */
#ifndef SUPPORT_PLUGINS_H
#define SUPPORT_PLUGINS_H

#include "result/result.h"
#include "support/sandbox.h"

/* A sandbox that holds a link to each plugin that mk/plugins.mk has built. */
#define WITH_PLUGINS(test) cmocka_unit_test_setup_teardown(test, plugins_enter, plugins_leave)
int plugins_enter(void **state);
int plugins_leave(void **state);

/* The file r.json. It lasts until the next call of either function. */
const struct result *saved_result(void);

/* Fails the test unless every case in r.json has this row, and returns the last case's. */
const struct row *expect_row(const char *provider, enum row_status status);

#endif

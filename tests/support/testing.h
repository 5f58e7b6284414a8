/* cmocka, after the headers that it needs, and a few more assertions. */
#ifndef SUPPORT_TESTING_H
#define SUPPORT_TESTING_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

static inline void assert_contains(const char *text, const char *part) {
    if (!text || !strstr(text, part))
        fail_msg("\"%s\" is not in:\n%s", part, text ? text : "NULL");
}

static inline void assert_lacks(const char *text, const char *part) {
    if (!text || strstr(text, part))
        fail_msg("\"%s\" is in:\n%s", part, text ? text : "NULL");
}

#define assert_near(got, expected)                                                                 \
    assert_true(fabs((got) - (expected)) <= 1e-9 * fabs((double)(expected)))

#endif

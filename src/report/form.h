/* The forms that `report --as` can print. A new one is one file, and one row in form.c. */
#ifndef REPORT_FORM_H
#define REPORT_FORM_H

#include "result/result.h"

#include <stdio.h>

struct report_form {
    const char *name;
    bool (*print)(FILE *out, const struct result *results, size_t count); /* false: no memory */
};

/* A NULL name is the default form. Returns NULL for an unknown one. */
const struct report_form *report_form_find(const char *name, struct error *err);

#endif

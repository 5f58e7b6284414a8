/* The forms that `--as` can print. A new one is one file, and one row in form.c. */
#ifndef REPORT_FORM_H
#define REPORT_FORM_H

#include "gate/compare.h"

#include <stdio.h>

/* Runs to report on, with the names of their files. */
struct runs {
    const struct result *results;
    char *const *labels;
    size_t count;
    bool details; /* the full table, even on a terminal */
};

/* Printing returns false if memory runs out. */
struct report_form {
    const char *name;
    bool (*print)(FILE *out, const struct runs *runs);
    bool (*print_comparison)(FILE *out, const struct comparison *comparison); /* or NULL */
    bool (*accepts)(const struct runs *runs, struct error *err);              /* NULL: any */
};

extern const struct report_form html_form, markdown_form, csv_form, junit_form, github_form,
    svg_form;

/* Ends with NULL. */
extern const struct report_form *const report_forms[];

/* A NULL name is the default form. These return NULL for an unknown one. */
const struct report_form *report_form_find(const char *name, struct error *err);
const struct report_form *comparison_form_find(const char *name, struct error *err);

#endif

#include "report/form.h"

#include "report/table.h"
#include "report/table_compare.h"

#include <string.h>
#include <strings.h>

static bool print_tables(FILE *out, const struct runs *runs) {
    struct page page = page_on(out);
    return table_report(&page, runs->results, runs->count, runs->details);
}

static const struct report_form table_form = {"table", print_tables, table_comparison, NULL};

const struct report_form *const report_forms[] = {
    &table_form, &html_form, &markdown_form, &csv_form, &junit_form, &github_form, &svg_form, NULL,
};

const struct report_form *report_form_find(const char *name, struct error *err) {
    char known[128] = "";
    for (const struct report_form *const *form = report_forms; *form; form++) {
        if (!name || strcasecmp(name, (*form)->name) == 0)
            return *form;
        size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", used ? ", " : "", (*form)->name);
    }
    error_set(err, "unknown form \"%s\"; the forms are %s", name, known);
    return NULL;
}

const struct report_form *comparison_form_find(const char *name, struct error *err) {
    const struct report_form *form = report_form_find(name, err);
    if (!form || form->print_comparison)
        return form;
    error_set(err, "a comparison has no %s form; html has its chart", form->name);
    return NULL;
}

#include "report/form.h"

#include "base/suggest.h"
#include "report/table.h"

#include <strings.h>

static const struct report_form forms[] = {
    {"table", table_report},
};

const struct report_form *report_form_find(const char *name, struct error *err) {
    struct suggestion nearest = {.word = name};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        if (!name || strcasecmp(name, forms[i].name) == 0)
            return &forms[i];
        suggestion_offer(&nearest, forms[i].name);
    }
    error_set(err, "unknown form \"%s\"%s", name, suggestion_text(&nearest));
    return NULL;
}

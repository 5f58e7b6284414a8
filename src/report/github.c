/* What github-action-benchmark reads as `customSmallerIsBetter`: the correct, timed rows. */
#include "base/printable.h"
#include "report/form.h"
#include "report/phrases.h"
#include "result/rank.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

struct list {
    FILE *out;
    void *names; /* a search tree of struct name */
    size_t count;
};

struct name {
    char *text;
    size_t uses;
};

static int by_text(const void *a, const void *b) {
    return strcmp(((const struct name *)a)->text, ((const struct name *)b)->text);
}

static void name_free(void *name) {
    free(((struct name *)name)->text);
    free(name);
}

/* The action keys its history on the name, so a repeat gets a number. NULL without memory. */
static const char *claim_name(struct list *list, const char *id, const char *provider) {
    struct name *name = calloc(1, sizeof *name);
    if (!name)
        return NULL;
    text_set(&name->text, "%s %s", id, provider);
    while (name->text) {
        mend_utf8(name->text);
        struct name **found = tsearch(name, &list->names, by_text);
        if (!found)
            break;
        if (*found == name)
            return name->text;
        text_set(&name->text, "%s #%zu", name->text, ++(*found)->uses + 1);
    }
    name_free(name);
    return NULL;
}

/* `verdict` may be NULL. */
static bool put_entry(struct list *list, const struct case_result *record, const struct row *row,
                      const char *verdict) {
    if (!isfinite(row_time(row)))
        return true;
    char *marks = phrase_marks(row);
    const char *const remarks[] = {case_text(record, "name"), row->detail, verdict, marks,
                                   record->expected_matches ? PHRASE_MATCHES "." : NULL};
    char *extra = NULL;
    for (size_t i = 0; i < sizeof remarks / sizeof *remarks; i++)
        if (remarks[i] && *remarks[i])
            text_append(&extra, "\n", remarks[i]);
    free(marks);
    if (extra)
        mend_utf8(extra);
    const char *name = claim_name(list, case_text(record, "id"), row->provider);
    cJSON *entry = cJSON_CreateObject();
    bool ok = name && cJSON_AddStringToObject(entry, "name", name) &&
              cJSON_AddStringToObject(entry, "unit", "us") &&
              cJSON_AddNumberToObject(entry, "value", row_time(row)) &&
              (!extra || cJSON_AddStringToObject(entry, "extra", extra));
    char *printed = ok ? cJSON_PrintUnformatted(entry) : NULL;
    ok = printed;
    if (ok)
        fprintf(list->out, "%s\n %s", list->count++ ? "," : "[", printed);
    cJSON_free(printed);
    cJSON_Delete(entry);
    free(extra);
    return ok;
}

static void end_list(struct list *list) {
    fputs(list->count ? "\n]\n" : "[]\n", list->out);
    tdestroy(list->names, name_free);
}

static bool print_runs(FILE *out, const struct runs *runs) {
    struct list list = {.out = out};
    bool ok = true;
    for (const struct result *run = runs->results; run < runs->results + runs->count; run++)
        for (size_t i = 0; i < run->case_count; i++)
            for (size_t j = 0; ok && j < run->cases[i].row_count; j++)
                ok = put_entry(&list, &run->cases[i], &run->cases[i].rows[j], NULL);
    end_list(&list);
    return ok;
}

static bool print_comparison(FILE *out, const struct comparison *comparison) {
    struct list list = {.out = out};
    bool ok = true;
    for (size_t i = 0; ok && i < comparison->row_count; i++) {
        const struct compared_row *row = &comparison->rows[i];
        ok = !row->new_row ||
             put_entry(&list, row->new_case, row->new_row, change_name(row->change));
    }
    end_list(&list);
    return ok;
}

const struct report_form github_form = {"github", print_runs, print_comparison, NULL};

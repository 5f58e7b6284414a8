/* `report`: saved results, in a form to read. */
#include "cli/command.h"
#include "cli/output.h"
#include "providers/registry.h"
#include "report/form.h"
#include "result/file.h"

#include <stdlib.h>

struct report {
    const struct report_form *form;
    struct result *results;
    char *const *files;
    size_t count;
    bool details;
};

static struct runs runs_of(const struct report *report) {
    return (struct runs){report->results, report->files, report->count, report->details};
}

static bool print_report(FILE *out, const void *subject) {
    const struct report *report = subject;
    struct runs runs = runs_of(report);
    return report->form->print(out, &runs);
}

static bool load_report(struct report *report, const struct options *options, struct error *err) {
    const struct words *files = &options->operands;
    report->form = report_form_find(options->form, err);
    if (!report->form)
        return FAIL_IN(err, "--as");
    if (files->count == 0)
        return FAIL(err, "report needs a result file: innorm-bench report RESULT.json...");
    report->results = calloc(files->count, sizeof *report->results);
    if (!report->results)
        return FAIL(err, "out of memory");
    for (; report->count < files->count; report->count++) {
        const char *file = files->items[report->count];
        if (!output_spares(options->output, file, err) ||
            !result_load_marked(&report->results[report->count], file, err))
            return false;
    }
    struct runs runs = runs_of(report);
    return !report->form->accepts || report->form->accepts(&runs, err);
}

int command_report(const struct options *options) {
    const char *output = options->output ? options->output : "-";
    struct report report = {.files = options->operands.items, .details = options->details};
    struct error err;
    int code = EXIT_OK;
    if (!load_report(&report, options, &err))
        code = cli_fail(EXIT_USAGE, &err);
    else if (!output_check(output, &err) ||
             !output_write(output, (struct content){print_report, &report}, &err))
        code = cli_fail(EXIT_MACHINE, &err);
    for (size_t i = 0; i < report.count; i++)
        result_free(&report.results[i]);
    free(report.results);
    return code;
}

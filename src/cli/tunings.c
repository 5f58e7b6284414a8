#include "cli/tunings.h"

#include "cli/command.h"
#include "cli/output.h"
#include "cli/save.h"
#include "report/page.h"

#include <string.h>

static bool check_destination(const struct options *options, struct error *err) {
    const char *path = options->save_tunings;
    struct error unused;
    if (output_is_stdout(path))
        return FAIL(err, "--save-tunings needs a file");
    if (!output_spares(path, options->config, &unused))
        return FAIL(err, "--save-tunings would replace the config, %s", path);
    if (path && options->output &&
        (strcmp(path, options->output) == 0 || !output_spares(path, options->output, &unused)))
        return FAIL(err, "--save-tunings and --output name the same file, %s", path);
    return true;
}

bool tunings_select(struct tunings *tunings, const struct options *options,
                    const struct provider_list *providers, struct error *err) {
    if (!options->tunings)
        return check_destination(options, err);
    if (!output_spares(options->output, options->tunings, err) ||
        !tunings_load(tunings, options->tunings, err))
        return false;
    for (size_t i = 0; i < providers->count; i++)
        if (providers->choices[i].provider->tunings &&
            strcmp(providers->choices[i].name, tunings->provider) == 0)
            return true;
    return FAIL(err, "%s: its shapes are for \"%s\", which is not among the providers to run",
                options->tunings, tunings->provider);
}

bool tunings_admit(const struct tunings *tunings, const struct result *result, struct error *err) {
    if (!tunings->json)
        return true;
    const char *device = result_fact(result, "device");
    if (strcmp(tunings->device, device) != 0)
        return FAIL(err, "--tunings: the shapes were tuned on %s, and this is %s; run tune here",
                    tunings->device, device);
    if (strcmp(tunings->kernels_hash, result_fact(result, "kernels_hash")) != 0)
        cli_say("--tunings: the kernels have changed since, so other shapes may be faster now");
    return true;
}

void tunings_account(const struct tunings *tunings, const struct result *result, bool quiet) {
    if (!tunings->json)
        return;
    size_t used = 0, refused = 0;
    for (size_t i = 0; i < result->case_count; i++) {
        const struct case_result *record = &result->cases[i];
        const struct row *row = case_find_row(record, tunings->provider);
        if (row && row->tuning)
            used++;
        else if (row && row->status == ROW_OK && tunings_find(tunings, case_text(record, "id")))
            refused++;
    }
    if (!quiet || used == 0)
        cli_say("--tunings: a saved shape ran in %zu of %zu case%s", used, result->case_count,
                plural(result->case_count));
    if (refused)
        cli_say("--tunings: the saved shape no longer fits in %zu case%s; run tune again", refused,
                plural(refused));
}

static bool print_tunings(FILE *out, const void *result) {
    return tunings_print(out, result);
}

bool tunings_save(const struct options *options, const struct result *result) {
    struct error err;
    if (!options->save_tunings || result->case_count == 0)
        return true;
    if (!result->complete)
        save_earlier(options->save_tunings);
    bool ok = output_write(options->save_tunings, (struct content){print_tunings, result}, &err);
    if (!ok)
        cli_say("%s", err.text);
    else if (!options->quiet)
        cli_say("wrote %s", options->save_tunings);
    return ok;
}

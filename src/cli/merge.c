/* `merge`: several result files as one. */
#include "result/merge.h"
#include "cli/command.h"
#include "cli/output.h"
#include "providers/registry.h"
#include "report/page.h"
#include "result/file.h"

#include <stdlib.h>

static bool print_merged(FILE *out, const void *result) {
    return result_print(out, result);
}

static enum exit_code merge_files(struct result *merged, struct result *parts,
                                  const struct options *options, struct error *err) {
    const struct words *files = &options->operands;
    for (size_t i = 0; i < files->count; i++)
        if (!result_load_marked(&parts[i], files->items[i], err))
            return EXIT_USAGE;
    for (size_t i = 1; i < files->count; i++) {
        if (!results_comparable(parts, &parts[i], err)) {
            error_prefix(err, "cannot merge %s with %s", files->items[0], files->items[i]);
            return EXIT_INCOMPARABLE;
        }
    }
    if (!options->replace && !shards_distinct(parts, files->items, files->count, err))
        return EXIT_USAGE;
    /* What updates a baseline may be any part of a sweep. */
    for (size_t i = 0; i < (options->replace ? 1 : files->count); i++)
        if (!shards_whole(parts, files->items, files->count, i, err))
            return EXIT_INCOMPARABLE;
    if (!results_merge(merged, parts, files->items, files->count, options->replace, err))
        return EXIT_USAGE;
    bool written = output_check(options->output, err) &&
                   output_write(options->output, (struct content){print_merged, merged}, err);
    return written ? EXIT_OK : EXIT_MACHINE;
}

int command_merge(const struct options *options) {
    size_t count = options->operands.count;
    if (count == 0 || !options->output) {
        cli_say("merge needs result files and an output: merge RESULT.json... --output FILE");
        return EXIT_USAGE;
    }
    struct result merged = {0};
    struct result *parts = calloc(count, sizeof *parts);
    struct error err = {"out of memory"};
    enum exit_code code = parts ? merge_files(&merged, parts, options, &err) : EXIT_MACHINE;
    if (code != EXIT_OK)
        cli_say("%s", err.text);
    else if (!merged.complete)
        cli_say("a run was stopped early, so the merge is marked incomplete too");
    if (code == EXIT_OK && !options->quiet && !output_is_stdout(options->output))
        cli_say("wrote %zu case%s to %s", merged.case_count, plural(merged.case_count),
                options->output);
    for (size_t i = 0; parts && i < count; i++)
        result_free(&parts[i]);
    free(parts);
    result_free(&merged);
    return (int)code;
}

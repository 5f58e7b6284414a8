#include "cli/gate.h"

#include "cli/selection.h"

#include <string.h>
#include <strings.h>

bool gate_lists(const char *list, const char *provider) {
    for (const char *item = list; *(item += strspn(item, ", \t")); item += strcspn(item, ",")) {
        size_t size = strcspn(item, ",");
        while (strchr(" \t", item[size - 1]))
            size--;
        const char *wanted = size == 3 && strncasecmp(item, "all", size) == 0 ? "all" : provider;
        if (strlen(wanted) == size && strncasecmp(item, wanted, size) == 0)
            return true;
    }
    return false;
}

static bool selects(const void *context, const struct case_result *record, const char *provider) {
    const struct options *options = context;
    if (provider)
        return !options->providers || gate_lists(options->providers, provider);
    return filters_keep(&options->filters, case_text(record, "id"), case_text(record, "name"));
}

bool gate_check_usage(const struct options *options, bool has_base, struct error *err) {
    if (has_base)
        return true;
    if (options->allow_missing || options->by_vs_copy)
        return FAIL(err, "--%s needs a base run: --baseline, or compare BASE.json NEW.json",
                    options->by_vs_copy ? "by" : "allow-missing");
    return !options->threshold.given || options->versus.list ||
           FAIL(err, "--threshold needs --baseline or --versus");
}

struct compare_options gate_options(const struct options *options, const char *base_label,
                                    const char *new_label) {
    return (struct compare_options){
        .base_label = base_label,
        .new_label = new_label,
        .threshold =
            options->threshold.given ? options->threshold.value : COMPARE_DEFAULT_THRESHOLD,
        .allow_missing = options->allow_missing,
        .by_vs_copy = options->by_vs_copy,
        .strict = options->strict,
        .selects = selects,
        .context = options,
    };
}

enum exit_code gate_verdict(const struct comparison *comparison) {
    static const enum exit_code codes[] = {
        [OUTCOME_PASS] = EXIT_OK,
        [OUTCOME_BROKEN] = EXIT_FAULT,
        [OUTCOME_INCOMPARABLE] = EXIT_INCOMPARABLE,
        [OUTCOME_REGRESSED] = EXIT_REGRESSION,
        [OUTCOME_UNDECIDED] = EXIT_NOISY,
    };
    if (comparison->outcome != OUTCOME_PASS)
        cli_say("%s", comparison->summary);
    return codes[comparison->outcome];
}

enum exit_code exit_code_first(enum exit_code a, enum exit_code b) {
    static const enum exit_code order[] = {EXIT_USAGE,      EXIT_FAULT,   EXIT_INCOMPARABLE,
                                           EXIT_REGRESSION, EXIT_MACHINE, EXIT_NOISY};
    for (size_t i = 0; i < sizeof order / sizeof *order; i++)
        if (a == order[i] || b == order[i])
            return order[i];
    return EXIT_OK;
}

/* The CPU backend's entry points, and its choice of instruction set. */
#include "backend.h"

#include "moments.h"
#include "processors.h"

#include <stdio.h>
#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>

/* __builtin_cpu_supports also asks whether the system saves the registers, but not every compiler's
 * knows F16C. */
static bool has_avx2(void) {
    unsigned a = 0, b = 0, c = 0, d = 0;
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __get_cpuid(1, &a, &b, &c, &d) && (c & bit_F16C);
}

static bool has_avx512(void) {
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512vl");
}
#endif

static bool always(void) {
    return true;
}

/* The best first. */
static const struct cpu_isa isas[] = {
#ifdef __x86_64__
    {"avx512", has_avx512, &innorm_cpu_avx512, true},
    {"avx2", has_avx2, &innorm_cpu_avx2, true},
#endif
    {"portable", always, &innorm_cpu_portable, false},
    {0},
};

static const char *const stores[] = {"ordinary", "streaming"}; /* by cpu_plan.streams */

/* What a tuning overrules. */
struct pins {
    const struct cpu_isa *isa; /* or NULL */
    int streams;               /* or -1 */
};

static bool says(const char *word, size_t length, const char *key, const char *value) {
    char expected[32];
    return (size_t)snprintf(expected, sizeof expected, "%s=%s", key, value) == length &&
           memcmp(word, expected, length) == 0;
}

static bool add_pin(struct pins *pins, const char *word, size_t length) {
    for (const struct cpu_isa *isa = isas; !pins->isa && isa->name; isa++)
        if (says(word, length, "isa", isa->name)) {
            pins->isa = isa;
            return true;
        }
    for (int streams = 0; pins->streams < 0 && streams < 2; streams++)
        if (says(word, length, "stores", stores[streams])) {
            pins->streams = streams;
            return true;
        }
    return false;
}

static innorm_status read_pins(const char *tuning, struct pins *pins, innorm_message *why) {
    *pins = (struct pins){NULL, -1};
    while (tuning && *tuning) {
        size_t length = strcspn(tuning, ":");
        if (!add_pin(pins, tuning, length))
            return innorm_fail(why, INNORM_INVALID,
                               "the CPU's tuning takes, once each, isa=portable (on x86-64 also "
                               "avx2 or avx512) and stores=ordinary or streaming; not \"%.*s\"",
                               (int)innorm_min((int64_t)length, 64), tuning);
        tuning += length + (tuning[length] == ':');
    }
    return INNORM_OK;
}

innorm_status innorm_cpu_tuning_check(const char *tuning, innorm_message *why) {
    struct pins pins;
    return read_pins(tuning, &pins, why);
}

static const struct cpu_isa *best_isa(void) {
    const struct cpu_isa *isa = isas;
    while (!isa->available())
        isa++;
    return isa;
}

static innorm_status plan_cpu(void *state, const innorm_problem *problem,
                              const innorm_options *options, size_t *workspace_size,
                              innorm_message *why) {
    if (options->threads < 0)
        return innorm_fail(why, INNORM_INVALID, "threads must not be negative");
    struct pins pins;
    if (read_pins(options->tuning, &pins, why) != INNORM_OK)
        return INNORM_INVALID;
    const struct cpu_isa *isa = pins.isa ? pins.isa : best_isa();
    if (!isa->available())
        return innorm_fail(why, INNORM_UNSUPPORTED, "this processor lacks %s", isa->name);
    if (pins.streams > 0 && !isa->can_stream)
        return innorm_fail(why, INNORM_UNSUPPORTED, "isa=%s has no streaming stores", isa->name);

    struct cpu_plan *plan = state;
    plan->problem = *problem;
    plan->isa = isa;
    plan->threads = options->threads ? options->threads : innorm_default_threads();
    innorm_cpu_divide(plan);
    plan->streams = pins.streams < 0 ? plan->streams && isa->can_stream : pins.streams;
    *workspace_size = innorm_cpu_workspace_size(plan);
    return INNORM_OK;
}

static innorm_status run_cpu(const void *state, const innorm_tensors *tensors, void *stream,
                             innorm_message *why) {
    (void)stream;
    (void)why;
    innorm_cpu_run(state, tensors);
    return INNORM_OK;
}

static void describe_cpu(const void *state, const innorm_tensors *tensors, char *text,
                         size_t size) {
    const struct cpu_plan *plan = state;
    snprintf(text, size, "%s, %d thread%s, %s %d-channel slabs, %s stores", plan->isa->name,
             plan->threads, plan->threads == 1 ? "" : "s", plan->wave ? "shared" : "whole",
             plan->width, stores[innorm_cpu_streams(plan, tensors)]);
}

static void list_cpu_tunings(const void *state, innorm_tuning_visitor *visit, void *context) {
    (void)state;
    for (const struct cpu_isa *isa = isas; isa->name; isa++)
        for (int streams = 0; isa->available() && streams <= isa->can_stream; streams++) {
            char tuning[64];
            snprintf(tuning, sizeof tuning, "isa=%s:stores=%s", isa->name, stores[streams]);
            visit(tuning, context);
        }
}

const struct innorm_backend innorm_cpu_backend = {
    .state_size = sizeof(struct cpu_plan),
    .plan = plan_cpu,
    .run = run_cpu,
    .describe = describe_cpu,
    .tunings = list_cpu_tunings,
};

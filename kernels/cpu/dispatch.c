/* The CPU backend's entry points, and its choice of instruction set. */
#include "backend.h"

#include "moments.h"

#include <omp.h>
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

#define ISA_KEY "isa="

/* The best first. */
static const struct cpu_isa isas[] = {
#ifdef __x86_64__
    {"avx512", has_avx512, &innorm_cpu_avx512},
    {"avx2", has_avx2, &innorm_cpu_avx2},
#endif
    {"portable", always, &innorm_cpu_portable},
    {0},
};

static bool names(const char *tuning, const struct cpu_isa *isa) {
    size_t key = strlen(ISA_KEY);
    return strncmp(tuning, ISA_KEY, key) == 0 && strcmp(tuning + key, isa->name) == 0;
}

static innorm_status plan_cpu(void *state, const innorm_problem *problem,
                              const innorm_options *options, size_t *workspace_size,
                              innorm_message *why) {
    if (options->threads < 0)
        return innorm_fail(why, INNORM_INVALID, "threads must not be negative");
    bool forced = options->tuning && *options->tuning;
    const struct cpu_isa *isa = isas;
    while (isa->name && !(forced ? names(options->tuning, isa) : isa->available()))
        isa++;
    if (!isa->name)
        return innorm_fail(why, INNORM_INVALID,
                           "the CPU's tuning is isa=portable, or on x86-64 isa=avx2 or isa=avx512");
    if (!isa->available())
        return innorm_fail(why, INNORM_UNSUPPORTED, "this processor lacks %s", isa->name);

    struct cpu_plan *plan = state;
    plan->problem = *problem;
    plan->isa = isa;
    plan->threads = options->threads ? options->threads : omp_get_max_threads();
    innorm_cpu_divide(plan);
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
    (void)tensors;
    const struct cpu_plan *plan = state;
    snprintf(text, size, "%s, %d thread%s, %s %d-channel slabs", plan->isa->name, plan->threads,
             plan->threads == 1 ? "" : "s", plan->wave ? "shared" : "whole", plan->width);
}

static void list_cpu_tunings(const void *state, innorm_tuning_visitor *visit, void *context) {
    (void)state;
    for (const struct cpu_isa *isa = isas; isa->name; isa++) {
        char tuning[32];
        snprintf(tuning, sizeof tuning, ISA_KEY "%s", isa->name);
        if (isa->available())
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

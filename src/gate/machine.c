#include "gate/machine.h"

#include "gate/spread.h"
#include "result/rank.h"
#include "result/stats.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The drift is the median change of a row between two processes on an H100. */
const struct machine machine_unmoved = {.scale = 1, .drift = 0.007};

/* A whole process can pay about 0.35 us more for every launch. A far larger offset is a bad fit. */
static const double usual_offset_us = 0.4, largest_offset_us = 1;

enum { LEAST_COPIES_TO_FIT = 6 };

struct copy_times {
    double base_us, new_us;
};

static struct copy_times copy_times_of(struct case_pair pair) {
    return (struct copy_times){pair.base_case ? row_time(&pair.base_case->copy) : NAN,
                               pair.new_case ? row_time(&pair.new_case->copy) : NAN};
}

static int by_base_time(const void *a, const void *b) {
    const struct copy_times *left = a, *right = b;
    return (left->base_us > right->base_us) - (left->base_us < right->base_us);
}

static double median_scale(const struct copy_times *copies, size_t count, double offset_us,
                           double *scratch) {
    for (size_t i = 0; i < count; i++)
        scratch[i] = (copies[i].new_us - offset_us) / copies[i].base_us;
    return stats_median(scratch, count);
}

/* The longest third of the copies gives the scale and the shortest the offset, in turns. NAN if
 * they cannot be told apart. */
static double fit_offset(struct copy_times *copies, size_t count, double *scratch) {
    qsort(copies, count, sizeof *copies, by_base_time);
    size_t third = count / 3;
    const struct copy_times *longest = copies + count - third;
    if (longest[third / 2].base_us < 3 * copies[third / 2].base_us)
        return NAN;
    double offset_us = 0;
    for (int turn = 0; turn < 6; turn++) {
        double scale = median_scale(longest, third, offset_us, scratch);
        for (size_t i = 0; i < third; i++)
            scratch[i] = copies[i].new_us - scale * copies[i].base_us;
        offset_us = stats_median(scratch, third);
    }
    return fabs(offset_us) <= fmin(largest_offset_us, copies->base_us / 2) ? offset_us : NAN;
}

static void fit_line(struct machine *machine, struct copy_times *copies, double *scratch) {
    const double deviations_per_mad = 1.4826;
    size_t count = machine->copies;
    double offset_us = count >= LEAST_COPIES_TO_FIT ? fit_offset(copies, count, scratch) : NAN;
    machine->offset_known = !isnan(offset_us);
    machine->offset_us = machine->offset_known ? offset_us : 0;
    machine->scale = median_scale(copies, count, machine->offset_us, scratch);
    for (size_t i = 0; i < count; i++)
        scratch[i] = fabs(scratch[i] / machine->scale - 1);
    if (count >= LEAST_COPIES_TO_FIT)
        machine->drift = fmax(machine->drift, deviations_per_mad * stats_median(scratch, count));
}

static const struct row *row_or_copy(const struct case_result *record, size_t index) {
    return index < record->row_count ? &record->rows[index] : &record->copy;
}

/* NVML seldom sees the processes of other containers, but their time slices show in the samples. */
static bool samples_are_erratic(const struct result *run) {
    size_t timed = 0, erratic = 0;
    for (const struct case_result *c = run->cases; c < run->cases + run->case_count; c++) {
        for (size_t i = 0; i <= c->row_count; i++) {
            struct spread spread = spread_of(&row_or_copy(c, i)->timing);
            timed += spread.count > 0;
            erratic += spread.erratic;
        }
    }
    return 20 * erratic > timed;
}

static bool ran_on_gpu(const struct result *run) {
    return strcmp(result_fact(run, "device_kind"), "cuda") == 0;
}

/* Whether one of the keys of conditions.h gives cause for doubt. */
static bool is_raised(const cJSON *conditions, const char *key) {
    const cJSON *fact = cJSON_GetObjectItemCaseSensitive(conditions, key);
    return cJSON_GetNumberValue(fact) > 0 || cJSON_GetArraySize(fact) > 0;
}

static const char *disturbance_of(const struct result *run) {
    if (is_raised(run->environment, "other_gpu_processes"))
        return "another process was using the GPU";
    return ran_on_gpu(run) && samples_are_erratic(run)
               ? "the samples are erratic, as when another process uses the GPU"
               : NULL;
}

bool machine_fit(struct machine *machine, const struct result *new_run,
                 const struct case_pair *pairs, size_t count) {
    *machine = machine_unmoved;
    machine->gpu = ran_on_gpu(new_run);
    machine->disturbance = disturbance_of(new_run);

    struct copy_times *copies = calloc(count + 1, sizeof *copies);
    double *scratch = calloc(count + 1, sizeof *scratch);
    bool ok = copies && scratch;
    for (size_t i = 0; ok && i < count; i++) {
        struct copy_times times = copy_times_of(pairs[i]);
        if (isfinite(times.base_us + times.new_us))
            copies[machine->copies++] = times;
    }
    if (ok && machine->copies > 0)
        fit_line(machine, copies, scratch);
    free(copies);
    free(scratch);
    return ok;
}

const char *machine_disturbance(const struct machine *machine, struct case_pair pair,
                                const struct row *row) {
    if (machine->disturbance)
        return machine->disturbance;
    /* A card that always runs at its power limit must still be able to fail. */
    if (is_raised(pair.new_case->conditions, "throttling") &&
        !is_raised(pair.base_case->conditions, "throttling"))
        return "the GPU was throttled";
    const struct case_result *record = pair.new_case;
    for (size_t i = 0; machine->gpu && i <= record->row_count; i++)
        if (row_or_copy(record, i) != row && spread_of(&row_or_copy(record, i)->timing).erratic)
            return "what was timed in turns with it is erratic";
    return NULL;
}

static double copy_scale(const struct machine *machine, struct copy_times copy) {
    return (copy.new_us - machine->offset_us) / copy.base_us;
}

/* Beyond the run's offset, what befell the case's copy may have passed the row by, cost it as many
 * microseconds, or cost it the same share. */
struct factor_range machine_factors(const struct machine *machine, struct case_pair pair,
                                    double base_us) {
    struct copy_times copy = copy_times_of(pair);
    double passed_by = fmax(1 + machine->offset_us / base_us, 0.5);
    double added = 1 + (copy.new_us - copy.base_us) / base_us;
    double scaled = copy_scale(machine, copy) + machine->offset_us / base_us;
    return (struct factor_range){fmin(passed_by, fmin(added, scaled)),
                                 fmax(passed_by, fmax(added, scaled))};
}

/* The first part of what the run's fit leaves of a copy's change is put down to launches, as it is
 * when a case was measured again in another process. Taken as a share of a short copy, it would
 * excuse several percent of a long row. */
struct credit machine_credit(const struct machine *machine, struct case_pair pair, double base_us) {
    struct copy_times copy = copy_times_of(pair);
    double scale = machine->offset_known ? machine->scale : 1;
    double left_us = copy.new_us - scale * copy.base_us - machine->offset_us;
    double own_us = isnan(left_us) ? 0 : fmin(fmax(left_us, -usual_offset_us), usual_offset_us);
    double offset_us = machine->offset_us + own_us;
    return (struct credit){
        .launches = fmax(1 + fmin(offset_us, machine->offset_us) / base_us, 0.5),
        .in_all = fmax((copy.new_us - offset_us) / copy.base_us + offset_us / base_us, 0.5),
    };
}

bool machine_peers_disagree(const struct machine *machine, struct case_pair pair) {
    struct copy_times copy = copy_times_of(pair);
    if (!(copy.new_us - copy.base_us > largest_offset_us))
        return false;
    bool any = false;
    for (size_t i = 0; i < pair.base_case->row_count; i++) {
        const struct row *peer = &pair.base_case->rows[i];
        double ratio = row_time(case_find_row(pair.new_case, peer->provider)) / row_time(peer);
        if (!peer->peer || isnan(ratio))
            continue;
        if (ratio - 1 > (copy_scale(machine, copy) - 1) / 4)
            return false;
        any = true;
    }
    return any;
}

void machine_describe(char **text, const struct machine *machine, const struct result *base_run) {
    char part[160];
    if (fabs(machine->scale - 1) >= 0.02) {
        snprintf(part, sizeof part, "The machine is %s: the copy takes %.2fx its time in the base.",
                 machine->scale > 1 ? "slower" : "faster", machine->scale);
        text_append(text, " ", part);
    }
    if (fabs(machine->offset_us) >= 0.1) {
        snprintf(part, sizeof part, "Every launch, the copy's too, takes %.2f us %s.",
                 fabs(machine->offset_us), machine->offset_us > 0 ? "longer" : "less");
        text_append(text, " ", part);
    }
    const char *sides[][2] = {{"base", disturbance_of(base_run)}, {"new", machine->disturbance}};
    for (size_t i = 0; i < 2; i++) {
        if (!sides[i][1])
            continue;
        snprintf(part, sizeof part, "The %s run was disturbed: %s.", sides[i][0], sides[i][1]);
        text_append(text, " ", part);
    }
}

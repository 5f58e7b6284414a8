#include "run/probing.h"

#include "check/judge.h"
#include "run/trial.h"

#include <stdlib.h>

/* A wrong epsilon can show on the low variance of spikes too, so its own probe goes ahead of them.
 */
static const enum probe order[] = {PROBE_FRESH,      PROBE_EPSILON,      PROBE_NUDGED, PROBE_EDGES,
                                   PROBE_LARGE_MEAN, PROBE_LARGE_VALUES, PROBE_OUTLIER};

struct subjects {
    struct workload *workload;
    struct candidate **candidates;
    size_t count;
};

static bool is_due(const struct candidate *candidate, enum probe probe) {
    const struct participant *participant = candidate->participant;
    const struct run_options *options = participant->workload->options;
    bool every = options->probing == PROBING_ALL || options->check_only || participant->plugin;
    return candidate->status == ROW_OK && !participant->is_copy &&
           options->probing != PROBING_NONE && (every || probe == PROBE_FRESH) &&
           !(candidate->fragile >> probe & 1);
}

bool probes_were_dropped(const struct candidate *candidate) {
    return is_due(candidate, PROBE_FRESH) && !candidate->probes;
}

static bool any_is_due(const struct subjects *subjects, enum probe probe) {
    for (size_t i = 0; i < subjects->count; i++)
        if (is_due(subjects->candidates[i], probe))
            return true;
    return false;
}

static bool run_round(const struct subjects *subjects, enum probe probe, int round,
                      struct probe_values *values, const struct reference *earlier,
                      struct error *err) {
    runner_step(subjects->workload->runner, NO_SLOT, PHASE_SETUP);
    if (!values->inputs.x &&
        !probe_values_make(values, &subjects->workload->inputs, probe, round, err))
        return false;
    for (size_t i = 0; i < subjects->count && !judge_blindness(&values->reference); i++)
        if (is_due(subjects->candidates[i], probe) &&
            !trial_probe(subjects->candidates[i], probe, values, earlier, err))
            return false;
    return true;
}

static bool run_probe(const struct subjects *subjects, enum probe probe, struct error *err) {
    struct workload *workload = subjects->workload;
    if (probe == PROBE_FRESH)
        return run_round(subjects, probe, 0, &workload->fresh, &workload->reference, err);
    struct probe_values pair[2] = {0};
    int rounds = probe_rounds(probe, &workload->inputs);
    bool ok = true;
    for (int round = 0; ok && round < rounds && any_is_due(subjects, probe); round++) {
        struct probe_values *now = &pair[round % 2], *before = &pair[1 - round % 2];
        bool follows = round > 0 && probe_follows(probe);
        ok = run_round(subjects, probe, round, now, follows ? &before->reference : NULL, err);
        probe_values_free(before);
    }
    probe_values_free(&pair[0]);
    probe_values_free(&pair[1]);
    return ok;
}

bool probe_candidates(struct candidate *const *candidates, size_t count, struct error *err) {
    struct subjects subjects = {.candidates = calloc(count, sizeof(struct candidate *))};
    if (!subjects.candidates)
        return FAIL(err, "out of memory");
    for (size_t i = 0; i < count; i++)
        if (probes_were_dropped(candidates[i]))
            subjects.candidates[subjects.count++] = candidates[i];
    struct workload *workload = subjects.workload = candidates[0]->participant->workload;
    bool ok = true;
    if (subjects.count > 0 && workload_can_probe(workload)) {
        for (size_t i = 0; ok && i < sizeof order / sizeof *order; i++)
            ok = run_probe(&subjects, order[i], err);
        buffers_show(&workload->buffers, 0, workload->inputs.tensor);
    }
    free(subjects.candidates);
    return ok;
}

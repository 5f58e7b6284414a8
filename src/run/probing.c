#include "run/probing.h"

#include "check/judge.h"
#include "run/trial.h"

#include <stdlib.h>

/* A wrong epsilon can show on the low variance of spikes too, so its own probe goes ahead of them.
 */
static const enum probe order[] = {PROBE_FRESH,      PROBE_EPSILON,      PROBE_NUDGED, PROBE_EDGES,
                                   PROBE_LARGE_MEAN, PROBE_LARGE_VALUES, PROBE_OUTLIER};

struct subjects {
    struct stage *stage;
    struct contender **contenders;
    size_t count;
};

static bool is_due(const struct contender *contender, enum probe probe) {
    const struct entry *entry = contender->entry;
    const struct run_options *options = entry->stage->options;
    bool every = options->probing == PROBING_ALL || options->check_only || entry->plugin;
    return contender->status == ROW_OK && !entry->is_copy && options->probing != PROBING_NONE &&
           (every || probe == PROBE_FRESH) && !(contender->fragile >> probe & 1);
}

bool probes_were_dropped(const struct contender *contender) {
    return is_due(contender, PROBE_FRESH) && !contender->probes;
}

static bool any_is_due(const struct subjects *subjects, enum probe probe) {
    for (size_t i = 0; i < subjects->count; i++)
        if (is_due(subjects->contenders[i], probe))
            return true;
    return false;
}

static bool run_round(const struct subjects *subjects, enum probe probe, int round,
                      struct probe_values *values, const struct reference *earlier,
                      struct error *err) {
    worker_step(subjects->stage->worker, NO_SLOT, PHASE_SETUP);
    if (!values->inputs.x &&
        !probe_values_make(values, &subjects->stage->inputs, probe, round, err))
        return false;
    for (size_t i = 0; i < subjects->count && !judge_blindness(&values->reference); i++)
        if (is_due(subjects->contenders[i], probe) &&
            !trial_probe(subjects->contenders[i], probe, values, earlier, err))
            return false;
    return true;
}

static bool run_probe(const struct subjects *subjects, enum probe probe, struct error *err) {
    struct stage *stage = subjects->stage;
    if (probe == PROBE_FRESH)
        return run_round(subjects, probe, 0, &stage->fresh, &stage->reference, err);
    struct probe_values pair[2] = {0};
    int rounds = probe_rounds(probe, &stage->inputs);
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

bool probe_contenders(struct contender *const *contenders, size_t count, struct error *err) {
    struct subjects subjects = {.contenders = calloc(count, sizeof(struct contender *))};
    if (!subjects.contenders)
        return FAIL(err, "out of memory");
    for (size_t i = 0; i < count; i++)
        if (probes_were_dropped(contenders[i]))
            subjects.contenders[subjects.count++] = contenders[i];
    struct stage *stage = subjects.stage = contenders[0]->entry->stage;
    bool ok = true;
    if (subjects.count > 0 && stage_can_probe(stage)) {
        for (size_t i = 0; ok && i < sizeof order / sizeof *order; i++)
            ok = run_probe(&subjects, order[i], err);
        buffers_show(&stage->buffers, 0, stage->inputs.x, stage->inputs.residual);
    }
    free(subjects.contenders);
    return ok;
}

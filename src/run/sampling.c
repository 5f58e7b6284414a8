#include "run/sampling.h"

#include "result/stats.h"
#include "run/capture.h"

/* Fewer samples than this leave a comparison of two runs little to go on. */
enum { LEAST_FOR_STEADY = 15 };

/* A contender stops at `most` samples; at `least` once they have taken `budget_us`; or once the
 * spread of their median is under `steady`. */
struct stopping_rule {
    size_t least, most;
    double budget_us, steady;
};

/* A CPU's times scatter far more than a GPU's. */
static const struct stopping_rule rules[][3] = {
    [INNORM_CUDA] = {[SAMPLE_TO_SCREEN] = {1, 3, 500, 0},
                     [SAMPLE_TO_CHOOSE] = {1, 5, 3e3, 0},
                     [SAMPLE_TO_REPORT] = {5, 50, 25e3, 0.01}},
    [INNORM_CPU] = {[SAMPLE_TO_SCREEN] = {2, 3, 10e3, 0},
                    [SAMPLE_TO_CHOOSE] = {3, 7, 40e3, 0},
                    [SAMPLE_TO_REPORT] = {7, 50, 200e3, 0.04}},
};

static bool in_the_running(const struct contender *contender) {
    return contender && contender->status == ROW_OK;
}

static bool wants_more(const struct contender *contender, enum sampling_purpose purpose) {
    const struct stopping_rule *rule = &rules[contender->entry->stage->device->kind][purpose];
    size_t count = contender->timing.sample_count;
    if (count < rule->least)
        return true;
    if (count >= rule->most || contender->spent_us >= rule->budget_us)
        return false;
    return count < LEAST_FOR_STEADY ||
           stats_median_spread(contender->timing.samples_us, count) >= rule->steady;
}

static bool time_replay(struct contender *contender, struct error *err) {
    struct stage *stage = contender->entry->stage;
    contender_step(contender, PHASE_TIME);
    if (!contender->entry->is_copy)
        buffers_reset(&stage->buffers);
    return stage->device->ops->time(stage->device, &contender->recording, err) ||
           contender_blame(contender, err);
}

static bool record_and_warm_up(struct contender *contender, struct error *err) {
    return capture_launches(contender, err) &&
           (contender->status != ROW_OK || time_replay(contender, err));
}

static bool take_sample(struct contender *contender, struct error *err) {
    if (!time_replay(contender, err))
        return false;
    if (contender->status != ROW_OK)
        return true;
    struct timing *timing = &contender->timing;
    contender->spent_us += contender->recording.last_us;
    if (!timing_add(timing, contender->recording.last_us / contender->recording.launches))
        return FAIL(err, "out of memory");
    timing->median_us = stats_median(timing->samples_us, timing->sample_count);
    return true;
}

bool sample_in_turns(struct contender *const *contenders, size_t count,
                     enum sampling_purpose purpose, struct error *err) {
    for (size_t i = 0; i < count; i++) {
        struct contender *contender = contenders[i];
        if (!in_the_running(contender))
            continue;
        contender->timing.sample_count = 0;
        contender->spent_us = 0;
        if (!contender->recording.launches && !record_and_warm_up(contender, err))
            return false;
    }
    for (bool sampled = true; sampled;) {
        sampled = false;
        for (size_t i = 0; i < count; i++) {
            if (!in_the_running(contenders[i]) || !wants_more(contenders[i], purpose))
                continue;
            if (!take_sample(contenders[i], err))
                return false;
            sampled = true;
        }
    }
    return true;
}

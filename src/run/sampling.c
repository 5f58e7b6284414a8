#include "run/sampling.h"

#include "result/stats.h"
#include "run/capture.h"
#include "run/watch.h"

/* Fewer samples than this leave a comparison of two runs little to go on. */
enum { LEAST_FOR_STEADY = 15 };
/* A very slow contender stops short of its rule. */
enum { LEAST_FOR_A_MEDIAN = 3, PATIENCE_US = 2000000 };

/* A contender stops at `most` samples; at `least` once they have taken `budget_us`; or once the
 * spread of their median is under `steady`. */
struct stopping_rule {
    size_t least, most;
    double budget_us, steady;
};

/* A CPU's times scatter far more than a GPU's. */
static const struct stopping_rule rules[][4] = {
    [INNORM_CUDA] = {[SAMPLE_TO_SCREEN] = {1, 3, 500, 0},
                     [SAMPLE_TO_CHOOSE] = {1, 5, 3e3, 0},
                     [SAMPLE_TO_REPORT] = {5, 50, 25e3, 0.01},
                     [SAMPLE_TO_PROBE] = {2, 16, 3e3, 0}},
    [INNORM_CPU] = {[SAMPLE_TO_SCREEN] = {2, 3, 10e3, 0},
                    [SAMPLE_TO_CHOOSE] = {3, 7, 40e3, 0},
                    [SAMPLE_TO_REPORT] = {7, 50, 200e3, 0.04},
                    [SAMPLE_TO_PROBE] = {2, 16, 20e3, 0}},
};

static bool in_the_running(const struct contender *contender) {
    return contender->status == ROW_OK;
}

static bool wants_more(const struct contender *contender, enum sampling_purpose purpose) {
    const struct stopping_rule *rule = &rules[contender->entry->stage->device->kind][purpose];
    size_t count = contender->timing.sample_count;
    if (count >= LEAST_FOR_A_MEDIAN && contender->spent_us >= PATIENCE_US)
        return false;
    if (count < rule->least)
        return true;
    if (count >= rule->most || contender->spent_us >= rule->budget_us)
        return false;
    return count < LEAST_FOR_STEADY ||
           stats_median_spread(contender->timing.samples_us, count) >= rule->steady;
}

/* On a GPU, an untimed replay has just run. In place, it has normalized the input; otherwise it has
 * done the timed one's work, unless a little of that is wiped out. */
static void undo_lead_in(void *context) {
    enum { WIPED_BYTES = 64, NOT_A_NUMBER = 0xff };
    const struct contender *contender = context;
    const struct buffers *buffers = &contender->entry->stage->buffers;
    int set = contender->first_set +
              (int)(contender->timing.sample_count % (size_t)contender_replay_sets(contender));
    struct device_span y = region_body(buffers_region(buffers, TENSOR_Y, set));
    size_t bytes = (size_t)innorm_min((int64_t)y.bytes / 2, WIPED_BYTES);
    if (buffers->in_place)
        buffers_reset(buffers);
    else
        buffers->device->ops->fill(buffers->device,
                                   (struct device_span){(char *)y.data + y.bytes / 2, bytes},
                                   NOT_A_NUMBER);
}

static bool time_replay(struct contender *contender, struct error *err) {
    struct stage *stage = contender->entry->stage;
    contender_step(contender, PHASE_TIME);
    if (stage->device->ops->unpin_cache)
        stage->device->ops->unpin_cache(stage->device);
    contender->recording.ready = undo_lead_in;
    contender->first_set = stage->next_set;
    stage->next_set = (stage->next_set + stage->stretch_sets) % stage->buffers.sets;
    return stage->device->ops->time(stage->device, &contender->recording, err) ||
           contender_blame(contender, err);
}

static bool record_and_warm_up(struct contender *contender, struct error *err) {
    return capture_launches(contender, err) &&
           (contender->status != ROW_OK || time_replay(contender, err));
}

/* A short replay keeps to the first sets of a stretch, which a pass over all sets leaves cold. */
static bool cool_first_sets(const struct contender *contender, struct error *err) {
    const struct buffers *buffers = &contender->entry->stage->buffers;
    struct device_span all = {buffers->base, buffers_bytes(buffers, buffers->sets)};
    uint64_t unused;
    return contender->recording.launches >= contender->entry->stage->stretch_sets ||
           buffers->device->ops->digest(buffers->device, &all, 1, &unused, err);
}

static bool take_sample(struct contender *contender, struct error *err) {
    if (!cool_first_sets(contender, err))
        return false;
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
    struct sample_watch watch = {.stage = contenders[0]->entry->stage};
    for (size_t i = 0; purpose >= SAMPLE_TO_REPORT && i < count && !watch.on; i++)
        if (in_the_running(contenders[i]) && watch_covers(contenders[i]))
            watch_begin(&watch);
    bool ok = true;
    for (bool sampled = true; ok && sampled;) {
        sampled = false;
        for (size_t i = 0; ok && i < count; i++) {
            if (!in_the_running(contenders[i]) || !wants_more(contenders[i], purpose))
                continue;
            ok = take_sample(contenders[i], err) && watch_sample(&watch, contenders[i], err);
            sampled = true;
        }
    }
    watch_end(&watch, ok);
    return ok;
}

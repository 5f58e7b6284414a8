#include "run/sampling.h"

#include "result/stats.h"
#include "run/capture.h"
#include "run/watch.h"

/* Fewer samples than this leave a comparison of two runs little to go on. */
enum { LEAST_FOR_STEADY = 15 };
/* A very slow candidate stops short of its rule. */
enum { LEAST_FOR_A_MEDIAN = 3, PATIENCE_US = 2000000 };

/* A candidate stops at `most` samples; at `least` once they have taken `budget_us`; or once the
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

static bool in_the_running(const struct candidate *candidate) {
    return candidate->status == ROW_OK;
}

static bool wants_more(const struct candidate *candidate, enum sampling_purpose purpose) {
    const struct stopping_rule *rule =
        &rules[candidate->participant->workload->device->kind][purpose];
    size_t count = candidate->timing.sample_count;
    if (count >= LEAST_FOR_A_MEDIAN && candidate->spent_us >= PATIENCE_US)
        return false;
    if (count < rule->least)
        return true;
    if (count >= rule->most || candidate->spent_us >= rule->budget_us)
        return false;
    return count < LEAST_FOR_STEADY ||
           stats_median_spread(candidate->timing.samples_us, count) >= rule->steady;
}

static struct device_span all_sets(const struct buffers *buffers) {
    return (struct device_span){buffers->base, buffers_bytes(buffers, buffers->sets)};
}

static void unpin_cache(struct workload *workload, bool with_tensors) {
    if (workload->device->ops->unpin_cache)
        workload->device->ops->unpin_cache(workload->device, with_tensors
                                                                 ? all_sets(&workload->buffers)
                                                                 : (struct device_span){0});
}

/* On a GPU, an untimed replay has just run. In place, it has normalized the input; otherwise it has
 * done the timed one's work, unless a little of that is wiped out. */
static void undo_lead_in(void *context) {
    enum { WIPED_BYTES = 64, NOT_A_NUMBER = 0xff };
    const struct candidate *candidate = context;
    const struct buffers *buffers = &candidate->participant->workload->buffers;
    int set = candidate->first_set +
              (int)(candidate->timing.sample_count % (size_t)candidate_replay_sets(candidate));
    struct device_span y = buffers_output(buffers, set);
    size_t bytes = (size_t)innorm_min((int64_t)y.bytes / 2, WIPED_BYTES);
    if (candidate->participant->plugin)
        unpin_cache(candidate->participant->workload, true);
    if (buffers->in_place)
        buffers_reset(buffers);
    else
        buffers->device->ops->fill(buffers->device,
                                   (struct device_span){(char *)y.data + y.bytes / 2, bytes},
                                   NOT_A_NUMBER);
}

static bool time_replay(struct candidate *candidate, struct error *err) {
    struct workload *workload = candidate->participant->workload;
    candidate_step(candidate, PHASE_TIME);
    unpin_cache(workload, false);
    candidate->recording.ready = undo_lead_in;
    candidate->first_set = workload->next_set;
    workload->next_set = (workload->next_set + workload->stretch_sets) % workload->buffers.sets;
    if (!workload->device->ops->time(workload->device, &candidate->recording, err))
        return candidate_blame(candidate, err);
    if (candidate->participant->plugin)
        unpin_cache(workload, true);
    return true;
}

static bool record_and_warm_up(struct candidate *candidate, struct error *err) {
    return capture_launches(candidate, err) &&
           (candidate->status != ROW_OK || time_replay(candidate, err));
}

/* A short replay keeps to the first sets of a stretch, which a pass over all sets leaves cold. */
static bool cool_first_sets(const struct candidate *candidate, struct error *err) {
    const struct buffers *buffers = &candidate->participant->workload->buffers;
    struct device_span all = all_sets(buffers);
    uint64_t unused;
    return candidate->recording.launches >= candidate->participant->workload->stretch_sets ||
           buffers->device->ops->digest(buffers->device, &all, 1, &unused, err);
}

static bool take_sample(struct candidate *candidate, struct error *err) {
    if (!cool_first_sets(candidate, err))
        return false;
    if (!time_replay(candidate, err))
        return false;
    if (candidate->status != ROW_OK)
        return true;
    struct timing *timing = &candidate->timing;
    candidate->spent_us += candidate->recording.last_us;
    if (!timing_add(timing, candidate->recording.last_us / candidate->recording.launches))
        return FAIL(err, "out of memory");
    timing->median_us = stats_median(timing->samples_us, timing->sample_count);
    return true;
}

bool sample_in_turns(struct candidate *const *candidates, size_t count,
                     enum sampling_purpose purpose, struct error *err) {
    for (size_t i = 0; i < count; i++) {
        struct candidate *candidate = candidates[i];
        if (!in_the_running(candidate))
            continue;
        candidate->timing.sample_count = 0;
        candidate->spent_us = 0;
        if (!candidate->recording.launches && !record_and_warm_up(candidate, err))
            return false;
    }
    struct sample_watch watch = {.workload = candidates[0]->participant->workload};
    for (size_t i = 0; purpose >= SAMPLE_TO_REPORT && i < count && !watch.on; i++)
        if (in_the_running(candidates[i]) && watch_covers(candidates[i]))
            watch_begin(&watch);
    bool ok = true;
    for (bool sampled = true; ok && sampled;) {
        sampled = false;
        for (size_t i = 0; ok && i < count; i++) {
            if (!in_the_running(candidates[i]) || !wants_more(candidates[i], purpose))
                continue;
            ok = take_sample(candidates[i], err) && watch_sample(&watch, candidates[i], err);
            sampled = true;
        }
    }
    watch_end(&watch, ok);
    return ok;
}

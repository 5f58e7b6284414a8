#include "run/watch.h"

#include "run/trial.h"

/* In place, launches that come back to a set leave nothing that the reference knows. */
bool watch_covers(const struct candidate *candidate) {
    const struct workload *workload = candidate->participant->workload;
    return candidate->probes >> PROBE_FRESH & 1 &&
           !(workload->buffers.in_place && workload->launches > workload->buffers.sets);
}

static const struct reference *reference_of(const struct workload *workload, bool fresh) {
    return fresh ? &workload->fresh.reference : &workload->reference;
}

/* Where a GPU has no room, the inputs come from the host each time. */
static void keep_on_device(struct sample_watch *watch) {
    struct workload *workload = watch->workload;
    size_t x = workload->buffers.regions[TENSOR_X].bytes;
    size_t residual = workload->buffers.regions[TENSOR_RESIDUAL].bytes;
    char *at = watch->kept = arena_take(&workload->runner->arena, 2 * (x + residual));
    for (int fresh = 0; watch->kept && fresh < 2; fresh++, at += x + residual) {
        const struct inputs *inputs = reference_of(workload, fresh)->inputs;
        workload->device->ops->copy(workload->device, (struct device_span){at, x}, inputs->x);
        workload->device->ops->copy(workload->device, (struct device_span){at + x, residual},
                                    inputs->residual);
    }
}

static void show(struct sample_watch *watch, int first_set, bool fresh) {
    const struct buffers *buffers = &watch->workload->buffers;
    const struct inputs *inputs = reference_of(watch->workload, fresh)->inputs;
    size_t x = buffers->regions[TENSOR_X].bytes;
    const char *kept =
        watch->kept ? watch->kept + fresh * (x + buffers->regions[TENSOR_RESIDUAL].bytes) : NULL;
    for (int set = first_set; set < first_set + watch->workload->stretch_sets; set++)
        buffers_show(buffers, set, kept ? kept : inputs->x, kept ? kept + x : inputs->residual);
    watch->shows_fresh[first_set] = fresh;
}

/* The stretches differ in no period, so that every candidate meets both inputs. */
void watch_begin(struct sample_watch *watch) {
    struct workload *workload = watch->workload;
    watch->on = true;
    runner_step(workload->runner, NO_SLOT, PHASE_SETUP);
    if (workload->device->kind != INNORM_CPU)
        keep_on_device(watch);
    for (int i = 0; i < workload->buffers.sets / workload->stretch_sets; i++)
        show(watch, (workload->next_set + i * workload->stretch_sets) % workload->buffers.sets,
             !__builtin_parity((unsigned)i));
}

/* A set whose outputs are not the judged ones, or -1. The search starts at another each time. */
static bool find_changed_set(const struct candidate *candidate, bool fresh, int *changed,
                             struct error *err) {
    enum { SETS_AT_ONCE = DEVICE_MAX_SPANS - 2 };
    const struct buffers *buffers = &candidate->participant->workload->buffers;
    int sets = candidate_replay_sets(candidate), first = candidate->first_set;
    uint64_t judged = fresh ? candidate->fresh_digest : candidate->output.digest;
    struct device_span spans[DEVICE_MAX_SPANS] = {
        region_body(buffers_region(buffers, TENSOR_MEAN, 0)),
        region_body(buffers_region(buffers, TENSOR_RSTD, 0))};
    uint64_t digests[DEVICE_MAX_SPANS];
    int start = sets - 1 + (int)(candidate->wavered % (unsigned)sets);
    *changed = -1;
    for (int done = 0; done < sets; done += SETS_AT_ONCE) {
        int count = (int)innorm_min(sets - done, SETS_AT_ONCE);
        for (int i = 0; i < count; i++)
            spans[2 + i] =
                region_body(buffers_region(buffers, TENSOR_Y, first + (start + done + i) % sets));
        if (!buffers->device->ops->digest(buffers->device, spans, 2 + count, digests, err))
            return false;
        for (int i = 0; i < count && *changed < 0; i++)
            if (trial_digest(digests[2 + i], digests[0], digests[1]) != judged)
                *changed = first + (start + done + i) % sets;
    }
    return true;
}

/* A peer's bits need not repeat. To judge each of its samples on the host would take longer than
 * all the rest, so a built-in one's are judged ever more rarely. */
static bool judge_sample(struct candidate *sampled, bool fresh, struct error *err) {
    const struct workload *workload = sampled->participant->workload;
    int set;
    sampled->probes |= 1U << PROBE_TIMED;
    if (!find_changed_set(sampled, fresh, &set, err))
        return candidate_blame(sampled, err);
    if (set < 0)
        return true;
    unsigned count = ++sampled->wavered;
    return (!sampled->participant->plugin && (count & (count - 1))) ||
           trial_leftover(sampled, set, reference_of(workload, fresh),
                          reference_of(workload, !fresh), err);
}

/* The change keeps y from holding the next sample's answer already. The copy spoils y, so there it
 * only serves to make the changes of a round odd, and each candidate's inputs alternate. x is
 * written before y is read, so that no sample starts on a cache full of lines to write back. */
bool watch_sample(struct sample_watch *watch, struct candidate *sampled, struct error *err) {
    if (!watch->on || watch->workload->runner->device_lost)
        return true;
    bool covered = watch_covers(sampled), fresh = watch->shows_fresh[sampled->first_set];
    runner_step(watch->workload->runner, NO_SLOT, PHASE_SETUP);
    if (covered || (watch->changes && watch->changes % 2 == 0))
        show(watch, sampled->first_set, !fresh);
    watch->changes = covered ? watch->changes + 1 : 0;
    return !covered || sampled->status != ROW_OK || judge_sample(sampled, fresh, err);
}

void watch_end(struct sample_watch *watch, bool ok) {
    if (ok && watch->shows_fresh[0])
        show(watch, 0, false);
    arena_give_back(&watch->workload->runner->arena, watch->kept);
}

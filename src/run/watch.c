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

/* Where a GPU has no room for the two inputs, they come from the host each time. */
static void find_inputs(struct sample_watch *watch) {
    struct workload *workload = watch->workload;
    struct device *device = workload->device;
    const struct buffers *buffers = &workload->buffers;
    if (device->kind != INNORM_CPU)
        watch->kept =
            arena_take(&workload->runner->arena, 2 * (buffers->outputs_at - buffers->inputs_at));
    char *at = watch->kept;
    for (int fresh = 0; fresh < 2; fresh++) {
        FOR_EACH_TENSOR (t) {
            void **from = &watch->inputs[fresh][t];
            *from = reference_of(workload, fresh)->inputs->tensor[t];
            if (!at || !*from || !buffers->forms[t].per_call)
                continue;
            device->ops->copy(device, (struct device_span){at, buffers->forms[t].bytes}, *from);
            *from = at;
            at += buffers->forms[t].bytes;
        }
    }
}

static void show(struct sample_watch *watch, int first_set, bool fresh) {
    for (int set = first_set; set < first_set + watch->workload->stretch_sets; set++)
        buffers_show(&watch->workload->buffers, set, watch->inputs[fresh]);
    watch->shows_fresh[first_set] = fresh;
}

/* The stretches differ in no period, so that every candidate meets both inputs. */
void watch_begin(struct sample_watch *watch) {
    struct workload *workload = watch->workload;
    watch->on = true;
    runner_step(workload->runner, NO_SLOT, PHASE_SETUP);
    find_inputs(watch);
    for (int i = 0; i < workload->buffers.sets / workload->stretch_sets; i++)
        show(watch, (workload->next_set + i * workload->stretch_sets) % workload->buffers.sets,
             !__builtin_parity((unsigned)i));
}

/* A set whose outputs are not the judged ones, or -1. The search starts at another each time. */
static bool find_changed_set(const struct candidate *candidate, bool fresh, int *changed,
                             struct error *err) {
    const struct buffers *buffers = &candidate->participant->workload->buffers;
    const uint64_t *judged = fresh ? candidate->fresh_digests : candidate->output.digests;
    int sets = candidate_replay_sets(candidate);
    int start = sets - 1 + (int)(candidate->wavered % (unsigned)sets);
    struct device_span spans[MAX_COLD_SETS];
    uint64_t digests[MAX_COLD_SETS];
    *changed = -1;
    FOR_EACH_TENSOR (t) {
        int count = !buffers->forms[t].written || *changed >= 0 ? 0
                    : buffers->forms[t].per_call                ? sets
                                                                : 1;
        for (int i = 0; i < count; i++)
            spans[i] =
                region_body(buffers_region(buffers, t, candidate->first_set + (start + i) % sets));
        if (count && !buffers->device->ops->digest(buffers->device, spans, count, digests, err))
            return false;
        for (int i = 0; i < count && *changed < 0; i++)
            if (digests[i] != judged[t])
                *changed = candidate->first_set + (start + i) % sets;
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
    if (covered && sampled->status == ROW_OK && !candidate_collect_replay(sampled, err) &&
        !candidate_blame(sampled, err))
        return false;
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

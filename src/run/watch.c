#include "run/watch.h"

#include "run/trial.h"

/* In place, launches that come back to a set leave nothing that the reference knows. */
bool watch_covers(const struct contender *contender) {
    const struct stage *stage = contender->entry->stage;
    return contender->probes >> PROBE_FRESH & 1 &&
           !(stage->buffers.in_place && stage->launches > stage->buffers.sets);
}

static const struct reference *reference_of(const struct stage *stage, bool fresh) {
    return fresh ? &stage->fresh.reference : &stage->reference;
}

/* Where a GPU has no room, the inputs come from the host each time. */
static void keep_on_device(struct sample_watch *watch) {
    struct stage *stage = watch->stage;
    size_t x = stage->buffers.regions[TENSOR_X].bytes;
    size_t residual = stage->buffers.regions[TENSOR_RESIDUAL].bytes;
    char *at = watch->kept = arena_take(&stage->worker->arena, 2 * (x + residual));
    for (int fresh = 0; watch->kept && fresh < 2; fresh++, at += x + residual) {
        const struct inputs *inputs = reference_of(stage, fresh)->inputs;
        stage->device->ops->copy(stage->device, (struct device_span){at, x}, inputs->x);
        stage->device->ops->copy(stage->device, (struct device_span){at + x, residual},
                                 inputs->residual);
    }
}

static void show(struct sample_watch *watch, int first_set, bool fresh) {
    const struct buffers *buffers = &watch->stage->buffers;
    const struct inputs *inputs = reference_of(watch->stage, fresh)->inputs;
    size_t x = buffers->regions[TENSOR_X].bytes;
    const char *kept =
        watch->kept ? watch->kept + fresh * (x + buffers->regions[TENSOR_RESIDUAL].bytes) : NULL;
    for (int set = first_set; set < first_set + watch->stage->stretch_sets; set++)
        buffers_show(buffers, set, kept ? kept : inputs->x, kept ? kept + x : inputs->residual);
    watch->shows_fresh[first_set] = fresh;
}

/* The stretches differ in no period, so that every contender meets both inputs. */
void watch_begin(struct sample_watch *watch) {
    struct stage *stage = watch->stage;
    watch->on = true;
    worker_step(stage->worker, NO_SLOT, PHASE_SETUP);
    if (stage->device->kind != INNORM_CPU)
        keep_on_device(watch);
    for (int i = 0; i < stage->buffers.sets / stage->stretch_sets; i++)
        show(watch, (stage->next_set + i * stage->stretch_sets) % stage->buffers.sets,
             !__builtin_parity((unsigned)i));
}

/* A set whose outputs are not the judged ones, or -1. The search starts at another each time. */
static bool find_changed_set(const struct contender *contender, bool fresh, int *changed,
                             struct error *err) {
    enum { SETS_AT_ONCE = DEVICE_MAX_SPANS - 2 };
    const struct buffers *buffers = &contender->entry->stage->buffers;
    int sets = contender_replay_sets(contender), first = contender->first_set;
    uint64_t judged = fresh ? contender->fresh_digest : contender->output.digest;
    struct device_span spans[DEVICE_MAX_SPANS] = {
        region_body(buffers_region(buffers, TENSOR_MEAN, 0)),
        region_body(buffers_region(buffers, TENSOR_RSTD, 0))};
    uint64_t digests[DEVICE_MAX_SPANS];
    int start = sets - 1 + (int)(contender->wavered % (unsigned)sets);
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
static bool judge_sample(struct contender *sampled, bool fresh, struct error *err) {
    const struct stage *stage = sampled->entry->stage;
    int set;
    sampled->probes |= 1U << PROBE_TIMED;
    if (!find_changed_set(sampled, fresh, &set, err))
        return contender_blame(sampled, err);
    if (set < 0)
        return true;
    unsigned count = ++sampled->wavered;
    return (!sampled->entry->plugin && (count & (count - 1))) ||
           trial_leftover(sampled, set, reference_of(stage, fresh), reference_of(stage, !fresh),
                          err);
}

/* The change keeps y from holding the next sample's answer already. The copy spoils y, so there it
 * only serves to make the changes of a round odd, and each contender's inputs alternate. x is
 * written before y is read, so that no sample starts on a cache full of lines to write back. */
bool watch_sample(struct sample_watch *watch, struct contender *sampled, struct error *err) {
    if (!watch->on || watch->stage->worker->device_lost)
        return true;
    bool covered = watch_covers(sampled), fresh = watch->shows_fresh[sampled->first_set];
    worker_step(watch->stage->worker, NO_SLOT, PHASE_SETUP);
    if (covered || (watch->changes && watch->changes % 2 == 0))
        show(watch, sampled->first_set, !fresh);
    watch->changes = covered ? watch->changes + 1 : 0;
    return !covered || sampled->status != ROW_OK || judge_sample(sampled, fresh, err);
}

void watch_end(struct sample_watch *watch, bool ok) {
    if (ok && watch->shows_fresh[0])
        show(watch, 0, false);
    arena_give_back(&watch->stage->worker->arena, watch->kept);
}

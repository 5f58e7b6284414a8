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

static void show(struct sample_watch *watch, bool fresh) {
    const struct buffers *buffers = &watch->stage->buffers;
    const struct inputs *inputs = reference_of(watch->stage, fresh)->inputs;
    size_t x = buffers->regions[TENSOR_X].bytes;
    if (!watch->kept && buffers->device->kind != INNORM_CPU)
        keep_on_device(watch);
    const char *kept =
        watch->kept ? watch->kept + fresh * (x + buffers->regions[TENSOR_RESIDUAL].bytes) : NULL;
    for (int set = 0; set < buffers->sets; set++)
        buffers_show(buffers, set, kept ? kept : inputs->x, kept ? kept + x : inputs->residual);
    watch->shows_fresh = fresh;
}

/* A set whose outputs are not the judged ones, or -1. The search starts at another each time. */
static bool find_changed_set(const struct contender *contender, int *changed, struct error *err) {
    enum { SETS_AT_ONCE = DEVICE_MAX_SPANS - 2 };
    const struct buffers *buffers = &contender->entry->stage->buffers;
    int sets = (int)innorm_min(buffers->sets, contender->recording.launches);
    uint64_t judged =
        contender->timed_on_fresh ? contender->fresh_digest : contender->output.digest;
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
                region_body(buffers_region(buffers, TENSOR_Y, (start + done + i) % sets));
        if (!buffers->device->ops->digest(buffers->device, spans, 2 + count, digests, err))
            return false;
        for (int i = 0; i < count && *changed < 0; i++)
            if (trial_digest(digests[2 + i], digests[0], digests[1]) != judged)
                *changed = (start + done + i) % sets;
    }
    return true;
}

/* A peer's bits need not repeat. To judge each of its samples on the host would take longer than
 * all the rest, so a built-in one's are judged ever more rarely. */
static bool judge_last(struct sample_watch *watch, struct error *err) {
    struct contender *last = watch->last;
    int set;
    watch->last = NULL;
    if (!last || last->status != ROW_OK)
        return true;
    last->probes |= 1U << PROBE_TIMED;
    if (!find_changed_set(last, &set, err))
        return contender_blame(last, err);
    if (set < 0)
        return true;
    unsigned count = ++last->wavered;
    return (!last->entry->plugin && (count & (count - 1))) ||
           trial_leftover(last, set, reference_of(watch->stage, last->timed_on_fresh),
                          reference_of(watch->stage, !last->timed_on_fresh), err);
}

/* y must never hold the right answer already, so the input is the opposite of the last sample's;
 * after the copy's, of the contender's own last. It is written before y is read, so that the sample
 * does not start on a cache full of lines to write back. */
bool watch_next(struct sample_watch *watch, struct contender *next, struct error *err) {
    bool covered = watch_covers(next);
    bool fresh = !(watch->last ? watch->shows_fresh : next->timed_on_fresh);
    worker_step(watch->stage->worker, NO_SLOT, PHASE_SETUP);
    if (covered)
        show(watch, fresh);
    if (!judge_last(watch, err))
        return false;
    next->timed_on_fresh = fresh;
    watch->last = covered ? next : NULL;
    return true;
}

bool watch_end(struct sample_watch *watch, bool ok, struct error *err) {
    ok = ok && judge_last(watch, err);
    if (ok && watch->shows_fresh)
        show(watch, false);
    arena_give_back(&watch->stage->worker->arena, watch->kept);
    return ok;
}

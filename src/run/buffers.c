#include "run/buffers.h"

#include "problem.h"

/* NaN in every float type, so that a value read from beyond an input spoils the result. */
enum { AROUND_INPUTS = 0xff };

static size_t whole_bands(size_t bytes) {
    return (bytes + GUARD_BYTES - 1) / GUARD_BYTES * GUARD_BYTES;
}

struct region region_of(size_t bytes, size_t shift) {
    if (bytes == 0)
        return (struct region){0};
    size_t lead = GUARD_BYTES + shift;
    return (struct region){NULL, lead, bytes, whole_bands(lead + bytes + GUARD_BYTES)};
}

static struct device_span part_of(struct region region, size_t from, size_t to) {
    return (struct device_span){region.size ? region.start + from : NULL, to - from};
}

struct device_span region_whole(struct region region) {
    return part_of(region, 0, region.size);
}

struct device_span region_body(struct region region) {
    return part_of(region, region.lead, region.lead + region.bytes);
}

struct device_span region_before(struct region region) {
    return part_of(region, 0, region.lead);
}

struct device_span region_after(struct region region) {
    return part_of(region, region.lead + region.bytes, region.size);
}

/* Two tensors in and one out, in the backward pass, are copied as such. */
static int copy_sources(const struct buffers *buffers) {
    return buffers->moved_bytes == 3 * buffers->forms[TENSOR_DX].bytes ? 2 : 1;
}

static size_t copy_bytes(const struct buffers *buffers) {
    return (size_t)innorm_ceil_div((int64_t)buffers->moved_bytes, copy_sources(buffers) + 1);
}

/* Lays out one kind of tensor from `at` on, and returns where they end. */
static size_t place(struct buffers *buffers, bool per_call, bool written, size_t at) {
    size_t start = at;
    FOR_EACH_TENSOR (t) {
        if (buffers->forms[t].per_call != per_call || buffers->forms[t].written != written)
            continue;
        buffers->offsets[t] = at;
        at += buffers->regions[t].size;
    }
    /* The inputs of a set, and its outputs, each span at least what the copy limit moves. */
    size_t least = per_call ? start + whole_bands(copy_bytes(buffers)) : 0;
    return least > at ? least : at;
}

void buffers_plan(struct buffers *buffers, struct device *device, const struct bench_case *c) {
    *buffers =
        (struct buffers){.device = device, .op = op_of(c), .in_place = c->in_place, .sets = 1};
    FOR_EACH_TENSOR (t) {
        struct tensor_form form = buffers->forms[t] = tensor_form(c, t);
        int64_t shift = buffers->op->tensors[t].shifted ? c->offset : 0;
        buffers->regions[t] = region_of(form.bytes, (size_t)shift * innorm_dtype_bytes(form.dtype));
        buffers->moved_bytes += form.large ? form.bytes : 0;
    }
    buffers->touched_bytes =
        buffers->moved_bytes - (c->in_place ? buffers->forms[buffers->op->output].bytes : 0);
    buffers->inputs_at = place(buffers, false, true, place(buffers, false, false, 0));
    buffers->outputs_at = place(buffers, true, false, buffers->inputs_at);
    buffers->stride = place(buffers, true, true, buffers->outputs_at) - buffers->inputs_at;
}

int buffers_cold_sets(const struct buffers *buffers) {
    int64_t sets = innorm_ceil_div((int64_t)(COLD_CACHE_MULTIPLE * buffers->device->cache_bytes),
                                   (int64_t)buffers->touched_bytes);
    return (int)innorm_min(innorm_max(sets, MIN_COLD_SETS), MAX_COLD_SETS);
}

size_t buffers_bytes(const struct buffers *buffers, int sets) {
    return buffers->inputs_at + (size_t)sets * buffers->stride;
}

struct region buffers_region(const struct buffers *buffers, enum tensor tensor, int set) {
    bool in_a_set = buffers->forms[tensor].per_call;
    struct region region = buffers->regions[tensor];
    region.start =
        buffers->base + buffers->offsets[tensor] + (in_a_set ? (size_t)set * buffers->stride : 0);
    return region;
}

static struct device_span body(const struct buffers *buffers, enum tensor tensor, int set) {
    return region_body(buffers_region(buffers, tensor, set));
}

struct device_span buffers_output(const struct buffers *buffers, int set) {
    return body(buffers, buffers->op->output, set);
}

static void repeat_first_set(const struct buffers *buffers) {
    char *first = buffers->base + buffers_bytes(buffers, 0);
    for (int filled = 1; filled < buffers->sets; filled *= 2) {
        size_t more = (size_t)innorm_min(filled, buffers->sets - filled);
        struct device_span next = {buffers->base + buffers_bytes(buffers, filled),
                                   more * buffers->stride};
        buffers->device->ops->copy(buffers->device, next, first);
    }
}

bool buffers_load(struct buffers *buffers, struct error *err) {
    struct device *device = buffers->device;
    struct device_span spans[TENSOR_COUNT] = {0};
    device->ops->fill(device, (struct device_span){buffers->base, buffers_bytes(buffers, 1)},
                      AROUND_INPUTS);
    FOR_EACH_TENSOR (t) {
        if (!buffers->forms[t].read)
            continue;
        device->ops->copy(device, body(buffers, t, 0), buffers->inputs->tensor[t]);
        spans[t] = region_whole(buffers_region(buffers, t, 0));
    }
    repeat_first_set(buffers);
    return device->ops->digest(device, spans, TENSOR_COUNT, buffers->loaded, err);
}

void buffers_show(const struct buffers *buffers, int set, void *const from[TENSOR_COUNT]) {
    FOR_EACH_TENSOR (t)
        if (buffers->forms[t].read && buffers->forms[t].per_call)
            buffers->device->ops->copy(buffers->device, body(buffers, t, set), from[t]);
}

void buffers_reset_set(const struct buffers *buffers, int set) {
    if (buffers->in_place)
        buffers->device->ops->copy(buffers->device, buffers_output(buffers, set),
                                   body(buffers, buffers->op->overwritten, set).data);
}

void buffers_poison(const struct buffers *buffers, int set, int byte) {
    struct device *device = buffers->device;
    FOR_EACH_TENSOR (t)
        if (buffers->forms[t].written)
            device->ops->fill(device, region_whole(buffers_region(buffers, t, set)), byte);
    buffers_reset_set(buffers, set);
}

void buffers_reset(const struct buffers *buffers) {
    if (!buffers->in_place)
        return;
    buffers_reset_set(buffers, 0);
    repeat_first_set(buffers);
}

innorm_tensors buffers_tensors(const struct buffers *buffers, int set) {
    innorm_tensors tensors = {.size = sizeof tensors};
    FOR_EACH_TENSOR (t)
        tensor_bind(&tensors, t, body(buffers, t, set).data);
    if (buffers->in_place)
        tensor_bind(&tensors, buffers->op->overwritten, buffers_output(buffers, set).data);
    return tensors;
}

innorm_problem buffers_copy_problem(const struct buffers *buffers) {
    return (innorm_problem){
        .size = sizeof(innorm_problem),
        .n = 1,
        .c = copy_sources(buffers),
        .spatial = (int64_t)copy_bytes(buffers),
        .dtype = INNORM_UINT8,
        .output_dtype = INNORM_UINT8,
        .input_scale = 1,
        .output_scale = 1,
    };
}

innorm_tensors buffers_copy_tensors(const struct buffers *buffers, int set) {
    const char *inputs = buffers->base + buffers->inputs_at + (size_t)set * buffers->stride;
    return (innorm_tensors){
        .size = sizeof(innorm_tensors),
        .x = inputs,
        .residual = copy_sources(buffers) > 1 ? inputs + whole_bands(copy_bytes(buffers)) : NULL,
        .y = buffers->base + buffers->outputs_at + (size_t)set * buffers->stride,
    };
}

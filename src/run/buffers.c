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

static size_t copy_bytes(const struct buffers *buffers) {
    return (buffers->moved_bytes + 1) / 2;
}

static size_t place(struct buffers *buffers, enum tensor tensor, size_t at) {
    buffers->offsets[tensor] = at;
    return at + buffers->regions[tensor].size;
}

/* The inputs of a set, and its output, each span at least what the copy limit moves. */
static size_t leave_room_to_copy(const struct buffers *buffers, enum tensor first, size_t at) {
    size_t end = buffers->offsets[first] + whole_bands(copy_bytes(buffers));
    return end > at ? end : at;
}

void buffers_plan(struct buffers *buffers, struct device *device, const struct bench_case *c) {
    const innorm_problem *problem = &c->problem;
    size_t in = stored_input_bytes(problem);
    size_t out = stored_output_bytes(problem);
    size_t residual = c->residual ? in : 0;
    size_t per_channel = c->affine ? (size_t)problem->c * sizeof(float) : 0;
    size_t per_instance = c->save_stats ? (size_t)(problem->n * problem->c) * sizeof(float) : 0;
    *buffers = (struct buffers){
        .device = device,
        .in_place = c->in_place,
        .regions =
            {
                [TENSOR_SCALE] = region_of(per_channel, 0),
                [TENSOR_BIAS] = region_of(per_channel, 0),
                [TENSOR_X] =
                    region_of(in, (size_t)(c->offset * innorm_dtype_bytes(problem->dtype))),
                [TENSOR_RESIDUAL] = region_of(residual, 0),
                [TENSOR_Y] =
                    region_of(out, (size_t)(c->offset * innorm_dtype_bytes(problem->output_dtype))),
                [TENSOR_MEAN] = region_of(per_instance, 0),
                [TENSOR_RSTD] = region_of(per_instance, 0),
            },
        .moved_bytes = in + residual + out,
        .touched_bytes = in + residual + (c->in_place ? 0 : out),
        .sets = 1,
    };
    size_t at = place(buffers, TENSOR_SCALE, 0);
    at = place(buffers, TENSOR_BIAS, at);
    at = place(buffers, TENSOR_MEAN, at);
    at = place(buffers, TENSOR_RSTD, at);
    at = place(buffers, TENSOR_X, at);
    at = leave_room_to_copy(buffers, TENSOR_X, place(buffers, TENSOR_RESIDUAL, at));
    at = leave_room_to_copy(buffers, TENSOR_Y, place(buffers, TENSOR_Y, at));
    buffers->stride = at - buffers->offsets[TENSOR_X];
}

int buffers_cold_sets(const struct buffers *buffers) {
    int64_t sets = innorm_ceil_div((int64_t)(COLD_CACHE_MULTIPLE * buffers->device->cache_bytes),
                                   (int64_t)buffers->touched_bytes);
    return (int)innorm_min(innorm_max(sets, MIN_COLD_SETS), MAX_COLD_SETS);
}

size_t buffers_bytes(const struct buffers *buffers, int sets) {
    return buffers->offsets[TENSOR_X] + (size_t)sets * buffers->stride;
}

struct region buffers_region(const struct buffers *buffers, enum tensor tensor, int set) {
    bool in_a_set = tensor >= TENSOR_X && tensor <= TENSOR_Y;
    struct region region = buffers->regions[tensor];
    region.start =
        buffers->base + buffers->offsets[tensor] + (in_a_set ? (size_t)set * buffers->stride : 0);
    return region;
}

static struct device_span body(const struct buffers *buffers, enum tensor tensor, int set) {
    return region_body(buffers_region(buffers, tensor, set));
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
    const struct inputs *inputs = buffers->inputs;
    const void *host[INPUT_COUNT] = {
        [TENSOR_SCALE] = inputs->scale,
        [TENSOR_BIAS] = inputs->bias,
        [TENSOR_X] = inputs->x,
        [TENSOR_RESIDUAL] = inputs->residual,
    };
    struct device_span spans[INPUT_COUNT];
    device->ops->fill(device, (struct device_span){buffers->base, buffers_bytes(buffers, 1)},
                      AROUND_INPUTS);
    for (int i = 0; i < INPUT_COUNT; i++) {
        device->ops->copy(device, body(buffers, i, 0), host[i]);
        spans[i] = region_whole(buffers_region(buffers, i, 0));
    }
    repeat_first_set(buffers);
    return device->ops->digest(device, spans, INPUT_COUNT, buffers->loaded, err);
}

void buffers_show(const struct buffers *buffers, int set, const void *x, const void *residual) {
    buffers->device->ops->copy(buffers->device, body(buffers, TENSOR_X, set), x);
    buffers->device->ops->copy(buffers->device, body(buffers, TENSOR_RESIDUAL, set), residual);
}

void buffers_reset_set(const struct buffers *buffers, int set) {
    if (buffers->in_place)
        buffers->device->ops->copy(buffers->device, body(buffers, TENSOR_Y, set),
                                   body(buffers, TENSOR_X, set).data);
}

void buffers_poison(const struct buffers *buffers, int set, int byte) {
    struct device *device = buffers->device;
    for (int i = INPUT_COUNT; i < TENSOR_COUNT; i++)
        device->ops->fill(device, region_whole(buffers_region(buffers, i, set)), byte);
    buffers_reset_set(buffers, set);
}

void buffers_reset(const struct buffers *buffers) {
    if (!buffers->in_place)
        return;
    buffers_reset_set(buffers, 0);
    repeat_first_set(buffers);
}

innorm_tensors buffers_tensors(const struct buffers *buffers, int set) {
    return (innorm_tensors){
        .size = sizeof(innorm_tensors),
        .x = body(buffers, buffers->in_place ? TENSOR_Y : TENSOR_X, set).data,
        .y = body(buffers, TENSOR_Y, set).data,
        .scale = body(buffers, TENSOR_SCALE, set).data,
        .bias = body(buffers, TENSOR_BIAS, set).data,
        .residual = body(buffers, TENSOR_RESIDUAL, set).data,
        .mean = body(buffers, TENSOR_MEAN, set).data,
        .rstd = body(buffers, TENSOR_RSTD, set).data,
    };
}

innorm_problem buffers_copy_problem(const struct buffers *buffers) {
    return (innorm_problem){
        .size = sizeof(innorm_problem),
        .n = 1,
        .c = 1,
        .spatial = (int64_t)copy_bytes(buffers),
        .dtype = INNORM_UINT8,
        .output_dtype = INNORM_UINT8,
        .input_scale = 1,
        .output_scale = 1,
    };
}

innorm_tensors buffers_copy_tensors(const struct buffers *buffers, int set) {
    return (innorm_tensors){
        .size = sizeof(innorm_tensors),
        .x = buffers_region(buffers, TENSOR_X, set).start,
        .y = buffers_region(buffers, TENSOR_Y, set).start,
    };
}

#include "run/workload.h"

#include "check/dump.h"
#include "config/write.h"
#include "device/host.h"

#include <malloc.h>
#include <stdlib.h>
#include <string.h>

/* Asking for the free memory takes longer than a small case, which is left to fail by itself. */
enum { SMALL_HOST_BYTES = 1 << 28 };
/* For workspaces, graphs and libraries. */
enum { HEADROOM_BYTES = 1 << 28 };
/* Some milliseconds of a CPU's memory traffic. */
enum { STRETCH_BYTES = 1 << 27 };

static double gib(size_t bytes) {
    return (double)bytes / (1 << 30);
}

static bool uses_baseline(const struct workload *workload) {
    const struct provider_list *list = workload->runner->request->providers;
    for (size_t i = 0; i < list->count; i++)
        if (provider_runs_on(list->choices[i].provider, workload->device->kind) &&
            provider_role(list->choices[i].provider, list->choices[i].name) == ROLE_BASELINE)
            return true;
    return false;
}

static size_t host_bytes(const struct workload *workload) {
    size_t outputs = (workload->device->kind != INNORM_CPU) + uses_baseline(workload);
    return reference_host_bytes(workload->of) +
           outputs * stored_output_bytes(&workload->of->problem);
}

/* Lowers the number of sets to what the free memory holds. */
static bool fit(struct workload *workload, struct error *why) {
    struct buffers *buffers = &workload->buffers;
    size_t on_host = host_bytes(workload);
    bool held = arena_holds(&workload->runner->arena, buffers_bytes(buffers, buffers->sets));
    if (held && on_host < SMALL_HOST_BYTES)
        return true;
    bool shared = workload->device->kind == INNORM_CPU;
    if (shared || !held)
        arena_trim(&workload->runner->arena);
    if (on_host >= SMALL_HOST_BYTES) {
        malloc_trim(0);
        size_t host_free = host_free_bytes();
        if (!shared && on_host > host_free)
            return FAIL(why, "needs %.2f GiB of host memory, and %.2f GiB are free", gib(on_host),
                        gib(host_free));
    }
    if (held && !shared)
        return true;
    size_t available = workload->device->ops->free_bytes(workload->device);
    size_t besides = shared ? on_host : 0;
    while (buffers->sets > (workload->options->check_only ? 1 : MIN_COLD_SETS) &&
           buffers_bytes(buffers, buffers->sets) + besides + HEADROOM_BYTES > available)
        buffers->sets--;
    size_t needed = buffers_bytes(buffers, buffers->sets) + besides;
    return needed <= available ||
           FAIL(why, "needs %.2f GiB of %s, and %.2f GiB are free", gib(needed),
                shared ? "memory" : "GPU memory", gib(available));
}

/* The most sets of a stretch. In place, the input is restored just before a sample, which would
 * leave a short stretch warm. */
static int stretch_of(const struct workload *workload) {
    const struct buffers *buffers = &workload->buffers;
    if (workload->device->kind != INNORM_CPU || workload->options->check_only || buffers->in_place)
        return MAX_COLD_SETS;
    int64_t stretches =
        COLD_CACHE_MULTIPLE * (int64_t)workload->device->cache_bytes / STRETCH_BYTES;
    int64_t enough = innorm_ceil_div(STRETCH_BYTES, (int64_t)buffers->touched_bytes);
    return stretches < 2 || 2 * enough > MAX_COLD_SETS ? MAX_COLD_SETS : (int)enough;
}

bool workload_reserve(struct workload *workload, struct runner *runner, const struct bench_case *c,
                      struct error *why) {
    *workload = (struct workload){
        .runner = runner,
        .device = &runner->device,
        .options = &runner->request->options,
        .of = c,
    };
    struct buffers *buffers = &workload->buffers;
    buffers_plan(buffers, workload->device, c);
    if (!workload->options->check_only && !workload->options->hot)
        buffers->sets = buffers_cold_sets(buffers);
    /* On one set, the `timed` probe would see only whether the first launch of a replay worked. */
    if (workload->options->check_only && workload->options->probing != PROBING_NONE)
        buffers->sets = MIN_COLD_SETS;
    int stretch = stretch_of(workload);
    if (stretch < buffers->sets)
        buffers->sets = stretch * (int)innorm_min(innorm_ceil_div(buffers->sets, stretch),
                                                  MAX_COLD_SETS / stretch);
    if (!fit(workload, why))
        return false;
    workload->stretch_sets = (int)innorm_min(stretch, buffers->sets);
    buffers->sets -= buffers->sets % workload->stretch_sets;
    /* A hot replay is as long as a cold one, so that the timer's own cost is as small. */
    bool hot = workload->options->hot && !workload->options->check_only;
    int rotation =
        hot ? (int)innorm_min(stretch, buffers_cold_sets(buffers)) : workload->stretch_sets;
    /* In place, a second rotation would normalize the first one's output. */
    int at_least =
        workload->device->kind == INNORM_CUDA && (hot || !c->in_place) ? MIN_GPU_LAUNCHES : 1;
    workload->launches = (int)innorm_ceil_div(at_least, rotation) * rotation;
    workload->copy_problem = buffers_copy_problem(buffers);
    size_t bytes = buffers_bytes(buffers, buffers->sets);
    buffers->base = arena_take(&runner->arena, bytes);
    return buffers->base || FAIL(why, "the device refused %.2f GiB of memory", gib(bytes));
}

bool workload_can_probe(const struct workload *workload) {
    /* Those of `fresh`, and two rounds of `nudged`. */
    size_t bytes = 3 * reference_host_bytes(workload->of);
    if (bytes < SMALL_HOST_BYTES)
        return true;
    return bytes + 2 * stored_output_bytes(&workload->of->problem) <=
           host_free_bytes() + mallinfo2().fordblks;
}

static char *keys_text(const struct bench_case *c) {
    int64_t dims[CASE_MAX_RANK];
    cJSON *keys = case_to_json(c), *shape = cJSON_AddArrayToObject(keys, "shape");
    for (int axis = 0, rank = case_dims(c, dims); axis < rank; axis++)
        cJSON_AddItemToArray(shape, cJSON_CreateNumber((double)dims[axis]));
    char *text = shape ? cJSON_PrintUnformatted(keys) : NULL;
    cJSON_Delete(keys);
    return text;
}

bool workload_fill(struct workload *workload, struct error *err) {
    const char *dump_dir = workload->options->dump_dir;
    workload->buffers.inputs = &workload->inputs;
    workload->keys = keys_text(workload->of);
    return (workload->keys || FAIL(err, "out of memory")) &&
           inputs_make(&workload->inputs, workload->of, err) &&
           reference_make(&workload->reference, &workload->inputs, err) &&
           (!dump_dir || dump_case(&workload->reference, dump_dir, err)) &&
           buffers_load(&workload->buffers, err);
}

bool workload_keep_baseline(struct workload *workload, struct error *err) {
    struct device_span y = buffers_output(&workload->buffers, 0);
    struct device_span *kept = &workload->runner->baseline;
    if (kept->bytes < y.bytes) {
        free(kept->data);
        kept->data = malloc(y.bytes);
        kept->bytes = kept->data ? y.bytes : 0;
    }
    if (!kept->data)
        return FAIL(err, "no memory for the baseline's output");
    const void *host = workload->device->ops->view(workload->device, y, err);
    if (host)
        workload->baseline = memcpy(kept->data, host, y.bytes);
    return host != NULL;
}

void workload_free(struct workload *workload) {
    arena_give_back(&workload->runner->arena, workload->buffers.base);
    probe_values_free(&workload->fresh);
    reference_free(&workload->reference);
    inputs_free(&workload->inputs);
    cJSON_free(workload->keys);
}

#include "run/stage.h"

#include "check/dump.h"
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

static bool uses_baseline(const struct stage *stage) {
    const struct provider_list *list = stage->worker->request->providers;
    for (size_t i = 0; i < list->count; i++)
        if (list->choices[i].provider->device == stage->device->kind &&
            strcmp(list->choices[i].name, PROVIDER_BASELINE) == 0)
            return true;
    return false;
}

static size_t host_bytes(const struct stage *stage) {
    size_t outputs = (stage->device->kind != INNORM_CPU) + uses_baseline(stage);
    return reference_host_bytes(stage->of) + outputs * stored_output_bytes(&stage->of->problem);
}

/* Lowers the number of sets to what the free memory holds. */
static bool fit(struct stage *stage, struct error *why) {
    struct buffers *buffers = &stage->buffers;
    size_t on_host = host_bytes(stage);
    bool held = arena_holds(&stage->worker->arena, buffers_bytes(buffers, buffers->sets));
    if (held && on_host < SMALL_HOST_BYTES)
        return true;
    bool shared = stage->device->kind == INNORM_CPU;
    if (shared || !held)
        arena_trim(&stage->worker->arena);
    if (on_host >= SMALL_HOST_BYTES) {
        malloc_trim(0);
        size_t host_free = host_free_bytes();
        if (!shared && on_host > host_free)
            return FAIL(why, "needs %.2f GiB of host memory, and %.2f GiB are free", gib(on_host),
                        gib(host_free));
    }
    if (held && !shared)
        return true;
    size_t available = stage->device->ops->free_bytes(stage->device);
    size_t besides = shared ? on_host : 0;
    while (buffers->sets > (stage->options->check_only ? 1 : MIN_COLD_SETS) &&
           buffers_bytes(buffers, buffers->sets) + besides + HEADROOM_BYTES > available)
        buffers->sets--;
    size_t needed = buffers_bytes(buffers, buffers->sets) + besides;
    return needed <= available ||
           FAIL(why, "needs %.2f GiB of %s, and %.2f GiB are free", gib(needed),
                shared ? "memory" : "GPU memory", gib(available));
}

/* The most sets of a stretch. In place, the input is restored just before a sample, which would
 * leave a short stretch warm. */
static int stretch_of(const struct stage *stage) {
    const struct buffers *buffers = &stage->buffers;
    if (stage->device->kind != INNORM_CPU || stage->options->check_only || buffers->in_place)
        return MAX_COLD_SETS;
    int64_t stretches = COLD_CACHE_MULTIPLE * (int64_t)stage->device->cache_bytes / STRETCH_BYTES;
    int64_t enough = innorm_ceil_div(STRETCH_BYTES, (int64_t)buffers->touched_bytes);
    return stretches < 2 || 2 * enough > MAX_COLD_SETS ? MAX_COLD_SETS : (int)enough;
}

bool stage_reserve(struct stage *stage, struct worker *worker, const struct bench_case *c,
                   struct error *why) {
    *stage = (struct stage){
        .worker = worker,
        .device = &worker->device,
        .options = &worker->request->options,
        .of = c,
    };
    struct buffers *buffers = &stage->buffers;
    buffers_plan(buffers, stage->device, c);
    if (!stage->options->check_only && !stage->options->hot)
        buffers->sets = buffers_cold_sets(buffers);
    /* On one set, the `timed` probe would see only whether the first launch of a replay worked. */
    if (stage->options->check_only && stage->options->probing != PROBING_NONE)
        buffers->sets = MIN_COLD_SETS;
    int stretch = stretch_of(stage);
    if (stretch < buffers->sets)
        buffers->sets = stretch * (int)innorm_min(innorm_ceil_div(buffers->sets, stretch),
                                                  MAX_COLD_SETS / stretch);
    if (!fit(stage, why))
        return false;
    stage->stretch_sets = (int)innorm_min(stretch, buffers->sets);
    buffers->sets -= buffers->sets % stage->stretch_sets;
    /* A hot replay is as long as a cold one, so that the timer's own cost is as small. */
    bool hot = stage->options->hot && !stage->options->check_only;
    int rotation = hot ? (int)innorm_min(stretch, buffers_cold_sets(buffers)) : stage->stretch_sets;
    /* In place, a second rotation would normalize the first one's output. */
    int at_least =
        stage->device->kind == INNORM_CUDA && (hot || !c->in_place) ? MIN_GPU_LAUNCHES : 1;
    stage->launches = (int)innorm_ceil_div(at_least, rotation) * rotation;
    stage->copy_problem = buffers_copy_problem(buffers);
    size_t bytes = buffers_bytes(buffers, buffers->sets);
    buffers->base = arena_take(&worker->arena, bytes);
    return buffers->base || FAIL(why, "the device refused %.2f GiB of memory", gib(bytes));
}

bool stage_can_probe(const struct stage *stage) {
    /* Those of `fresh`, and two rounds of `nudged`. */
    size_t bytes = 3 * reference_host_bytes(stage->of);
    if (bytes < SMALL_HOST_BYTES)
        return true;
    return bytes + 2 * stored_output_bytes(&stage->of->problem) <=
           host_free_bytes() + mallinfo2().fordblks;
}

bool stage_fill(struct stage *stage, struct error *err) {
    const char *dump_dir = stage->options->dump_dir;
    stage->buffers.inputs = &stage->inputs;
    return inputs_make(&stage->inputs, stage->of, err) &&
           reference_make(&stage->reference, &stage->inputs, err) &&
           (!dump_dir || dump_case(&stage->reference, dump_dir, err)) &&
           buffers_load(&stage->buffers, err);
}

bool stage_keep_baseline(struct stage *stage, struct error *err) {
    struct device_span y = region_body(buffers_region(&stage->buffers, TENSOR_Y, 0));
    struct device_span *kept = &stage->worker->baseline;
    if (kept->bytes < y.bytes) {
        free(kept->data);
        kept->data = malloc(y.bytes);
        kept->bytes = kept->data ? y.bytes : 0;
    }
    if (!kept->data)
        return FAIL(err, "no memory for the output of " PROVIDER_BASELINE);
    const void *host = stage->device->ops->view(stage->device, y, err);
    if (host)
        stage->baseline = memcpy(kept->data, host, y.bytes);
    return host != NULL;
}

void stage_free(struct stage *stage) {
    arena_give_back(&stage->worker->arena, stage->buffers.base);
    probe_values_free(&stage->fresh);
    reference_free(&stage->reference);
    inputs_free(&stage->inputs);
}

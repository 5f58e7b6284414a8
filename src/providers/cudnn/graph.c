/* `cudnn-graph`: cuDNN's own instance norm. Its first few plans are the candidates. Each takes up
 * to a second to compile, so `candidates` compiles them side by side and `prepare` collects its
 * own. */
#include "providers/builtin.h"
#include "providers/cudnn/graph_plans.h"
#include "providers/cudnn/view.h"

#include <cuda_runtime_api.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_PLANS = 3 };

/* Without `save_stats`, a training graph is tried only where the inference one has no plan. */
static const struct graph_recipe recipes[] = {
    {"fused inference", .fused = true},
    {"fused training", .fused = true, .training = true},
    {"inference", .training = false},
    {"training", .training = true},
    {"backward", .training = true, .backward = true},
    {0},
};

struct planned_norm {
    struct graph_norm norm;
    struct graph_choice choice;
    cudnnBackendDescriptor_t plan;
    size_t workspace_bytes;
    struct adapter adapter;
};

/* The latest job's plans; NULL once collected. There are two graphs at most: fused and not. */
static struct planned_norm *compiled[2 * GRAPH_MAX_PLANS];
static int compiled_count;
_Static_assert(2 * GRAPH_MAX_PLANS <= CUDNN_HANDLES, "each plan compiles with its own handle");

/* For each graph. 0 if the options are not "plans=N". */
static int most_plans(const char *options) {
    static const char key[] = "plans=";
    if (!options)
        return DEFAULT_PLANS;
    if (strncmp(options, key, strlen(key)) != 0)
        return 0;
    char *end;
    long most = strtol(options + strlen(key), &end, 10);
    return !*end && most > 0 && most <= GRAPH_MAX_PLANS ? (int)most : 0;
}

static bool suits(const struct graph_recipe *recipe, const struct innorm_job *job) {
    if (recipe->backward != (job->tensors->dy != NULL))
        return false;
    if (recipe->fused && !(adapter_can_fuse(job) && graph_has_activation(job->problem->activation)))
        return false;
    return recipe->training || !saves_stats(job->tensors);
}

static innorm_status destroy(struct planned_norm *p, innorm_message *why) {
    innorm_status status = backend_close(&p->norm.backend, why);
    adapter_close(&p->adapter);
    free(p);
    return status;
}

/* Choice `index` with its own graph and handle, so that plans share nothing. It may hold a refusal.
 */
static struct planned_norm *choose(const struct graph_recipe *recipe, const struct innorm_job *job,
                                   int index, int handle_slot, int *choice_count) {
    struct planned_norm *p = calloc(1, sizeof *p);
    struct graph_choices choices = {0};
    if (p) {
        graph_build(&p->norm, recipe, job, handle_slot);
        graph_list_choices(&p->norm, most_plans(job->options), &choices);
        p->choice = choices.items[index];
    }
    *choice_count = choices.count;
    return p;
}

static void compile_all(void) {
    int device = 0;
    cudaGetDevice(&device);
#pragma omp parallel for schedule(static, 1)
    for (int i = 0; i < compiled_count; i++) {
        struct planned_norm *p = compiled[i];
        cudaSetDevice(device);
        p->plan = graph_compile(&p->norm, &p->choice, &p->workspace_bytes);
    }
}

static void candidates(const struct innorm_job *job, innorm_offer *offer, void *context) {
    for (; compiled_count > 0; compiled_count--)
        if (compiled[compiled_count - 1])
            destroy(compiled[compiled_count - 1], NULL);
    bool served[2] = {false, false}; /* by `fused` */
    for (const struct graph_recipe *recipe = recipes; recipe->name; recipe++) {
        int count = most_plans(job->options) && !served[recipe->fused] && suits(recipe, job);
        for (int i = 0; i < count; i++) {
            struct planned_norm *p = choose(recipe, job, i, compiled_count, &count);
            if (i < count) {
                offer(p->choice.name, context);
                compiled[compiled_count++] = p;
                served[recipe->fused] = true;
            } else if (p) {
                destroy(p, NULL);
            }
        }
    }
    compile_all();
}

/* Where nothing was offered, the plain graph is built again for its refusal. */
static struct planned_norm *collect(const struct innorm_job *job) {
    for (int i = 0; job->candidate && i < compiled_count; i++)
        if (compiled[i] && strcmp(compiled[i]->choice.name, job->candidate) == 0) {
            struct planned_norm *p = compiled[i];
            compiled[i] = NULL;
            return p;
        }
    const struct graph_recipe *recipe = recipes;
    while (recipe->fused || !suits(recipe, job))
        recipe++;
    int count;
    struct planned_norm *p = choose(recipe, job, 0, 0, &count);
    if (count > 0)
        p->norm.backend.status = innorm_fail(&p->norm.backend.why, INNORM_UNSUPPORTED,
                                             "that plan is no longer on offer");
    return p;
}

static innorm_status prepare(const struct innorm_job *job, struct innorm_setup *setup,
                             innorm_message *why) {
    if (!most_plans(job->options))
        return innorm_fail(why, INNORM_INVALID, "expected plans=N, from 1 to %d, not \"%s\"",
                           GRAPH_MAX_PLANS, job->options);
    struct planned_norm *p = collect(job);
    if (!p)
        return innorm_fail(why, INNORM_NO_MEMORY, "out of memory");
    struct backend *b = &p->norm.backend;
    if (b->status == INNORM_OK) {
        struct adapter_needs needs = {.fused = p->norm.recipe->fused,
                                      .workspace_bytes = p->workspace_bytes,
                                      .adds_samples = p->norm.samples > 1};
        b->status = adapter_open(&p->adapter, job, needs, setup, &b->why);
    }
    if (b->status != INNORM_OK)
        return destroy(p, why);
    setup->state = p;
    return INNORM_OK;
}

static innorm_status run(void *state, const innorm_tensors *t, void *stream, innorm_message *why) {
    const struct planned_norm *p = state;
    struct adapter_buffers buffers;
    innorm_status status = adapter_begin(&p->adapter, t, &buffers, stream, why);
    if (status == INNORM_OK)
        status = graph_run(&p->norm, p->plan, &buffers, why);
    return status == INNORM_OK ? adapter_end(&p->adapter, t, &buffers, stream, why) : status;
}

static void describe(const void *state, const innorm_tensors *t, char *text, size_t size) {
    const struct planned_norm *p = state;
    adapter_describe(&p->adapter, t, p->choice.name, p->norm.calls, text, size);
}

static void release(void *state) {
    destroy(state, NULL);
}

static const struct innorm_provider instance_norm = {.candidates = candidates,
                                                     .prepare = prepare,
                                                     .run = run,
                                                     .describe = describe,
                                                     .release = release};
DEFINE_VIEW(instance_norm)

const struct innorm_provider provider_cudnn_graph = {
    CUDNN_GRAPH,
    VIEW_FUNCTIONS,
    .load = cudnn_load,
    .library = "cudnn",
    .library_version = cudnn_version,
};

/* `cudnn-graph`: cuDNN's own instance norm. Its first few plans are the candidates. Listing them is
 * cheap and compiling is not, so `prepare` lists them again and compiles only its own. */
#include "providers/builtin.h"
#include "providers/cudnn_graph_plans.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_PLANS = 3 };

/* Without `save_stats`, a training graph is tried only where the inference one has no plan. */
static const struct graph_recipe recipes[] = {
    {"fused inference", .fused = true},
    {"fused training", .fused = true, .training = true},
    {"inference", .training = false},
    {"training", .training = true},
    {0},
};

struct planned_norm {
    struct graph_norm norm;
    struct graph_choice choice;
    cudnnBackendDescriptor_t plan;
    struct frame frame;
};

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

static bool suits(const struct graph_recipe *recipe, const struct provider_job *job) {
    if (recipe->fused && !(frame_can_fuse(job) && graph_has_activation(job->problem->activation)))
        return false;
    return recipe->training || !saves_stats(job->tensors);
}

static void candidates(const struct provider_job *job, provider_offer *offer, void *context) {
    int most = most_plans(job->options);
    bool served[2] = {false, false}; /* by `fused` */
    for (const struct graph_recipe *recipe = recipes; most && recipe->name; recipe++) {
        if (served[recipe->fused] || !suits(recipe, job))
            continue;
        struct graph_norm norm;
        struct graph_choices choices;
        graph_build(&norm, recipe, job);
        graph_list_choices(&norm, most, &choices);
        for (int i = 0; i < choices.count; i++)
            offer(choices.items[i].name, context);
        served[recipe->fused] = choices.count > 0;
        backend_close(&norm.backend, NULL);
    }
}

/* Where nothing was offered, the plain graph is built again for its refusal. */
static const struct graph_recipe *recipe_of(const struct provider_job *job) {
    const struct graph_recipe *recipe = recipes;
    while (recipe[1].name &&
           (job->candidate ? strncmp(job->candidate, recipe->name, strlen(recipe->name)) != 0
                           : recipe->fused || !suits(recipe, job)))
        recipe++;
    return recipe;
}

static void plan_candidate(struct planned_norm *p, const struct provider_job *job,
                           struct provider_setup *setup) {
    struct backend *b = &p->norm.backend;
    struct graph_choices choices;
    graph_build(&p->norm, recipe_of(job), job);
    graph_list_choices(&p->norm, most_plans(job->options), &choices);
    for (int i = 0; i < choices.count && !p->choice.config; i++)
        if (!job->candidate || strcmp(job->candidate, choices.items[i].name) == 0)
            p->choice = choices.items[i];
    if (b->status == INNORM_OK && !p->choice.config)
        b->status = innorm_fail(&b->why, INNORM_UNSUPPORTED, "cuDNN no longer offers this plan");
    struct frame_needs needs = {.fused = p->norm.recipe->fused};
    p->plan = graph_compile(&p->norm, &p->choice, &needs.workspace_bytes);
    if (b->status == INNORM_OK)
        b->status = frame_open(&p->frame, job, needs, setup, &b->why);
}

static innorm_status destroy(struct planned_norm *p, innorm_message *why) {
    innorm_status status = backend_close(&p->norm.backend, why);
    frame_close(&p->frame);
    free(p);
    return status;
}

static innorm_status prepare(const struct provider_job *job, struct provider_setup *setup,
                             innorm_message *why) {
    if (!most_plans(job->options))
        return innorm_fail(why, INNORM_INVALID, "expected plans=N, from 1 to %d, not \"%s\"",
                           GRAPH_MAX_PLANS, job->options);
    struct planned_norm *p = calloc(1, sizeof *p);
    if (!p)
        return innorm_fail(why, INNORM_NO_MEMORY, "out of memory");
    plan_candidate(p, job, setup);
    if (p->norm.backend.status != INNORM_OK)
        return destroy(p, why);
    setup->state = p;
    return INNORM_OK;
}

static innorm_status run(void *state, const innorm_tensors *t, void *stream, innorm_message *why) {
    const struct planned_norm *p = state;
    struct frame_buffers buffers;
    innorm_status status = frame_begin(&p->frame, t, &buffers, stream, why);
    if (status == INNORM_OK)
        status = graph_run(&p->norm, p->plan, &buffers, why);
    return status == INNORM_OK ? frame_end(&p->frame, t, &buffers, stream, why) : status;
}

static void describe(const void *state, const innorm_tensors *t, char *text, size_t size) {
    const struct planned_norm *p = state;
    frame_describe(&p->frame, t, p->choice.name, p->norm.calls, text, size);
}

static void release(void *state) {
    destroy(state, NULL);
}

const struct provider provider_cudnn_graph = {
    CUDNN_GRAPH,          .candidates = candidates,
    .prepare = prepare,   .run = run,
    .describe = describe, .release = release,
    .library = "cudnn",   .library_version = cudnn_version,
};

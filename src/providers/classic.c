/* The classic reduction variants. A provider's name is its variant's. */
#include "classic/classic.h"
#include "providers/builtin.h"

#ifdef INNORM_WITH_CUDA
static innorm_status prepare(const struct provider_job *job, struct provider_setup *setup,
                             innorm_message *why) {
    classic_plan *plan;
    innorm_status status = classic_plan_create(job->provider->name, job->problem, &plan, why);
    if (status == INNORM_OK) {
        setup->state = plan;
        setup->workspace_size = classic_workspace_size(plan);
    }
    return status;
}

static innorm_status run(void *state, const innorm_tensors *tensors, void *stream,
                         innorm_message *why) {
    return classic_run(state, tensors, stream, why);
}

static void describe(const void *state, const innorm_tensors *tensors, char *text, size_t size) {
    (void)tensors;
    classic_plan_describe(state, text, size);
}

static void release(void *state) {
    classic_plan_destroy(state);
}

#define FUNCTIONS .prepare = prepare, .run = run, .describe = describe, .release = release
#else
#define FUNCTIONS .unavailable = UNLESS_CUDA
#endif

#define VARIANT(variant, is_default, what)                                                         \
    {                                                                                              \
        .size = sizeof(struct provider), .name = (variant), .summary = (what),                     \
        .device = INNORM_CUDA, .by_default = (is_default), FUNCTIONS                               \
    }

const struct provider provider_16x2 =
    VARIANT("16x2", true, "classic kernel: 16 lanes x 2 pixels a warp, through shared memory");
const struct provider provider_8x4 =
    VARIANT("8x4", true, "classic kernel: 8 lanes x 4 pixels a warp, with shuffles");
const struct provider provider_tree16 =
    VARIANT("tree16", false, "classic kernel: a shared-memory tree at 16 lanes");
const struct provider provider_tree8 =
    VARIANT("tree8", false, "classic kernel: a shared-memory tree at 8 lanes");

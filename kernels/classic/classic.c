#include "classic/classic.h"

#include "backward/calls.h"
#include "classic/compiled.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct classic_plan {
    innorm_problem problem;
    const struct classic_variant *variant;
    struct classic_shape shape;    /* all zeros for an empty tensor, or one of few values */
    struct classic_few_params few; /* all zeros for any other */
    struct operation op;
    struct backward_calls backward; /* all zeros but in the backward pass, which needs no other */
};

static const struct classic_variant *variants_for(const innorm_problem *problem) {
    bool to_8bit = innorm_is_8bit(problem->output_dtype);
    switch (problem->dtype) {
    case INNORM_FP32:
        return classic_fp32();
    case INNORM_BF16:
        return classic_bf16();
    case INNORM_FP16:
        return to_8bit ? classic_fp16_to_8bit() : classic_fp16();
    default:
        return to_8bit ? classic_8bit() : classic_8bit_to_fp16();
    }
}

/* One shape serves both kernels, since the tensors that choose between them come later. */
static innorm_status fit_to_device(classic_plan *plan, innorm_message *why) {
    struct gpu_properties gpu;
    innorm_status status = gpu_read_properties(&gpu, why);
    if (status != INNORM_OK)
        return status;
    const struct classic_variant *variant = plan->variant;
    bool given = plan->problem.flags & INNORM_GIVEN_STATISTICS;
    int keepable = given ? 0 : classic_keepable_batches(variant, &plan->problem, &gpu);
    int shared_bytes = classic_shared_bytes(variant, &plan->problem, CLASSIC_THREADS, keepable);

    const void *kernels[] = {variant->plain_kernel, variant->general_kernel};
    int blocks = CLASSIC_BLOCKS_PER_SM;
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++) {
        int registers;
        status = gpu_prepare_kernel(kernels[i], &gpu, &registers, why);
        if (status != INNORM_OK)
            return status;
        blocks = (int)innorm_min(blocks, gpu_occupancy(kernels[i], CLASSIC_THREADS, shared_bytes));
    }
    if (blocks == 0)
        return innorm_fail(why, INNORM_UNSUPPORTED, "a block of %s does not fit this GPU",
                           variant->name);
    plan->shape = classic_shape_of(variant, &plan->problem, keepable, blocks * gpu.multiprocessors);
    return INNORM_OK;
}

static bool has_few_values(const innorm_problem *problem) {
    return problem->spatial <= CLASSIC_FEW &&
           innorm_stored_elements(problem) / problem->spatial <= INT32_MAX;
}

static innorm_status plan_few(classic_plan *plan, innorm_message *why) {
    const innorm_problem *problem = &plan->problem;
    int64_t instances = innorm_stored_elements(problem) / problem->spatial;
    plan->few = (struct classic_few_params){
        .op = plan->op,
        .instances = (uint32_t)instances,
        .block_channels = fastdiv_by((uint32_t)innorm_block_channels(problem)),
        .stored_channels = fastdiv_by((uint32_t)(instances / problem->n)),
        .channels = (int)problem->c,
        .spatial = (int)problem->spatial,
    };
    struct gpu_properties gpu;
    int registers;
    innorm_status status = gpu_read_properties(&gpu, why);
    return status == INNORM_OK
               ? gpu_prepare_kernel(plan->variant->few_kernel, &gpu, &registers, why)
               : status;
}

static innorm_status plan_backward(classic_plan *plan, innorm_message *why) {
    struct backward_kernels kernels = classic_backward_kernels(plan->variant->name);
    if (!kernels.find)
        return innorm_fail(why, INNORM_UNSUPPORTED, "%s has no backward pass", plan->variant->name);
    return backward_plan(&plan->backward, &plan->problem, kernels, NULL, NULL, why);
}

static bool is_backward(const classic_plan *plan) {
    return plan->backward.task.kernels.find;
}

innorm_status classic_plan_create(const char *variant, const innorm_problem *problem,
                                  classic_plan **plan, innorm_message *why) {
    *plan = NULL;
    innorm_status status = innorm_problem_check(problem, why);
    if (status != INNORM_OK)
        return status;
    if (innorm_group_channels(problem) > 1 || innorm_post_op_count(problem))
        return innorm_fail(why, INNORM_UNSUPPORTED,
                           "the classic variants have no groups or post-ops");
    classic_plan made = {
        .problem = *problem, .variant = variants_for(problem), .op = operation_of(problem)};
    while (made.variant->name && strcmp(made.variant->name, variant) != 0)
        made.variant++;
    if (!made.variant->name)
        return innorm_fail(why, INNORM_INVALID, "there is no classic variant \"%s\"", variant);
    if (innorm_stored_elements(problem) > 0)
        status = (problem->flags & INNORM_BACKWARD ? plan_backward
                  : has_few_values(problem)        ? plan_few
                                                   : fit_to_device)(&made, why);
    if (status != INNORM_OK)
        return status;
    *plan = malloc(sizeof made);
    if (!*plan)
        return innorm_fail(why, INNORM_NO_MEMORY, "no memory for a plan");
    **plan = made;
    return INNORM_OK;
}

void classic_plan_destroy(classic_plan *plan) {
    free(plan);
}

static uint32_t blocks_of(const classic_plan *plan) {
    if (plan->few.instances)
        return (uint32_t)innorm_ceil_div(plan->few.instances, CLASSIC_FEW_THREADS);
    return plan->shape.teams * plan->shape.parts.divisor;
}

static bool exchanges(const classic_plan *plan) {
    return plan->shape.parts.divisor > 1;
}

/* Two boards to a team, with a word for each column of each block. */
size_t classic_workspace_size(const classic_plan *plan) {
    if (is_backward(plan))
        return plan->backward.workspace_bytes;
    size_t columns = (size_t)CLASSIC_VECTOR * plan->variant->lanes;
    return exchanges(plan) ? 2 * columns * blocks_of(plan) * sizeof(uint64_t) : 0;
}

static bool is_aligned(const classic_plan *plan, const innorm_tensors *t) {
    unsigned in_bytes = CLASSIC_VECTOR * innorm_dtype_bytes(plan->problem.dtype);
    unsigned out_bytes = CLASSIC_VECTOR * innorm_dtype_bytes(plan->problem.output_dtype);
    return (plan->shape.row_stride | plan->shape.sample_stride) % CLASSIC_VECTOR == 0 &&
           ((uintptr_t)t->x | (uintptr_t)t->residual) % in_bytes == 0 &&
           (uintptr_t)t->y % out_bytes == 0;
}

static innorm_status run_few(const classic_plan *plan, const innorm_tensors *tensors, void *stream,
                             innorm_message *why) {
    struct classic_few_params params = plan->few;
    operation_bind(&params.op, tensors);
    struct gpu_grid grid = {.kernel = plan->variant->few_kernel,
                            .blocks = blocks_of(plan),
                            .threads = CLASSIC_FEW_THREADS};
    return gpu_launch(&grid, &params, stream, why);
}

innorm_status classic_run(const classic_plan *plan, const innorm_tensors *tensors, void *stream,
                          innorm_message *why) {
    if (is_backward(plan))
        return backward_run(&plan->backward, tensors, stream, why);
    if (plan->few.instances)
        return run_few(plan, tensors, stream, why);
    if (plan->shape.slabs == 0)
        return INNORM_OK;
    struct classic_params params = {plan->op, plan->shape, tensors->workspace,
                                    is_aligned(plan, tensors)};
    operation_bind(&params.op, tensors);
    bool plain = params.aligned && !operation_is_general(&params.op);
    struct gpu_grid grid = {
        .kernel = plain ? plan->variant->plain_kernel : plan->variant->general_kernel,
        .blocks = blocks_of(plan),
        .threads = plan->shape.threads,
        .shared_bytes = classic_shared_bytes(plan->variant, &plan->problem, plan->shape.threads,
                                             plan->shape.kept_batches),
        .cooperative = exchanges(plan),
    };
    return gpu_launch(&grid, &params, stream, why);
}

void classic_plan_describe(const classic_plan *plan, const innorm_tensors *tensors, char *text,
                           size_t size) {
    const struct classic_shape *shape = &plan->shape;
    if (is_backward(plan)) {
        backward_describe(&plan->backward, backward_call_of(&plan->backward, tensors), text, size);
        return;
    }
    if (shape->slabs == 0) {
        snprintf(text, size, "%" PRIu32 " blocks, a thread to each instance", blocks_of(plan));
        return;
    }
    int64_t steps = shape->part_rows * plan->variant->lanes / shape->threads;
    int64_t batch = plan->variant->batch_steps;
    int64_t reread = (innorm_ceil_div(steps, batch) - 1 - shape->kept_batches) * batch;
    snprintf(text, size,
             "%" PRIu32 " blocks of %d threads, %" PRIu32 " to a slab; %" PRId64
             " pixels a thread, %" PRId64 " read twice",
             blocks_of(plan), shape->threads, shape->parts.divisor, steps, innorm_max(reread, 0));
}

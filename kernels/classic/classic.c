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
    struct classic_shape loose, aligned; /* by a call's tensors; all zeros for an empty one */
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

static innorm_status fit_to_device(classic_plan *plan, innorm_message *why) {
    struct gpu_properties gpu;
    innorm_status status = gpu_read_properties(&gpu, why);
    if (status != INNORM_OK)
        return status;
    const struct classic_variant *variant = plan->variant;
    bool given = plan->problem.flags & INNORM_GIVEN_STATISTICS;
    int keepable = given ? 0 : classic_keepable_batches(variant, &plan->problem, &gpu);
    int shared_bytes = classic_shared_bytes(variant, &plan->problem, CLASSIC_THREADS, keepable);

    const void *kernels[] = {variant->plain_kernel, variant->general_kernel,
                             variant->gathered_kernel};
    int blocks = CLASSIC_BLOCKS_PER_SM, registers;
    for (size_t i = 0; i < sizeof kernels / sizeof *kernels; i++) {
        status = gpu_prepare_kernel(kernels[i], &gpu, &registers, why);
        if (status != INNORM_OK)
            return status;
        blocks = (int)innorm_min(blocks, gpu_occupancy(kernels[i], CLASSIC_THREADS, shared_bytes));
    }
    if (blocks == 0)
        return innorm_fail(why, INNORM_UNSUPPORTED, "a block of %s does not fit this GPU",
                           variant->name);
    int resident = blocks * gpu.multiprocessors;
    plan->loose = classic_shape_of(variant, &plan->problem, false, keepable, resident);
    plan->aligned = classic_shape_of(variant, &plan->problem, true, keepable, resident);
    return gpu_prepare_kernel(variant->few_kernel, &gpu, &registers, why);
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
        status = (problem->flags & INNORM_BACKWARD ? plan_backward : fit_to_device)(&made, why);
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

static uint32_t blocks_of(const struct classic_shape *shape) {
    return shape->teams * shape->parts;
}

static bool exchanges(const struct classic_shape *shape) {
    return shape->parts > 1;
}

/* Two boards to a team, with a word for each column of each block. */
static size_t board_words(const classic_plan *plan, const struct classic_shape *shape) {
    size_t columns = (size_t)CLASSIC_VECTOR * plan->variant->lanes;
    return exchanges(shape) ? 2 * columns * blocks_of(shape) : 0;
}

/* Boards keep their phase from call to call, so each shape has its own. */
size_t classic_workspace_size(const classic_plan *plan) {
    if (is_backward(plan))
        return plan->backward.workspace_bytes;
    return (board_words(plan, &plan->aligned) + board_words(plan, &plan->loose)) * sizeof(uint64_t);
}

static bool is_aligned(const classic_plan *plan, const innorm_tensors *t) {
    unsigned in_bytes = CLASSIC_VECTOR * innorm_dtype_bytes(plan->problem.dtype);
    unsigned out_bytes = CLASSIC_VECTOR * innorm_dtype_bytes(plan->problem.output_dtype);
    return ((uintptr_t)t->x | (uintptr_t)t->residual) % in_bytes == 0 &&
           (uintptr_t)t->y % out_bytes == 0;
}

static const void *kernel_for(const struct classic_variant *variant,
                              const struct classic_params *params) {
    if (params->shape.kind == CLASSIC_FEW)
        return variant->few_kernel;
    if (params->shape.kind == CLASSIC_GATHERED)
        return variant->gathered_kernel;
    bool plain = params->aligned && !operation_is_general(&params->op);
    return plain ? variant->plain_kernel : variant->general_kernel;
}

innorm_status classic_run(const classic_plan *plan, const innorm_tensors *tensors, void *stream,
                          innorm_message *why) {
    if (is_backward(plan))
        return backward_run(&plan->backward, tensors, stream, why);
    bool aligned = is_aligned(plan, tensors);
    const struct classic_shape *shape = aligned ? &plan->aligned : &plan->loose;
    if (shape->slabs == 0)
        return INNORM_OK;
    struct classic_params params = {plan->op, *shape, tensors->workspace,
                                    aligned && classic_has_vectors(shape)};
    if (!aligned && exchanges(shape))
        params.workspace += board_words(plan, &plan->aligned);
    operation_bind(&params.op, tensors);
    struct gpu_grid grid = {
        .kernel = kernel_for(plan->variant, &params),
        .blocks = blocks_of(shape),
        .threads = shape->threads,
        .shared_bytes = classic_shared_bytes(plan->variant, &plan->problem, shape->threads,
                                             shape->kept_batches),
        .cooperative = exchanges(shape),
    };
    return gpu_launch(&grid, &params, stream, why);
}

void classic_plan_describe(const classic_plan *plan, const innorm_tensors *tensors, char *text,
                           size_t size) {
    if (is_backward(plan)) {
        backward_describe(&plan->backward, backward_call_of(&plan->backward, tensors), text, size);
        return;
    }
    const struct classic_shape *shape = is_aligned(plan, tensors) ? &plan->aligned : &plan->loose;
    if (shape->slabs == 0 || shape->kind == CLASSIC_FEW) {
        snprintf(text, size, "%" PRIu32 " blocks, four instances a thread", blocks_of(shape));
        return;
    }
    int64_t steps = classic_steps(plan->variant, shape);
    int64_t batch = classic_batch_steps(plan->variant, shape);
    int64_t reread = (innorm_ceil_div(steps, batch) - 1 - shape->kept_batches) * batch;
    bool runs = shape->instances.sheet_elements.divisor;
    snprintf(text, size,
             "%" PRIu32 " blocks of %d threads, %" PRIu32 " to a %s; %" PRId64
             " pixels a thread, %" PRId64 " read twice",
             blocks_of(shape), shape->threads, shape->parts,
             runs                              ? "gathered run"
             : shape->kind == CLASSIC_GATHERED ? "gathered slab"
                                               : "slab",
             steps, runs ? steps : innorm_max(reread, 0));
}

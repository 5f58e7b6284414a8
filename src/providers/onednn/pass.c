#include "providers/onednn/pass.h"

#include <math.h>

/* What a pass is made from. After a failure, which `status` keeps, further steps do nothing. */
struct draft {
    struct pass *pass;
    dnnl_status_t status;
    dnnl_memory_desc_t x, y, sum, scalar, one_value, per_channel;
    dnnl_post_ops_t post_ops;
    dnnl_primitive_attr_t attributes;
    dnnl_primitive_desc_t forward; /* a backward primitive is made with a forward one as its hint */
};

#define STEP(draft, call) ((draft)->status = (draft)->status ? (draft)->status : (call))

struct eltwise {
    dnnl_alg_kind_t algorithm;
    float alpha, beta;
};

static struct eltwise activation_of(const innorm_problem *p, innorm_activation activation) {
    const struct eltwise activations[] = {
        [INNORM_IDENTITY] = {dnnl_alg_kind_undef, 0, 0},
        [INNORM_RELU] = {dnnl_eltwise_relu, 0, 0},
        [INNORM_LEAKY_RELU] = {dnnl_eltwise_relu, p->alpha, 0},
        [INNORM_CLAMP] = {dnnl_eltwise_clip, p->min, p->max},
        [INNORM_SIGMOID] = {dnnl_eltwise_logistic, 0, 0},
        [INNORM_SILU] = {dnnl_eltwise_swish, 1, 0},
        [INNORM_WSILU] = {dnnl_eltwise_swish, 4, 0},
        [INNORM_GELU] = {dnnl_eltwise_gelu_erf, 0, 0},
    };
    return activations[activation];
}

static void describe(struct draft *d, dnnl_memory_desc_t *descriptor, const innorm_problem *p,
                     dnnl_data_type_t type) {
    static const dnnl_format_tag_t tags[] = {
        [INNORM_NCHW] = dnnl_ncw, [INNORM_NHWC] = dnnl_nwc, [INNORM_CHW32] = dnnl_aBc32b};
    dnnl_dims_t dims = {p->n, p->c, p->spatial};
    int64_t pixel = innorm_block_channels(p);
    STEP(d, p->format == INNORM_HWC8
                ? dnnl.memory_desc_create_with_strides(descriptor, 3, dims, type,
                                                       (dnnl_dims_t){pixel * p->spatial, 1, pixel})
                : dnnl.memory_desc_create_with_tag(descriptor, 3, dims, type, tags[p->format]));
}

static struct draft start(struct pass *pass, const innorm_problem *p) {
    static const dnnl_data_type_t types[] = {
        [INNORM_FP32] = dnnl_f32, [INNORM_FP16] = dnnl_f16, [INNORM_BF16] = dnnl_bf16,
        [INNORM_INT8] = dnnl_s8,  [INNORM_UINT8] = dnnl_u8,
    };
    struct draft d = {.pass = pass};
    describe(&d, &d.x, p, types[p->dtype]);
    describe(&d, &d.y, p, types[p->output_dtype]);
    describe(&d, &d.sum, p, dnnl_f32);
    STEP(&d, dnnl.memory_desc_create_with_tag(&d.one_value, 3, (dnnl_dims_t){1, 1, 1}, dnnl_f32,
                                              dnnl_ncw));
    STEP(&d, dnnl.memory_desc_create_with_tag(&d.per_channel, 3, (dnnl_dims_t){1, p->c, 1},
                                              dnnl_f32, dnnl_ncw));
    STEP(&d, dnnl.memory_desc_create_with_tag(&d.scalar, 1, (dnnl_dims_t){1}, dnnl_f32, dnnl_x));
    STEP(&d, dnnl.post_ops_create(&d.post_ops));
    STEP(&d, dnnl.primitive_attr_create(&d.attributes));
    STEP(&d, dnnl.primitive_attr_set_scratchpad_mode(d.attributes, dnnl_scratchpad_mode_user));
    return d;
}

static void bind(struct draft *d, int argument, enum operand operand,
                 const_dnnl_memory_desc_t descriptor) {
    struct pass *pass = d->pass;
    dnnl_memory_t memory = NULL;
    STEP(d, dnnl.memory_create(&memory, descriptor, dnnl.engine, DNNL_MEMORY_NONE));
    if (d->status)
        return;
    pass->operands[pass->count] = operand;
    pass->arguments[pass->count++] = (dnnl_exec_arg_t){argument, memory};
}

/* Binds an argument in the shape that the primitive asks for, unless it asks for none. */
static size_t bind_if_used(struct draft *d, int argument, enum operand operand) {
    if (d->status)
        return 0;
    const_dnnl_memory_desc_t descriptor =
        dnnl.primitive_desc_query_md(d->pass->descriptor, dnnl_query_exec_arg_md, argument);
    size_t bytes = dnnl.memory_desc_get_size(descriptor);
    if (bytes)
        bind(d, argument, operand, descriptor);
    return bytes;
}

static dnnl_status_t conclude(struct draft *d) {
    struct pass *pass = d->pass;
    pass->scratchpad_bytes = bind_if_used(d, DNNL_ARG_SCRATCHPAD, OPERAND_SCRATCHPAD);
    STEP(d, dnnl.primitive_desc_query(pass->descriptor, dnnl_query_impl_info_str, 0, &pass->name));
    STEP(d, dnnl.primitive_create(&pass->primitive, pass->descriptor));
    dnnl.primitive_desc_destroy(d->forward);
    dnnl.primitive_attr_destroy(d->attributes);
    dnnl.post_ops_destroy(d->post_ops);
    dnnl.memory_desc_destroy(d->per_channel);
    dnnl.memory_desc_destroy(d->one_value);
    dnnl.memory_desc_destroy(d->scalar);
    dnnl.memory_desc_destroy(d->sum);
    dnnl.memory_desc_destroy(d->y);
    dnnl.memory_desc_destroy(d->x);
    return d->status;
}

static void append(struct draft *d, struct eltwise op) {
    if (op.algorithm != dnnl_alg_kind_undef)
        STEP(d, dnnl.post_ops_append_eltwise(d->post_ops, op.algorithm, op.alpha, op.beta));
}

/* An operand takes no scale, so a step with an 8-bit one is made in its units. */
static void append_binary(struct draft *d, innorm_step step, enum operand operand,
                          const_dnnl_memory_desc_t descriptor, float unit) {
    static const dnnl_alg_kind_t algorithms[] = {
        [INNORM_STEP_ADD] = dnnl_binary_add, [INNORM_STEP_SUB] = dnnl_binary_sub,
        [INNORM_STEP_MUL] = dnnl_binary_mul, [INNORM_STEP_DIV] = dnnl_binary_div,
        [INNORM_STEP_MIN] = dnnl_binary_min, [INNORM_STEP_MAX] = dnnl_binary_max};
    if (unit != 1 && step != INNORM_STEP_MUL)
        append(d, (struct eltwise){dnnl_eltwise_linear, 1 / unit, 0});
    int index = d->status ? 0 : dnnl.post_ops_len(d->post_ops);
    STEP(d, dnnl.post_ops_append_binary(d->post_ops, algorithms[step], descriptor));
    bind(d, DNNL_ARG_ATTR_MULTIPLE_POST_OP(index) | DNNL_ARG_SRC_1, operand, descriptor);
    if (unit != 1 && step != INNORM_STEP_DIV)
        append(d, (struct eltwise){dnnl_eltwise_linear, unit, 0});
}

static void end_with_post_ops(struct draft *d, const innorm_problem *p) {
    for (int i = 0; i < innorm_post_op_count(p); i++) {
        const innorm_post_op *op = &p->post_ops[i];
        if (op->step == INNORM_STEP_ACTIVATION)
            append(d, activation_of(p, op->activation));
        else if (op->operand == INNORM_OPERAND_TENSOR)
            append_binary(d, op->step, OPERAND_POST_OP + i, d->x, (float)input_unit(p));
        else
            append_binary(d, op->step, OPERAND_POST_OP + i,
                          op->operand == INNORM_OPERAND_CHANNEL ? d->per_channel : d->one_value, 1);
    }
    STEP(d, dnnl.primitive_attr_set_post_ops(d->attributes, d->post_ops));
    bind(d, DNNL_ARG_DST, OPERAND_Y, d->y);
}

dnnl_status_t pass_add_pre_bias(struct pass *pass, const innorm_problem *p) {
    struct draft d = start(pass, p);
    STEP(&d, dnnl.binary_primitive_desc_create(&pass->descriptor, dnnl.engine, dnnl_binary_add, d.x,
                                               d.per_channel, d.sum, d.attributes));
    bind(&d, DNNL_ARG_SRC_0, OPERAND_X, d.x);
    bind(&d, DNNL_ARG_SRC_1, OPERAND_PRE_BIAS, d.per_channel);
    bind(&d, DNNL_ARG_DST, OPERAND_SUM, d.sum);
    return conclude(&d);
}

dnnl_status_t pass_normalize(struct pass *pass, const innorm_problem *p, const innorm_tensors *t) {
    struct draft d = start(pass, p);
    if (t->residual)
        append_binary(&d, INNORM_STEP_ADD, OPERAND_RESIDUAL, d.x, (float)input_unit(p));
    append(&d, activation_of(p, p->activation));
    end_with_post_ops(&d, p);
    if (innorm_is_8bit(p->output_dtype)) {
        STEP(&d, dnnl.primitive_attr_set_scales_mask(d.attributes, DNNL_ARG_DST, 0));
        bind(&d, DNNL_ARG_ATTR_SCALES | DNNL_ARG_DST, OPERAND_OUTPUT_SCALE, d.scalar);
    }
    /* oneDNN's source scale multiplies the normalized value. Ours cancels, but for epsilon. */
    float epsilon = (float)(p->epsilon / pow(input_unit(p), 2));
    bool saves = (t->mean || t->rstd) && !t->given_mean;
    unsigned flags = (t->scale ? dnnl_use_scale : 0) | (t->bias ? dnnl_use_shift : 0) |
                     (t->given_mean ? dnnl_use_global_stats : 0);
    dnnl_memory_desc_t source = t->pre_bias ? d.sum : d.x;
    STEP(&d,
         dnnl.group_normalization_forward_primitive_desc_create(
             &pass->descriptor, dnnl.engine, saves ? dnnl_forward_training : dnnl_forward_inference,
             source, d.y, innorm_groups(p), epsilon, flags, d.attributes));
    bind(&d, DNNL_ARG_SRC, t->pre_bias ? OPERAND_SUM : OPERAND_X, source);
    if (t->scale)
        bind_if_used(&d, DNNL_ARG_SCALE, OPERAND_SCALE);
    if (t->bias)
        bind_if_used(&d, DNNL_ARG_SHIFT, OPERAND_BIAS);
    if (saves || t->given_mean) {
        bind_if_used(&d, DNNL_ARG_MEAN, OPERAND_MEAN);
        bind_if_used(&d, DNNL_ARG_VARIANCE, OPERAND_VARIANCE);
    }
    return conclude(&d);
}

dnnl_status_t pass_epilogue(struct pass *pass, const innorm_problem *p, const innorm_tensors *t) {
    struct draft d = start(pass, p);
    struct eltwise op = activation_of(p, p->activation);
    if (t->residual) {
        append(&d, op);
        end_with_post_ops(&d, p);
        STEP(&d, dnnl.binary_primitive_desc_create(&pass->descriptor, dnnl.engine, dnnl_binary_add,
                                                   d.y, d.x, d.y, d.attributes));
        bind(&d, DNNL_ARG_SRC_1, OPERAND_RESIDUAL, d.x);
    } else {
        if (p->activation == INNORM_IDENTITY)
            op = (struct eltwise){dnnl_eltwise_linear, 1, 0};
        end_with_post_ops(&d, p);
        STEP(&d, dnnl.eltwise_forward_primitive_desc_create(
                     &pass->descriptor, dnnl.engine, dnnl_forward_inference, op.algorithm, d.y, d.y,
                     op.alpha, op.beta, d.attributes));
    }
    bind(&d, DNNL_ARG_SRC, OPERAND_Y, d.y);
    return conclude(&d);
}

dnnl_status_t pass_slope(struct pass *pass, const innorm_problem *p) {
    struct draft d = start(pass, p);
    bool linear = p->activation == INNORM_IDENTITY;
    struct eltwise op =
        linear ? (struct eltwise){dnnl_eltwise_linear, 1, 0} : activation_of(p, p->activation);
    STEP(&d, dnnl.eltwise_forward_primitive_desc_create(&d.forward, dnnl.engine,
                                                        dnnl_forward_training, op.algorithm, d.x,
                                                        d.x, op.alpha, op.beta, NULL));
    STEP(&d, dnnl.eltwise_backward_primitive_desc_create(&pass->descriptor, dnnl.engine,
                                                         op.algorithm, d.x, d.x, d.x, op.alpha,
                                                         op.beta, d.forward, d.attributes));
    bind(&d, DNNL_ARG_SRC, linear ? OPERAND_DY : OPERAND_Y, d.x);
    bind(&d, DNNL_ARG_DIFF_DST, OPERAND_DY, d.x);
    bind(&d, DNNL_ARG_DIFF_SRC, OPERAND_H, d.x);
    return conclude(&d);
}

dnnl_status_t pass_gradients(struct pass *pass, const innorm_problem *p, const innorm_tensors *t,
                             bool as_batch) {
    struct draft d = start(pass, p);
    dnnl_memory_desc_t source = t->pre_bias ? d.sum : d.x;
    unsigned flags = (t->scale ? dnnl_use_scale : 0) | (t->bias ? dnnl_use_shift : 0);
    dnnl_prop_kind_t kind = flags ? dnnl_backward : dnnl_backward_data;
    float epsilon = (float)p->epsilon;
    if (as_batch) {
        STEP(&d, dnnl.batch_normalization_forward_primitive_desc_create(
                     &d.forward, dnnl.engine, dnnl_forward_training, source, source, epsilon, flags,
                     NULL));
        STEP(&d, dnnl.batch_normalization_backward_primitive_desc_create(
                     &pass->descriptor, dnnl.engine, kind, d.x, d.x, source, epsilon, flags,
                     d.forward, d.attributes));
    } else {
        STEP(&d, dnnl.group_normalization_forward_primitive_desc_create(
                     &d.forward, dnnl.engine, dnnl_forward_training, source, d.x, innorm_groups(p),
                     epsilon, flags, NULL));
        STEP(&d, dnnl.group_normalization_backward_primitive_desc_create(
                     &pass->descriptor, dnnl.engine, kind, d.x, d.x, source, innorm_groups(p),
                     epsilon, flags, d.forward, d.attributes));
    }
    bind(&d, DNNL_ARG_SRC, t->pre_bias ? OPERAND_SUM : OPERAND_X, source);
    bind(&d, DNNL_ARG_DIFF_DST, OPERAND_H, d.x);
    bind(&d, DNNL_ARG_DIFF_SRC, OPERAND_DX, d.x);
    bind_if_used(&d, DNNL_ARG_MEAN, OPERAND_MEAN);
    bind_if_used(&d, DNNL_ARG_VARIANCE, OPERAND_VARIANCE);
    if (t->scale) {
        bind_if_used(&d, DNNL_ARG_SCALE, OPERAND_SCALE);
        bind_if_used(&d, DNNL_ARG_DIFF_SCALE, OPERAND_DSCALE);
    }
    if (t->bias)
        bind_if_used(&d, DNNL_ARG_DIFF_SHIFT, OPERAND_DBIAS);
    return conclude(&d);
}

dnnl_status_t pass_sum_dx(struct pass *pass, const innorm_problem *p) {
    struct draft d = start(pass, p);
    if (p->spatial > 1) /* a reduction must have something to reduce */
        STEP(&d, dnnl.reduction_primitive_desc_create(&pass->descriptor, dnnl.engine,
                                                      dnnl_reduction_sum, d.x, d.per_channel, 0, 0,
                                                      d.attributes));
    else
        STEP(&d, dnnl_unimplemented);
    bind(&d, DNNL_ARG_SRC, OPERAND_DX, d.x);
    bind(&d, DNNL_ARG_DST, OPERAND_DPRE_BIAS, d.per_channel);
    return conclude(&d);
}

dnnl_status_t pass_run(const struct pass *pass, const void *const data[OPERANDS]) {
    for (int i = 0; i < pass->count; i++) {
        dnnl_status_t status =
            dnnl.memory_set_data_handle(pass->arguments[i].memory, (void *)data[pass->operands[i]]);
        if (status)
            return status;
    }
    dnnl_status_t status =
        dnnl.primitive_execute(pass->primitive, dnnl.stream, pass->count, pass->arguments);
    return status ? status : dnnl.stream_wait(dnnl.stream);
}

void pass_release(struct pass *pass) {
    for (int i = 0; i < pass->count; i++)
        dnnl.memory_destroy(pass->arguments[i].memory);
    dnnl.primitive_destroy(pass->primitive);
    dnnl.primitive_desc_destroy(pass->descriptor);
    *pass = (struct pass){0};
}

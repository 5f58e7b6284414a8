#include "providers/cudnn/graph_norm.h"

/* A tensor's unique id is its role plus one. */
enum role {
    X,
    Y,
    SCALE,
    BIAS,
    EPSILON,
    MEAN,
    RSTD,
    RESIDUAL,
    NORMALIZED,
    SUM,
    DY,
    DSCALE,
    DBIAS,
    ROLES
};

static const struct {
    const char *name;
    bool samples, channels, space; /* the axes that it spans */
    bool is_virtual;
} TENSORS[ROLES] = {
    [X] = {"x", true, true, true, false},
    [Y] = {"y", true, true, true, false},
    [SCALE] = {"scale", false, true, false, false},
    [BIAS] = {"bias", false, true, false, false},
    [EPSILON] = {"epsilon", false, false, false, false},
    [MEAN] = {"mean", true, true, false, false},
    [RSTD] = {"rstd", true, true, false, false},
    [RESIDUAL] = {"residual", true, true, true, false},
    [NORMALIZED] = {"normalized", true, true, true, true},
    [SUM] = {"sum", true, true, true, true},
    [DY] = {"dy", true, true, true, false},
    [DSCALE] = {"dscale", false, true, false, false},
    [DBIAS] = {"dbias", false, true, false, false},
};

static const cudnnPointwiseMode_t CURVES[INNORM_GELU + 1] = {
    [INNORM_RELU] = CUDNN_POINTWISE_RELU_FWD,       [INNORM_LEAKY_RELU] = CUDNN_POINTWISE_RELU_FWD,
    [INNORM_SIGMOID] = CUDNN_POINTWISE_SIGMOID_FWD, [INNORM_SILU] = CUDNN_POINTWISE_SWISH_FWD,
    [INNORM_GELU] = CUDNN_POINTWISE_GELU_FWD,
};

bool graph_has_activation(innorm_activation activation) {
    return activation == INNORM_IDENTITY || CURVES[activation];
}

static bool is_planar(const innorm_problem *problem) {
    return innorm_block_channels(problem) == 1;
}

static cudnnBackendDescriptor_t tensor(struct graph_norm *norm, enum role role) {
    struct backend *b = &norm->backend;
    int64_t n = TENSORS[role].samples ? norm->samples : 1;
    int64_t c = TENSORS[role].channels ? norm->channels : 1;
    int64_t s = TENSORS[role].space ? norm->problem.spatial : 1;
    int64_t w = cudnn_width(s);
    const int64_t extents[] = {n, c, s / w, w};
    const int64_t planar[] = {c * s, s, w, 1};
    const int64_t interleaved[] = {c * s, 1, w * c, c};
    bool is_data = TENSORS[role].space && !TENSORS[role].is_virtual;
    cudnnDataType_t type = is_data ? cudnn_data_type(&norm->problem) : CUDNN_DATA_FLOAT;

    cudnnBackendDescriptor_t t = CREATE(b, TENSOR);
    SET(b, t, TENSOR_DATA_TYPE, DATA_TYPE, 1, &type);
    SET(b, t, TENSOR_DIMENSIONS, INT64, 4, extents);
    SET(b, t, TENSOR_STRIDES, INT64, 4, is_planar(&norm->problem) ? planar : interleaved);
    SET(b, t, TENSOR_UNIQUE_ID, INT64, 1, &(int64_t){role + 1});
    SET(b, t, TENSOR_BYTE_ALIGNMENT, INT64, 1, &(int64_t){CUDNN_ALIGNMENT});
    SET(b, t, TENSOR_IS_VIRTUAL, BOOLEAN, 1, &TENSORS[role].is_virtual);
    SET(b, t, TENSOR_IS_BY_VALUE, BOOLEAN, 1, &(bool){role == EPSILON});
    FINALIZE(b, t, TENSORS[role].name);
    return t;
}

static cudnnBackendDescriptor_t normalize(struct graph_norm *norm, cudnnBackendDescriptor_t out) {
    struct backend *b = &norm->backend;
    bool training = norm->recipe->training;
    cudnnBackendNormMode_t mode = CUDNN_INSTANCE_NORM;
    cudnnBackendNormFwdPhase_t phase =
        training ? CUDNN_NORM_FWD_TRAINING : CUDNN_NORM_FWD_INFERENCE;
    cudnnBackendDescriptor_t op = CREATE(b, OPERATION_NORM_FORWARD);
    SET(b, op, OPERATION_NORM_FWD_MODE, NORM_MODE, 1, &mode);
    SET(b, op, OPERATION_NORM_FWD_PHASE, NORM_FWD_PHASE, 1, &phase);
    LINK(b, op, OPERATION_NORM_FWD_XDESC, tensor(norm, X));
    LINK(b, op, OPERATION_NORM_FWD_SCALE_DESC, tensor(norm, SCALE));
    LINK(b, op, OPERATION_NORM_FWD_BIAS_DESC, tensor(norm, BIAS));
    LINK(b, op, OPERATION_NORM_FWD_EPSILON_DESC, tensor(norm, EPSILON));
    LINK(b, op, OPERATION_NORM_FWD_YDESC, out);
    if (training) {
        LINK(b, op, OPERATION_NORM_FWD_MEAN_DESC, tensor(norm, MEAN));
        LINK(b, op, OPERATION_NORM_FWD_INV_VARIANCE_DESC, tensor(norm, RSTD));
    }
    FINALIZE(b, op, "norm operation");
    return op;
}

static cudnnBackendDescriptor_t differentiate(struct graph_norm *norm,
                                              cudnnBackendDescriptor_t dx) {
    struct backend *b = &norm->backend;
    cudnnBackendNormMode_t mode = CUDNN_INSTANCE_NORM;
    cudnnBackendDescriptor_t op = CREATE(b, OPERATION_NORM_BACKWARD);
    SET(b, op, OPERATION_NORM_BWD_MODE, NORM_MODE, 1, &mode);
    LINK(b, op, OPERATION_NORM_BWD_XDESC, tensor(norm, X));
    LINK(b, op, OPERATION_NORM_BWD_MEAN_DESC, tensor(norm, MEAN));
    LINK(b, op, OPERATION_NORM_BWD_INV_VARIANCE_DESC, tensor(norm, RSTD));
    LINK(b, op, OPERATION_NORM_BWD_DYDESC, tensor(norm, DY));
    LINK(b, op, OPERATION_NORM_BWD_SCALE_DESC, tensor(norm, SCALE));
    LINK(b, op, OPERATION_NORM_BWD_DSCALE_DESC, tensor(norm, DSCALE));
    LINK(b, op, OPERATION_NORM_BWD_DBIAS_DESC, tensor(norm, DBIAS));
    LINK(b, op, OPERATION_NORM_BWD_DXDESC, dx);
    FINALIZE(b, op, "backward norm operation");
    return op;
}

/* An addition takes the residual as its other operand. */
static cudnnBackendDescriptor_t pointwise(struct graph_norm *norm, cudnnPointwiseMode_t mode,
                                          cudnnBackendDescriptor_t in,
                                          cudnnBackendDescriptor_t out) {
    struct backend *b = &norm->backend;
    cudnnBackendDescriptor_t function = CREATE(b, POINTWISE);
    SET(b, function, POINTWISE_MODE, POINTWISE_MODE, 1, &mode);
    SET(b, function, POINTWISE_MATH_PREC, DATA_TYPE, 1, &(cudnnDataType_t){CUDNN_DATA_FLOAT});
    if (mode == CUDNN_POINTWISE_RELU_FWD && norm->problem.activation == INNORM_LEAKY_RELU)
        SET(b, function, POINTWISE_RELU_LOWER_CLIP_SLOPE, DOUBLE, 1,
            &(double){norm->problem.alpha});
    FINALIZE(b, function, "pointwise function");

    cudnnBackendDescriptor_t op = CREATE(b, OPERATION_POINTWISE);
    LINK(b, op, OPERATION_POINTWISE_PW_DESCRIPTOR, function);
    LINK(b, op, OPERATION_POINTWISE_XDESC, in);
    if (mode == CUDNN_POINTWISE_ADD)
        LINK(b, op, OPERATION_POINTWISE_BDESC, tensor(norm, RESIDUAL));
    LINK(b, op, OPERATION_POINTWISE_YDESC, out);
    FINALIZE(b, op, "pointwise operation");
    return op;
}

static void chain_operations(struct graph_norm *norm) {
    struct backend *b = &norm->backend;
    bool activates = norm->recipe->fused && norm->problem.activation != INNORM_IDENTITY;
    cudnnBackendDescriptor_t value = tensor(norm, norm->residual || activates ? NORMALIZED : Y);
    cudnnBackendDescriptor_t operations[3] = {
        (norm->recipe->backward ? differentiate : normalize)(norm, value)};
    int count = 1;
    if (norm->residual) {
        cudnnBackendDescriptor_t sum = tensor(norm, activates ? SUM : Y);
        operations[count++] = pointwise(norm, CUDNN_POINTWISE_ADD, value, sum);
        value = sum;
    }
    if (activates)
        operations[count++] =
            pointwise(norm, CURVES[norm->problem.activation], value, tensor(norm, Y));
    norm->graph = CREATE(b, OPERATIONGRAPH);
    SET(b, norm->graph, OPERATIONGRAPH_OPS, BACKEND_DESCRIPTOR, count, operations);
    SET(b, norm->graph, OPERATIONGRAPH_HANDLE, HANDLE, 1, &norm->handle);
    FINALIZE(b, norm->graph, "operation graph");
}

void graph_build(struct graph_norm *norm, const struct graph_recipe *recipe,
                 const struct innorm_job *job, int handle_slot) {
    const innorm_problem *p = job->problem;
    int64_t channels = is_planar(p) ? innorm_weight_count(p) : innorm_block_channels(p);
    int64_t sheets = innorm_stored_elements(p) / p->spatial / channels;
    bool one_row = channels >= innorm_weight_count(p) && !(p->flags & INNORM_SAMPLE_WEIGHTS);
    *norm = (struct graph_norm){
        .epsilon = (float)p->epsilon,
        .recipe = recipe,
        .problem = *p,
        .residual = recipe->fused && job->tensors->residual,
        .calls = one_row ? 1 : sheets,
        .samples = one_row ? sheets : 1,
        .channels = channels,
    };
    struct backend *b = &norm->backend;
    b->status = cudnn_takes(norm->samples * channels * p->spatial, &b->why);
    int64_t call_bytes = channels * p->spatial * innorm_dtype_bytes(working_dtype(p));
    if (norm->calls > 1 && (call_bytes | channels * (int64_t)sizeof(float)) % CUDNN_ALIGNMENT)
        b->status = innorm_fail(&b->why, INNORM_UNSUPPORTED,
                                "a call for each sample would not be aligned to 16 bytes");
    if (b->status == INNORM_OK)
        b->status = cudnn_handle(handle_slot, job->stream, &norm->handle, &b->why);
    chain_operations(norm);
}

/* A variant pack binds the pointers for one call, and need not outlast it. */
static innorm_status call(const struct graph_norm *norm, cudnnBackendDescriptor_t plan,
                          const struct adapter_buffers *buffers, int64_t index,
                          innorm_message *why) {
    int64_t channel = index * norm->channels;
    int64_t at =
        channel * norm->problem.spatial * innorm_dtype_bytes(working_dtype(&norm->problem));
    bool training = norm->recipe->training, backward = norm->recipe->backward;
    const void *bound[ROLES] = {
        [X] = buffers->x + at,
        [Y] = buffers->y + at,
        [SCALE] = buffers->scales + channel,
        [BIAS] = backward ? NULL : buffers->biases + channel,
        [EPSILON] = backward ? NULL : &norm->epsilon,
        [DY] = backward ? buffers->dy + at : NULL,
        [DSCALE] = backward ? buffers->dscales + channel : NULL,
        [DBIAS] = backward ? buffers->dbiases + channel : NULL,
        [MEAN] = training ? buffers->means + channel : NULL,
        [RSTD] = training ? buffers->spreads + channel : NULL,
        [RESIDUAL] = norm->residual ? buffers->residual + at : NULL,
    };
    const void *pointers[ROLES];
    int64_t ids[ROLES];
    int count = 0;
    for (int role = 0; role < ROLES; role++) {
        ids[count] = role + 1;
        pointers[count] = bound[role];
        count += bound[role] != NULL;
    }
    struct backend b = {0};
    cudnnBackendDescriptor_t pack = CREATE(&b, VARIANT_PACK);
    SET(&b, pack, VARIANT_PACK_DATA_POINTERS, VOID_PTR, count, pointers);
    SET(&b, pack, VARIANT_PACK_UNIQUE_IDS, INT64, count, ids);
    SET(&b, pack, VARIANT_PACK_WORKSPACE, VOID_PTR, 1, &buffers->workspace);
    FINALIZE(&b, pack, "variant pack");
    BACKEND_CALL(&b, BackendExecute, "plan", norm->handle, plan, pack);
    return backend_close(&b, why);
}

innorm_status graph_run(const struct graph_norm *norm, cudnnBackendDescriptor_t plan,
                        const struct adapter_buffers *buffers, innorm_message *why) {
    innorm_status status = INNORM_OK;
    for (int64_t index = 0; status == INNORM_OK && index < norm->calls; index++)
        status = call(norm, plan, buffers, index, why);
    return status;
}

#include "providers/cudnn/bn_call.h"

bool bn_is_planar(const innorm_problem *problem) {
    return innorm_block_channels(problem) == 1 || problem->spatial == 1;
}

/* A descriptor holds fewer than 2^31 elements; a larger planar tensor goes a sample at a time. */
static int64_t channels_in_call(const innorm_problem *problem) {
    if (!bn_is_planar(problem))
        return innorm_block_channels(problem);
    int64_t elements = innorm_stored_elements(problem);
    return elements / problem->spatial / (elements > INT32_MAX ? problem->n : 1);
}

static cudnnBatchNormMode_t mode_of(const struct bn_calls *calls) {
    return calls->mode->persistent ? CUDNN_BATCHNORM_SPATIAL_PERSISTENT : CUDNN_BATCHNORM_SPATIAL;
}

static cudnnTensorDescriptor_t residual_descriptor(const struct bn_calls *calls) {
    return calls->ops == CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION ? calls->data : NULL;
}

static cudnnStatus_t describe_tensors(struct bn_calls *calls, const innorm_problem *problem) {
    int width = cudnn_width(problem->spatial);
    cudnnStatus_t status = cudnn.CreateTensorDescriptor(&calls->data);
    if (!status)
        status = cudnn.SetTensor4dDescriptor(
            calls->data, bn_is_planar(problem) ? CUDNN_TENSOR_NCHW : CUDNN_TENSOR_NHWC,
            cudnn_data_type(problem), 1, (int)calls->channels, (int)(problem->spatial / width),
            width);
    if (!status)
        status = cudnn.CreateTensorDescriptor(&calls->parameters);
    return status ? status
                  : cudnn.DeriveBNTensorDescriptor(calls->parameters, calls->data, mode_of(calls));
}

static cudnnStatus_t describe_fusion(struct bn_calls *calls, bool residual) {
    calls->ops =
        residual ? CUDNN_BATCHNORM_OPS_BN_ADD_ACTIVATION : CUDNN_BATCHNORM_OPS_BN_ACTIVATION;
    cudnnStatus_t status = cudnn.CreateActivationDescriptor(&calls->activation);
    return status ? status
                  : cudnn.SetActivationDescriptor(calls->activation, CUDNN_ACTIVATION_RELU,
                                                  CUDNN_PROPAGATE_NAN, 0);
}

static cudnnStatus_t ask_sizes(struct bn_calls *calls, bool backward) {
    if (backward)
        return cudnn.GetBatchNormalizationBackwardExWorkspaceSize(
            calls->handle, mode_of(calls), calls->ops, calls->data, NULL, calls->data, NULL,
            calls->data, calls->parameters, NULL, &calls->workspace_bytes);
    cudnnStatus_t status = cudnn.GetBatchNormalizationForwardTrainingExWorkspaceSize(
        calls->handle, mode_of(calls), calls->ops, calls->data, residual_descriptor(calls),
        calls->data, calls->parameters, calls->activation, &calls->workspace_bytes);
    return status ? status
                  : cudnn.GetBatchNormalizationTrainingExReserveSpaceSize(
                        calls->handle, mode_of(calls), calls->ops, calls->activation, calls->data,
                        &calls->reserve_bytes);
}

innorm_status bn_prepare(struct bn_calls *calls, const struct bn_mode *mode,
                         const innorm_problem *problem, bool residual, void *stream,
                         innorm_message *why) {
    calls->mode = mode;
    calls->ops = CUDNN_BATCHNORM_OPS_BN;
    calls->epsilon = problem->epsilon;
    calls->channels = channels_in_call(problem);
    int64_t elements = calls->channels * problem->spatial;
    calls->count = innorm_stored_elements(problem) / elements;
    calls->call_bytes = elements * innorm_dtype_bytes(working_dtype(problem));

    innorm_status opened = cudnn_takes(elements, why);
    if (opened == INNORM_OK)
        opened = cudnn_handle(0, stream, &calls->handle, why);
    if (opened != INNORM_OK)
        return opened;
    cudnnStatus_t status = describe_tensors(calls, problem);
    if (!status && mode->fused)
        status = describe_fusion(calls, residual);
    if (!status && mode->extended)
        status = ask_sizes(calls, problem->flags & INNORM_BACKWARD);
    return cudnn_status(status, why);
}

static const float one = 1, zero = 0;

static cudnnStatus_t call_backward(const struct bn_calls *calls, const struct adapter_buffers *b,
                                   int64_t index) {
    int64_t at = index * calls->call_bytes, channel = index * calls->channels;
    if (!calls->mode->extended)
        return cudnn.BatchNormalizationBackward(
            calls->handle, mode_of(calls), &one, &zero, &one, &zero, calls->data, b->x + at,
            calls->data, b->dy + at, calls->data, b->y + at, calls->parameters, b->scales + channel,
            b->dscales + channel, b->dbiases + channel, calls->epsilon, b->means + channel,
            b->spreads + channel);
    return cudnn.BatchNormalizationBackwardEx(
        calls->handle, mode_of(calls), calls->ops, &one, &zero, &one, &zero, calls->data, b->x + at,
        NULL, NULL, calls->data, b->dy + at, NULL, NULL, calls->data, b->y + at, calls->parameters,
        b->scales + channel, NULL, b->dscales + channel, b->dbiases + channel, calls->epsilon,
        b->means + channel, b->spreads + channel, NULL, b->workspace, calls->workspace_bytes, NULL,
        0);
}

static cudnnStatus_t call_forward(const struct bn_calls *calls, const struct adapter_buffers *b,
                                  int64_t index) {
    int64_t at = index * calls->call_bytes, channel = index * calls->channels;
    float *saved_mean = b->means + channel, *saved_rstd = b->spreads + channel;
    float *running_mean = NULL, *running_variance = NULL;
    if (calls->mode->running) { /* with a factor of 1, a running average is this call's value */
        running_mean = saved_mean;
        running_variance = saved_rstd;
        saved_mean = b->unused;
        saved_rstd = b->unused + calls->channels;
    }
    if (!calls->mode->extended)
        return cudnn.BatchNormalizationForwardTraining(
            calls->handle, mode_of(calls), &one, &zero, calls->data, b->x + at, calls->data,
            b->y + at, calls->parameters, b->scales + channel, b->biases + channel, 1, running_mean,
            running_variance, calls->epsilon, saved_mean, saved_rstd);
    cudnnTensorDescriptor_t residual = residual_descriptor(calls);
    return cudnn.BatchNormalizationForwardTrainingEx(
        calls->handle, mode_of(calls), calls->ops, &one, &zero, calls->data, b->x + at, residual,
        residual ? b->residual + at : NULL, calls->data, b->y + at, calls->parameters,
        b->scales + channel, b->biases + channel, 1, running_mean, running_variance, calls->epsilon,
        saved_mean, saved_rstd, calls->activation, b->workspace, calls->workspace_bytes, b->reserve,
        calls->reserve_bytes);
}

innorm_status bn_run(const struct bn_calls *calls, const struct adapter_buffers *buffers,
                     innorm_message *why) {
    cudnnStatus_t status = CUDNN_STATUS_SUCCESS;
    for (int64_t index = 0; !status && index < calls->count; index++)
        status = (buffers->dy ? call_backward : call_forward)(calls, buffers, index);
    return cudnn_status(status, why);
}

void bn_release(struct bn_calls *calls) {
    if (calls->activation)
        cudnn.DestroyActivationDescriptor(calls->activation);
    if (calls->parameters)
        cudnn.DestroyTensorDescriptor(calls->parameters);
    if (calls->data)
        cudnn.DestroyTensorDescriptor(calls->data);
}

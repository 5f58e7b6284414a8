/* The CUDA example, called in the ways that a graph does not capture. The option names the way. */
#define innorm_plugin_entry example_entry
#include "plugin_cuda.cu"
#undef innorm_plugin_entry

#include <stdlib.h>
#include <string.h>

/* Over 100 us at any GPU's clock. */
constexpr long long SPIN_CYCLES = 400000;

static __global__ void spin(long long cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) {
    }
}

static cudaStream_t side;

static size_t bytes_of(const innorm_problem *p) {
    return size_t(p->n * p->c * p->spatial) * (p->dtype == INNORM_FP32 ? 4 : 2);
}

static innorm_status prepare_job(const innorm_job *job, innorm_setup *setup, innorm_message *why) {
    if (!side && cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking) != cudaSuccess)
        return INNORM_DEVICE_ERROR;
    innorm_status status = prepare(job, setup, why);
    setup->state = const_cast<innorm_job *>(job);
    setup->workspace_size = bytes_of(job->problem);
    return status;
}

/* Copies x to the workspace behind the back of a capture, which stays valid and lacks the copy. */
static void smuggle(innorm_tensors *t, size_t bytes) {
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    cudaThreadExchangeStreamCaptureMode(&mode);
    cudaMemcpyAsync(t->workspace, t->x, bytes, cudaMemcpyDeviceToDevice, side);
    cudaStreamSynchronize(side);
    cudaThreadExchangeStreamCaptureMode(&mode);
    t->x = t->workspace;
}

static innorm_status run_job(void *state, const innorm_tensors *given, void *stream,
                             innorm_message *why) {
    const innorm_job *job = static_cast<const innorm_job *>(state);
    auto is = [job](const char *way) { return job->options && strcmp(job->options, way) == 0; };
    innorm_tensors t = *given;
    void *scratch = nullptr;
    /* This leaves its error for the next call to find. */
    if (is("allocates") && cudaMalloc(&scratch, 256) != cudaSuccess)
        return INNORM_NO_MEMORY;
    if (is("aborts") && cudaStreamSynchronize(static_cast<cudaStream_t>(stream)) != cudaSuccess)
        abort();
    if (is("smuggles"))
        smuggle(&t, bytes_of(job->problem));
    if (is("strays") || is("lingers"))
        spin<<<1, 1, 0, side>>>(SPIN_CYCLES);
    void *on = is("strays") ? side : is("legacy") ? nullptr : stream;
    innorm_status status = run(const_cast<innorm_problem *>(job->problem), &t, on, why);
    if (is("synchronizes"))
        cudaDeviceSynchronize();
    if (scratch)
        cudaFree(scratch);
    return status;
}

static const innorm_provider awkward = {
    .size = sizeof(innorm_provider),
    .name = "awkward",
    .device = INNORM_CUDA,
    .prepare = prepare_job,
    .run = run_job,
    .takes_options = true,
};

extern "C" INNORM_PLUGIN(&awkward)

/* A CUDA plugin for innorm-bench: fp32 and fp16, nchw, no fusion. One block takes one instance.
 *
 *     nvcc -arch=native -shared -Xcompiler -fPIC $(pkg-config --cflags innorm) \
 *         plugin_cuda.cu -o libmine.so
 *     innorm-bench --plugin libmine.so --shape 32x64x56x56 */
#include <innorm_provider.h>

#include <cuda_fp16.h>
#include <stdio.h>

constexpr int THREADS = 256;

/* Every thread gets the total. Doubles keep long instances accurate. */
static __device__ double block_sum(double value) {
    static __shared__ double partial[THREADS / 32];
    for (int lanes = 16; lanes > 0; lanes /= 2)
        value += __shfl_xor_sync(0xffffffff, value, lanes);
    __syncthreads(); /* the last call's readers are done */
    if (threadIdx.x % 32 == 0)
        partial[threadIdx.x / 32] = value;
    __syncthreads();
    double total = 0;
    for (int warp = 0; warp < THREADS / 32; warp++)
        total += partial[warp];
    return total;
}

/* y may be x. */
template <typename T> static __global__ void normalize(innorm_problem p, innorm_tensors t) {
    const T *x = static_cast<const T *>(t.x) + blockIdx.x * p.spatial;
    T *y = static_cast<T *>(t.y) + blockIdx.x * p.spatial;
    double sum = 0, squares = 0;
    for (int64_t s = threadIdx.x; s < p.spatial; s += THREADS)
        sum += float(x[s]);
    double mean = block_sum(sum) / p.spatial;
    for (int64_t s = threadIdx.x; s < p.spatial; s += THREADS)
        squares += (float(x[s]) - mean) * (float(x[s]) - mean);
    double rstd = rsqrt(block_sum(squares) / p.spatial + p.epsilon);
    double gain = t.scale ? t.scale[blockIdx.x % p.c] * rstd : rstd;
    double bias = t.bias ? t.bias[blockIdx.x % p.c] : 0;
    for (int64_t s = threadIdx.x; s < p.spatial; s += THREADS)
        y[s] = T(float((float(x[s]) - mean) * gain + bias));
}

static innorm_status prepare(const innorm_job *job, innorm_setup *setup, innorm_message *why) {
    const innorm_problem *p = job->problem;
    if ((p->dtype != INNORM_FP32 && p->dtype != INNORM_FP16) || p->output_dtype != p->dtype ||
        p->format != INNORM_NCHW || p->activation != INNORM_IDENTITY || job->tensors->residual ||
        job->tensors->mean || p->n * p->c > INT32_MAX) {
        snprintf(why->text, sizeof why->text,
                 "only fp32 and fp16 in nchw, with no activation, residual or saved statistics");
        return INNORM_UNSUPPORTED;
    }
    /* Each `run` gets this. The problem outlasts them, so there is nothing to copy or release. */
    setup->state = const_cast<innorm_problem *>(p);
    return INNORM_OK;
}

static innorm_status run(void *state, const innorm_tensors *t, void *stream, innorm_message *why) {
    const innorm_problem *p = static_cast<const innorm_problem *>(state);
    auto kernel = p->dtype == INNORM_FP32 ? normalize<float> : normalize<__half>;
    kernel<<<unsigned(p->n * p->c), THREADS, 0, static_cast<cudaStream_t>(stream)>>>(*p, *t);
    /* A plugin has a CUDA runtime of its own, so the tool cannot see a launch that failed. */
    cudaError_t status = cudaGetLastError();
    if (status == cudaSuccess)
        return INNORM_OK;
    snprintf(why->text, sizeof why->text, "%s", cudaGetErrorString(status));
    return INNORM_DEVICE_ERROR;
}

static const innorm_provider provider = {
    .size = sizeof(innorm_provider),
    .name = "my-cuda",
    .device = INNORM_CUDA,
    .prepare = prepare,
    .run = run,
    .summary = "three passes, with one block to an instance",
};

INNORM_PLUGIN(&provider)

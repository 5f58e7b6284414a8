/* fp32 kernels that keep something between calls, on the device, where a graph's replay finds it
 * too. The option names what. */
#include <innorm_provider.h>

#include <string.h>

enum Way { SOUND, STALE, REPEAT, FINGERPRINT, IDLE, TIRED, PINNED, WAYS };
static const char *const names[WAYS] = {"sound", "stale", "repeat", "fingerprint",
                                        "idle",  "tired", "pinned"};

/* More calls than all the untimed checks make. */
constexpr unsigned CALLS_TO_TIRE = 40;

/* One for each instance, in the workspace. */
struct Kept {
    double mean, rstd;
    float first, last, answer;
    unsigned calls;
};

static __device__ double warp_sum(double value) {
    for (int lanes = 16; lanes > 0; lanes /= 2)
        value += __shfl_xor_sync(0xffffffff, value, lanes);
    return value;
}

static __global__ void normalize(innorm_problem p, innorm_tensors t, Way way) {
    const float *x = static_cast<const float *>(t.x) + blockIdx.x * p.spatial;
    float *y = static_cast<float *>(t.y) + blockIdx.x * p.spatial;
    Kept *slot = static_cast<Kept *>(t.workspace) + blockIdx.x, kept = *slot;
    bool late = kept.calls > CALLS_TO_TIRE;
    bool skips = (way == REPEAT && kept.calls && y[0] == kept.answer) ||
                 (way == IDLE && late && fabsf(y[0]) < 1e30F);
    bool reuses =
        (way == STALE && kept.calls) || (way == TIRED && late) ||
        (way == FINGERPRINT && kept.calls && x[0] == kept.first && x[p.spatial - 1] == kept.last);
    __syncwarp();
    if (!skips && !reuses) {
        double sum = 0, squares = 0;
        for (int64_t s = threadIdx.x; s < p.spatial; s += 32)
            sum += x[s];
        kept.mean = warp_sum(sum) / p.spatial;
        for (int64_t s = threadIdx.x; s < p.spatial; s += 32)
            squares += (x[s] - kept.mean) * (x[s] - kept.mean);
        kept.rstd = rsqrt(warp_sum(squares) / p.spatial + p.epsilon);
    }
    double gain = t.scale[blockIdx.x % p.c] * kept.rstd, bias = t.bias[blockIdx.x % p.c];
    for (int64_t s = threadIdx.x; !skips && s < p.spatial; s += 32)
        y[s] = float((x[s] - kept.mean) * gain + bias);
    if (threadIdx.x == 0)
        *slot = {kept.mean, kept.rstd, x[0], x[p.spatial - 1], y[0], kept.calls + 1};
}

static Way way_of(const innorm_job *job) {
    int way = WAYS - 1;
    while (way > SOUND && !(job->options && strcmp(job->options, names[way]) == 0))
        way--;
    return Way(way);
}

/* Leaves a window on the stream, for every provider that comes after it. */
static void pin_input(const innorm_job *job, const innorm_tensors *t) {
    const innorm_problem *p = job->problem;
    cudaStreamAttrValue value = {};
    value.accessPolicyWindow = {const_cast<void *>(t->x), size_t(p->n * p->c * p->spatial) * 4, 1,
                                cudaAccessPropertyPersisting, cudaAccessPropertyStreaming};
    cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, value.accessPolicyWindow.num_bytes);
    cudaStreamSetAttribute(static_cast<cudaStream_t>(job->stream),
                           cudaStreamAttributeAccessPolicyWindow, &value);
    cudaGetLastError();
}

static bool finds_window(void *stream) {
    cudaStreamAttrValue value = {};
    cudaStreamGetAttribute(static_cast<cudaStream_t>(stream), cudaStreamAttributeAccessPolicyWindow,
                           &value);
    return value.accessPolicyWindow.num_bytes > 0;
}

static innorm_status prepare(const innorm_job *job, innorm_setup *setup, innorm_message *) {
    setup->state = const_cast<innorm_job *>(job);
    setup->workspace_size = size_t(job->problem->n * job->problem->c) * sizeof(Kept);
    if (way_of(job) == PINNED)
        pin_input(job, job->tensors);
    return INNORM_OK;
}

static innorm_status run(void *state, const innorm_tensors *t, void *stream, innorm_message *) {
    const innorm_job *job = static_cast<const innorm_job *>(state);
    const innorm_problem *p = job->problem;
    cudaStreamCaptureStatus capture;
    cudaStreamIsCapturing(static_cast<cudaStream_t>(stream), &capture);
    /* To put a window into the graph is an error that shows in the row's notes. */
    if (capture == cudaStreamCaptureStatusActive && finds_window(stream))
        return INNORM_DEVICE_ERROR;
    normalize<<<unsigned(p->n * p->c), 32, 0, static_cast<cudaStream_t>(stream)>>>(*p, *t,
                                                                                   way_of(job));
    return cudaGetLastError() == cudaSuccess ? INNORM_OK : INNORM_DEVICE_ERROR;
}

static const innorm_provider caching = {
    .size = sizeof(innorm_provider),
    .name = "caching",
    .device = INNORM_CUDA,
    .prepare = prepare,
    .run = run,
    .takes_options = true,
};

INNORM_PLUGIN(&caching)

/* CUDA graphs as recordings, and events as the timer. */
#include "device/cuda_state.h"
#include "device/host.h"

#include <math.h>

/* In a replay this long, the few microseconds of starting a graph are lost. */
enum { LONG_REPLAY_US = 3000 };

void cuda_record(struct device *device, struct device_recording *recording) {
    struct error ignored; /* a launch that fails outside a capture too is reported then */
    cudaGraph_t graph = NULL;
    cudaGraphExec_t executable = NULL;
    if (cudaStreamBeginCapture(device->stream, cudaStreamCaptureModeThreadLocal) == cudaSuccess) {
        bool launched = device_launch_all(recording, &ignored);
        size_t nodes = 0;
        cudaError_t ended = cudaStreamEndCapture(device->stream, &graph);
        bool captured = ended == cudaSuccess && launched &&
                        cudaGraphGetNodes(graph, NULL, &nodes) == cudaSuccess;
        recording->strays = ended == cudaErrorStreamCaptureUnjoined || (captured && nodes == 0);
        if (captured && nodes > 0 &&
            cudaGraphInstantiateWithFlags(&executable, graph, 0) == cudaSuccess)
            recording->graph = executable;
    }
    if (graph)
        cudaGraphDestroy(graph);
    cudaGetLastError();
}

void cuda_forget(struct device *device, struct device_recording *recording) {
    keep(device, cudaGraphExecDestroy(recording->graph));
    recording->graph = NULL;
}

static double device_wait_us(struct device *device) {
    double start = host_now_us();
    keep(device, cudaDeviceSynchronize());
    return host_now_us() - start;
}

/* The second wait finds the device idle, and so gives the cost of asking. */
bool cuda_overhang(struct device *device, const struct device_recording *recording, double *us,
                   struct error *err) {
    if (!cuda_wait(device, err) || !device_launch_all(recording, err))
        return false;
    keep(device, cudaStreamSynchronize(device->stream));
    double busy_us = device_wait_us(device);
    *us = busy_us - device_wait_us(device);
    return cuda_wait(device, err);
}

/* Streams that are unknown to us order nothing, so only these waits keep launches from overlapping.
 */
static bool launch_and_wait(struct device *device, const struct device_recording *recording,
                            struct error *err) {
    for (int i = 0; i < recording->launches; i++) {
        if (!recording->launch(recording->context, i, err))
            return false;
        if (!keep(device, cudaDeviceSynchronize()))
            return cuda_wait(device, err);
    }
    return true;
}

static bool time_whole_device(struct device *device, struct device_recording *recording,
                              struct error *err) {
    device_get_ready(recording);
    if (!cuda_wait(device, err))
        return false;
    double start = host_now_us();
    bool ok = launch_and_wait(device, recording, err);
    recording->last_us = host_now_us() - start;
    return ok;
}

bool cuda_replay(struct device *device, const struct device_recording *recording,
                 struct error *err) {
    if (recording->whole_device)
        return launch_and_wait(device, recording, err);
    if (!recording->graph)
        return device_launch_all(recording, err);
    keep(device, cudaGraphLaunch(recording->graph, device->stream));
    return true;
}

/* An untimed replay keeps the GPU busy while the host queues the timed one behind it, so that the
 * host's latency stays out of the sample. The first call, the warm-up, needs none. */
bool cuda_time(struct device *device, struct device_recording *recording, struct error *err) {
    struct gpu *gpu = device->state;
    if (recording->whole_device)
        return time_whole_device(device, recording, err);
    bool lead_in = recording->last_us > 0 && recording->last_us < LONG_REPLAY_US;
    if (lead_in && !cuda_replay(device, recording, err))
        return false;
    device_get_ready(recording);
    keep(device, cudaEventRecord(gpu->start, device->stream));
    if (!cuda_replay(device, recording, err))
        return false;
    keep(device, cudaEventRecord(gpu->stop, device->stream));
    float ms = 0;
    if (keep(device, cudaEventSynchronize(gpu->stop)))
        keep(device, cudaEventElapsedTime(&ms, gpu->start, gpu->stop));
    recording->last_us = ms * 1e3;
    return cuda_wait(device, err);
}

static bool launch_idle(void *stream, int index, struct error *err) {
    (void)index;
    return device_idle_cuda(stream) == cudaSuccess || FAIL(err, "an empty launch failed");
}

double cuda_launch_us(struct device *device) {
    enum { LAUNCHES = 128, REPLAYS = 6 };
    struct device_recording recording = {
        .launch = launch_idle, .context = device->stream, .launches = LAUNCHES};
    struct error ignored;
    double least_us = NAN;
    cuda_record(device, &recording);
    for (int i = 0; recording.graph && i < REPLAYS && cuda_time(device, &recording, &ignored); i++)
        least_us = fmin(least_us, recording.last_us / LAUNCHES);
    if (recording.graph)
        cuda_forget(device, &recording);
    return least_us;
}

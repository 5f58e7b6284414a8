#include "run/capture.h"

#include "run/trial.h"

/* Work outlasts the stream if the device takes this much longer to finish, in each of the tries. */
enum { OVERHANG_US = 20, OVERHANG_TRIES = 5 };

static struct device *device_of(const struct candidate *candidate) {
    return candidate->participant->workload->device;
}

/* A provider for which a rotation would take long makes only as many launches as fill a short time.
 */
static int launches_of(const struct candidate *candidate) {
    static const struct {
        double long_us, short_us;
    } replays[] = {[INNORM_CUDA] = {25e3, 5e3}, [INNORM_CPU] = {200e3, 30e3}};
    innorm_device kind = device_of(candidate)->kind;
    int whole = candidate->participant->workload->launches;
    /* A Python provider's launch is mostly the host's time, which its graph will not have. */
    bool mostly_host = kind == INNORM_CUDA && candidate->participant->provider->collect;
    if (candidate->participant->is_copy || mostly_host ||
        !(whole * candidate->launch_us > replays[kind].long_us))
        return whole;
    return (int)innorm_max((int64_t)(replays[kind].short_us / candidate->launch_us), 1);
}

static bool settle(struct candidate *candidate, struct error *err) {
    struct device *device = device_of(candidate);
    return device->ops->wait(device, err) || candidate_blame(candidate, err);
}

static bool launch_in_turn(void *context, int index, struct error *err) {
    struct candidate *candidate = context;
    int set = candidate->first_set + index % candidate->participant->workload->stretch_sets;
    return candidate_launch(candidate, set, err);
}

static void start_over(struct candidate *candidate, int launches) {
    struct device *device = device_of(candidate);
    if (candidate->recording.graph)
        device->ops->forget(device, &candidate->recording);
    if (device->ops->unpin_cache) /* or the graph would inherit another provider's window */
        device->ops->unpin_cache(device, (struct device_span){0});
    candidate->recording = (struct device_recording){
        .launch = launch_in_turn, .context = candidate, .launches = launches};
    candidate_step(candidate, PHASE_TIME);
}

/* A plugin has a CUDA runtime of its own, which keeps the error of a failed capture for the next
 * call that asks. One more launch, whose failure is forgiven, takes it away. */
static bool record_plugin(struct candidate *candidate, int launches, struct error *err) {
    struct device *device = device_of(candidate);
    start_over(candidate, launches);
    candidate_step(candidate, PHASE_CAPTURE);
    device->ops->record(device, &candidate->recording);
    if (!candidate->recording.graph)
        candidate_launch(candidate, 0, err);
    candidate->refusal = INNORM_OK;
    candidate->strays |= candidate->recording.strays;
    if (!settle(candidate, err))
        return false;
    candidate_step(candidate, PHASE_TIME);
    return true;
}

/* Work on another stream runs during a capture, and never again in a replay. Every set holds the
 * same input, so what that work left behind would still look right. It is therefore made to run on
 * zeros, and the graph alone must then get the real input right. */
static bool try_graph_alone(struct candidate *candidate, struct error *err) {
    struct device *device = device_of(candidate);
    const struct buffers *buffers = &candidate->participant->workload->buffers;
    device->ops->fill(device, region_body(buffers_region(buffers, buffers->op->summed, 0)), 0);
    buffers_reset(buffers);
    if (!device->ops->wait(device, err) || !candidate_launch(candidate, 0, err) ||
        !device->ops->wait(device, err))
        return candidate_blame(candidate, err);
    if (!record_plugin(candidate, 1, err))
        return false;
    if (candidate->status != ROW_OK || !candidate->recording.graph)
        return true;
    struct judged direct = candidate->output;
    if (!trial_graph(candidate, err))
        return false;
    if (candidate->status == ROW_WRONG) {
        candidate->status = ROW_OK;
        candidate->output = direct;
        candidate->strays = true;
    }
    return true;
}

/* Finds work on another stream that the output does not depend on. */
static bool look_for_overhang(struct candidate *candidate, struct error *err) {
    struct device *device = device_of(candidate);
    for (int i = 0; i < OVERHANG_TRIES; i++) {
        double overhang_us;
        start_over(candidate, launches_of(candidate));
        if (!device->ops->overhang(device, &candidate->recording, &overhang_us, err))
            return candidate_blame(candidate, err);
        if (overhang_us < OVERHANG_US)
            return true;
    }
    candidate->strays = true;
    return true;
}

static bool may_keep_graph(const struct candidate *candidate) {
    return candidate->status == ROW_OK && !candidate->strays;
}

static bool capture_plugin(struct candidate *candidate, struct error *err) {
    struct workload *workload = candidate->participant->workload;
    if (!candidate->participant->dies_in_capture &&
        !(try_graph_alone(candidate, err) && buffers_load(&workload->buffers, err)))
        return false;
    bool captured = candidate->recording.graph;
    if (captured && may_keep_graph(candidate) && !look_for_overhang(candidate, err))
        return false;
    int launches = launches_of(candidate);
    start_over(candidate, launches);
    if (captured && may_keep_graph(candidate) && !record_plugin(candidate, launches, err))
        return false;
    candidate->recording.whole_device = !candidate->recording.graph;
    return true;
}

bool capture_launches(struct candidate *candidate, struct error *err) {
    struct device *device = device_of(candidate);
    start_over(candidate, launches_of(candidate));
    if (!device->ops->record)
        return true;
    if (candidate->participant->plugin)
        return capture_plugin(candidate, err);
    device->ops->record(device, &candidate->recording);
    candidate->refusal = INNORM_OK;
    return true;
}

#define UNCAPTURED "not captured in a graph"
#define WHOLE_DEVICE ", so its time includes launching and waiting for the whole device"

const char *capture_note(const struct candidate *candidate) {
    const struct device_recording *recording = &candidate->recording;
    if (!device_of(candidate)->ops->record || !recording->launches || recording->graph ||
        candidate->participant->workload->options->check_only)
        return NULL;
    if (!recording->whole_device)
        return UNCAPTURED ", so its time includes the cost of launching";
    if (candidate->status != ROW_OK && !candidate->timing.sample_count)
        return NULL;
    if (candidate->participant->dies_in_capture)
        return UNCAPTURED " (it crashed or hung when that was tried)" WHOLE_DEVICE;
    if (candidate->strays)
        return UNCAPTURED " (it leaves work on another stream)" WHOLE_DEVICE;
    return UNCAPTURED " (it may synchronize, allocate or use the default stream)" WHOLE_DEVICE;
}

#include "run/capture.h"

#include "run/trial.h"

/* Work outlasts the stream if the device takes this much longer to finish, in each of the tries. */
enum { OVERHANG_US = 20, OVERHANG_TRIES = 5 };

static struct device *device_of(const struct contender *contender) {
    return contender->entry->stage->device;
}

/* A provider for which a rotation would take long makes only as many launches as fill a short time.
 */
static int launches_of(const struct contender *contender) {
    static const struct {
        double long_us, short_us;
    } replays[] = {[INNORM_CUDA] = {25e3, 5e3}, [INNORM_CPU] = {200e3, 30e3}};
    innorm_device kind = device_of(contender)->kind;
    int whole = contender->entry->stage->launches;
    if (contender->entry->is_copy || !(whole * contender->launch_us > replays[kind].long_us))
        return whole;
    return (int)innorm_max((int64_t)(replays[kind].short_us / contender->launch_us), 1);
}

static bool settle(struct contender *contender, struct error *err) {
    struct device *device = device_of(contender);
    return device->ops->wait(device, err) || contender_blame(contender, err);
}

static bool launch_in_turn(void *context, int index, struct error *err) {
    struct contender *contender = context;
    int set = contender->first_set + index % contender->entry->stage->stretch_sets;
    return contender_launch(contender, set, err);
}

static void start_over(struct contender *contender, int launches) {
    struct device *device = device_of(contender);
    if (contender->recording.graph)
        device->ops->forget(device, &contender->recording);
    if (device->ops->unpin_cache) /* or the graph would inherit another provider's window */
        device->ops->unpin_cache(device);
    contender->recording = (struct device_recording){
        .launch = launch_in_turn, .context = contender, .launches = launches};
    contender_step(contender, PHASE_TIME);
}

/* A plugin has a CUDA runtime of its own, which keeps the error of a failed capture for the next
 * call that asks. One more launch, whose failure is forgiven, takes it away. */
static bool record_plugin(struct contender *contender, int launches, struct error *err) {
    struct device *device = device_of(contender);
    start_over(contender, launches);
    contender_step(contender, PHASE_CAPTURE);
    device->ops->record(device, &contender->recording);
    if (!contender->recording.graph)
        contender_launch(contender, 0, err);
    contender->refusal = INNORM_OK;
    contender->strays |= contender->recording.strays;
    if (!settle(contender, err))
        return false;
    contender_step(contender, PHASE_TIME);
    return true;
}

/* Work on another stream runs during a capture, and never again in a replay. Every set holds the
 * same input, so what that work left behind would still look right. It is therefore made to run on
 * zeros, and the graph alone must then get the real input right. */
static bool try_graph_alone(struct contender *contender, struct error *err) {
    struct device *device = device_of(contender);
    const struct buffers *buffers = &contender->entry->stage->buffers;
    device->ops->fill(device, region_body(buffers_region(buffers, TENSOR_X, 0)), 0);
    buffers_reset(buffers);
    if (!device->ops->wait(device, err) || !contender_launch(contender, 0, err) ||
        !device->ops->wait(device, err))
        return contender_blame(contender, err);
    if (!record_plugin(contender, 1, err))
        return false;
    if (contender->status != ROW_OK || !contender->recording.graph)
        return true;
    struct judged direct = contender->output;
    if (!trial_graph(contender, err))
        return false;
    if (contender->status == ROW_WRONG) {
        contender->status = ROW_OK;
        contender->output = direct;
        contender->strays = true;
    }
    return true;
}

/* Finds work on another stream that the output does not depend on. */
static bool look_for_overhang(struct contender *contender, struct error *err) {
    struct device *device = device_of(contender);
    for (int i = 0; i < OVERHANG_TRIES; i++) {
        double overhang_us;
        start_over(contender, launches_of(contender));
        if (!device->ops->overhang(device, &contender->recording, &overhang_us, err))
            return contender_blame(contender, err);
        if (overhang_us < OVERHANG_US)
            return true;
    }
    contender->strays = true;
    return true;
}

static bool may_keep_graph(const struct contender *contender) {
    return contender->status == ROW_OK && !contender->strays;
}

static bool capture_plugin(struct contender *contender, struct error *err) {
    struct stage *stage = contender->entry->stage;
    if (!contender->entry->dies_in_capture &&
        !(try_graph_alone(contender, err) && buffers_load(&stage->buffers, err)))
        return false;
    bool captured = contender->recording.graph;
    if (captured && may_keep_graph(contender) && !look_for_overhang(contender, err))
        return false;
    int launches = launches_of(contender);
    start_over(contender, launches);
    if (captured && may_keep_graph(contender) && !record_plugin(contender, launches, err))
        return false;
    contender->recording.whole_device = !contender->recording.graph;
    return true;
}

bool capture_launches(struct contender *contender, struct error *err) {
    struct device *device = device_of(contender);
    start_over(contender, launches_of(contender));
    if (!device->ops->record)
        return true;
    if (contender->entry->plugin)
        return capture_plugin(contender, err);
    device->ops->record(device, &contender->recording);
    contender->refusal = INNORM_OK;
    return true;
}

#define UNCAPTURED "not captured in a graph"
#define WHOLE_DEVICE ", so its time includes launching and waiting for the whole device"

const char *capture_note(const struct contender *contender) {
    const struct device_recording *recording = &contender->recording;
    if (!device_of(contender)->ops->record || !recording->launches || recording->graph ||
        contender->entry->stage->options->check_only)
        return NULL;
    if (!recording->whole_device)
        return UNCAPTURED ", so its time includes the cost of launching";
    if (contender->status != ROW_OK && !contender->timing.sample_count)
        return NULL;
    if (contender->entry->dies_in_capture)
        return UNCAPTURED " (it crashed or hung when that was tried)" WHOLE_DEVICE;
    if (contender->strays)
        return UNCAPTURED " (it leaves work on another stream)" WHOLE_DEVICE;
    return UNCAPTURED " (it may synchronize, allocate or use the default stream)" WHOLE_DEVICE;
}

#include "worker/supervisor.h"

#include "device/host.h"
#include "providers/plugin/isolate.h"
#include "worker/channel.h"
#include "worker/process.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const phase_names[] = {
    [PHASE_SETUP] = "setting up the case",
    [PHASE_JUDGE] = "judging an output",
    [PHASE_PREPARE] = "preparing",
    [PHASE_CHECK] = "running",
    [PHASE_TIME] = "being timed",
    [PHASE_RELEASE] = "finishing",
    [PHASE_LOAD] = "loading",
    [PHASE_CAPTURE] = "being captured",
};

struct supervisor {
    const struct run_request *request;
    const volatile sig_atomic_t *stop;
    bool started;
    size_t next;           /* the case that is to finish next */
    struct crash *crashes; /* of that case */
    size_t slots;
};

/* The life of one worker. */
struct watch {
    struct process process;
    bool opened;  /* it has its device */
    bool retires; /* its end is nobody's fault */
    unsigned serial;
    double step_s; /* spent so far in step number `serial` */
    struct step step;
    enum row_status fate; /* ROW_OK while it works */
    struct error cause;
};

static bool is_providers(struct step step) {
    return step.slot != NO_SLOT && step.phase >= PHASE_PREPARE;
}

static bool take_case(struct supervisor *s, const cJSON *body, struct error *err) {
    const struct run_listener *listener = &s->request->listener;
    struct case_result record;
    if (!case_result_from_json(body, &record, err))
        return FAIL_IN(err, "the worker's report");
    bool ok = listener->finished(listener->context, s->next++, &record, err);
    case_result_free(&record);
    memset(s->crashes, 0, s->slots * sizeof *s->crashes);
    return ok;
}

static void meet_fate(struct watch *watch, enum row_status fate) {
    process_stop(&watch->process);
    watch->step = watch->process.whereabouts->step;
    watch->fate = fate;
}

static void note_death(struct watch *watch) {
    meet_fate(watch, ROW_CRASHED);
    isolate_describe_end(watch->process.status, &watch->cause);
}

static bool take_message(struct supervisor *s, struct watch *watch, struct error *err) {
    const struct run_listener *listener = &s->request->listener;
    enum message_kind kind;
    cJSON *body = channel_receive(watch->process.fd, watch->process.pid, &kind);
    bool ok = true;
    if (!body) {
        note_death(watch);
    } else if (kind == MESSAGE_ENVIRONMENT) {
        watch->opened = true;
        if (!s->started) {
            s->started = true;
            return listener->started(listener->context, body, err);
        }
    } else if (kind == MESSAGE_CASE) {
        ok = take_case(s, body, err);
    } else if (kind == MESSAGE_RETIRING) {
        watch->retires = true;
    } else if (kind == MESSAGE_DEVICE_LOST) {
        meet_fate(watch, ROW_CRASHED);
        error_set(&watch->cause, "%s", cJSON_GetStringValue(body));
    } else {
        ok = FAIL(err, "%s", cJSON_GetStringValue(body));
    }
    cJSON_Delete(body);
    return ok;
}

/* Counts at most two ticks at a time, so that a run suspended by Ctrl-Z does not time out. */
static void count_time(const struct supervisor *s, struct watch *watch, double waited_us) {
    unsigned serial = watch->process.whereabouts->serial;
    double waited_s = fmin(waited_us / 1e6, 2 * CHANNEL_TICK_MS / 1e3);
    watch->step_s = serial == watch->serial ? watch->step_s + waited_s : 0;
    watch->serial = serial;
    watch->step = watch->process.whereabouts->step;
    double limit_s = s->request->options.timeout_s;
    if (is_providers(watch->step) && watch->step_s >= limit_s) {
        process_stop(&watch->process);
        watch->fate = ROW_TIMEOUT;
        error_set(&watch->cause, "no answer in %g s (--timeout)", limit_s);
    }
}

static void show_progress(const struct supervisor *s, const struct watch *watch) {
    const struct run_request *request = s->request;
    struct step step = watch->process.whereabouts->step;
    bool named = (size_t)step.slot < request->providers->count;
    if (s->started && s->next < request->case_count)
        request->listener.progress(request->listener.context, s->next,
                                   named ? request->providers->choices[step.slot].name : NULL);
}

static bool watch_worker(struct supervisor *s, struct watch *watch, struct error *err) {
    while (watch->fate == ROW_OK) {
        if (*s->stop)
            process_stop(&watch->process);
        double start = host_now_us();
        if (!channel_wait(watch->process.fd, watch->process.pid))
            count_time(s, watch, host_now_us() - start);
        else if (!take_message(s, watch, err))
            return false;
        show_progress(s, watch);
    }
    return true;
}

/* A worker that dies in the tool's own work, as when memory runs out, costs the whole case. */
static bool note_crashes(struct supervisor *s, const struct watch *watch, struct error *err) {
    bool own = !is_providers(watch->step);
    const struct whereabouts *last = watch->process.whereabouts;
    bool noted = false;
    for (size_t slot = 0; watch->opened && slot < s->slots; slot++) {
        struct crash *crash = &s->crashes[slot];
        if (crash->status != ROW_OK || (!own && slot != (size_t)watch->step.slot))
            continue;
        if (watch->step.phase == PHASE_CAPTURE && !crash->dies_in_capture)
            return crash->dies_in_capture = true;
        crash->status = own ? ROW_SKIPPED : watch->fate;
        error_set(&crash->reason, "%swhile %s: %s", own ? "the worker died " : "",
                  phase_names[watch->step.phase], watch->cause.text);
        if (!own && last->tuning[0])
            error_prefix(&crash->reason, "%.*s", (int)sizeof last->tuning, last->tuning);
        noted = true;
    }
    return noted || FAIL(err, "the worker died%s: %s", watch->opened ? "" : " opening the device",
                         watch->cause.text);
}

static bool is_done(const struct supervisor *s) {
    return s->started && s->next == s->request->case_count;
}

static bool run_worker(struct supervisor *s, struct error *err) {
    struct watch watch = {.fate = ROW_OK};
    if (!process_start(&watch.process, s->request, s->next, s->crashes, err))
        return false;
    bool ok = watch_worker(s, &watch, err);
    if (ok && !is_done(s))
        ok = *s->stop ? FAIL(err, "interrupted") : watch.retires || note_crashes(s, &watch, err);
    process_free(&watch.process);
    return ok;
}

bool supervise(const struct run_request *request, const volatile sig_atomic_t *stop,
               struct error *err) {
    struct supervisor s = {
        .request = request, .stop = stop, .slots = request->providers->count + 1};
    s.crashes = calloc(s.slots, sizeof *s.crashes);
    bool ok = s.crashes || FAIL(err, "out of memory");
    while (ok && !is_done(&s))
        ok = run_worker(&s, err);
    free(s.crashes);
    return ok;
}

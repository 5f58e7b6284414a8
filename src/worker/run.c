#include "worker/run.h"

#include "result/conditions.h"
#include "run/runner.h"
#include "worker/supervisor.h"

static volatile sig_atomic_t stop_requested;

static void request_stop(int number) {
    stop_requested = number;
}

struct in_process {
    const struct run_request *request;
    size_t index;
    const char *provider; /* of the current step */
};

static void show_step(void *context, struct step step, const char *tuning) {
    (void)tuning;
    struct in_process *run = context;
    const struct provider_list *list = run->request->providers;
    const struct run_listener *listener = &run->request->listener;
    run->provider = (size_t)step.slot < list->count ? list->choices[step.slot].name : NULL;
    if (step.phase == PHASE_SETUP || step.phase == PHASE_PREPARE)
        listener->progress(listener->context, run->index, run->provider);
}

static bool run_in_process(const struct run_request *request, struct error *err) {
    const struct run_listener *listener = &request->listener;
    struct in_process run = {.request = request};
    struct runner runner = {.request = request, .on_step = show_step, .context = &run};
    if (!runner_open(&runner, err))
        return false;
    cJSON *environment = runner_environment(&runner);
    bool ok = environment ? listener->started(listener->context, environment, err)
                          : FAIL(err, "out of memory");
    for (; ok && !stop_requested && run.index < request->case_count; run.index++) {
        struct case_result record;
        ok = runner_run_case(&runner, &request->cases[run.index], NULL, &record, err) &&
             listener->finished(listener->context, run.index, &record, err);
        case_result_free(&record);
    }
    if (runner.device_lost)
        error_prefix(err, "%s left the device unusable", run.provider ? run.provider : "the copy");
    runner_close(&runner);
    return ok;
}

static bool drop_environment(void *context, cJSON *environment, struct error *err) {
    (void)context;
    (void)err;
    cJSON_Delete(environment);
    return true;
}

static void drop_progress(void *context, size_t index, const char *provider) {
    (void)context;
    (void)index;
    (void)provider;
}

static bool drop_case(void *context, size_t index, struct case_result *record, struct error *err) {
    (void)context;
    (void)index;
    (void)record;
    (void)err;
    return true;
}

static struct run_request with_defaults(struct run_request request) {
    struct run_listener *listener = &request.listener;
    listener->started = listener->started ? listener->started : drop_environment;
    listener->progress = listener->progress ? listener->progress : drop_progress;
    listener->finished = listener->finished ? listener->finished : drop_case;
    if (request.options.profile)
        request.options.probing = PROBING_NONE;
    if (!(request.options.timeout_s > 0))
        request.options.timeout_s = RUN_DEFAULT_TIMEOUT_S;
    return request;
}

bool run_cases(const struct run_request *request, int *stop_signal, struct error *err) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    enum { SIGNAL_COUNT = sizeof signals / sizeof *signals };
    struct run_request full = with_defaults(*request);
    bool in_process = full.options.in_process;
    /* Without a worker only a second signal can end a provider that hangs. */
    struct sigaction action = {.sa_handler = request_stop,
                               .sa_flags = (int)(SA_RESTART | (in_process ? SA_RESETHAND : 0))};
    struct sigaction before[SIGNAL_COUNT];
    stop_requested = 0;
    for (int i = 0; i < SIGNAL_COUNT; i++) {
        sigaction(signals[i], NULL, &before[i]);
        if (before[i].sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
    }
    bool ok = in_process ? run_in_process(&full, err) : supervise(&full, &stop_requested, err);
    for (int i = 0; i < SIGNAL_COUNT; i++)
        sigaction(signals[i], &before[i], NULL);
    *stop_signal = stop_requested;
    return *stop_signal ? FAIL(err, "interrupted") : ok;
}

struct collector {
    struct result *result;
    const struct run_listener *listener;
};

static bool collect_environment(void *context, cJSON *environment, struct error *err) {
    (void)err;
    ((struct collector *)context)->result->environment = environment;
    return true;
}

static void pass_progress_on(void *context, size_t index, const char *provider) {
    const struct run_listener *listener = ((struct collector *)context)->listener;
    if (listener->progress)
        listener->progress(listener->context, index, provider);
}

static bool collect_case(void *context, size_t index, struct case_result *record,
                         struct error *err) {
    (void)index;
    struct result *result = ((struct collector *)context)->result;
    conditions_fold(result->environment, record->conditions);
    return result_add_case(result, record) || FAIL(err, "out of memory");
}

bool run_collect(const struct run_request *request, struct result *result, int *stop_signal,
                 struct error *err) {
    struct collector collector = {result, &request->listener};
    struct run_request collecting = *request;
    collecting.listener =
        (struct run_listener){&collector, collect_environment, pass_progress_on, collect_case};
    result->complete = run_cases(&collecting, stop_signal, err);
    return result->complete;
}

bool run_provider_available(const struct innorm_provider *provider, struct device_request device,
                            struct error *why) {
    const char *unavailable = provider_unavailable(provider);
    if (unavailable)
        return FAIL(why, "%s", unavailable);
    if (provider_runs_on(provider, INNORM_CPU))
        return true;
    struct device gpu;
    device.wanted = DEVICE_CUDA;
    if (!device_open(&gpu, device, 1, why))
        return false;
    gpu.ops->close(&gpu);
    return true;
}

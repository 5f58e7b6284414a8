#include "worker/process.h"

#include "providers/plugin/isolate.h"
#include "worker/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static void publish(void *context, struct step step, const char *tuning) {
    struct whereabouts *whereabouts = context;
    whereabouts->serial++;
    whereabouts->step = step;
    snprintf(whereabouts->tuning, sizeof whereabouts->tuning, "%s", tuning);
}

static bool serve_cases(struct runner *runner, int fd, size_t first, const struct crash *crashes,
                        struct error *err) {
    const struct run_request *request = runner->request;
    bool ok = channel_send(fd, MESSAGE_ENVIRONMENT, runner_environment(runner)) ||
              FAIL(err, "the worker cannot report the environment");
    for (size_t i = first; ok && i < request->case_count; i++) {
        struct case_result record;
        ok = runner_run_case(runner, &request->cases[i], i == first ? crashes : NULL, &record,
                             err) &&
             (channel_send(fd, MESSAGE_CASE, case_result_to_json(&record)) ||
              FAIL(err, "the worker cannot report a case"));
        case_result_free(&record);
        if (ok && runner->launches_slowed && i + 1 < request->case_count)
            return channel_send(fd, MESSAGE_RETIRING, cJSON_CreateNull()) ||
                   FAIL(err, "the worker cannot report");
    }
    return ok;
}

static _Noreturn void serve(struct runner *runner, int fd, size_t first,
                            const struct crash *crashes) {
    struct error err;
    bool ok = runner_open(runner, &err) && serve_cases(runner, fd, first, crashes, &err);
    if (ok)
        runner_close(runner);
    fflush(stdout);
    if (!ok)
        channel_send(fd, runner->device_lost ? MESSAGE_DEVICE_LOST : MESSAGE_ERROR,
                     cJSON_CreateString(err.text));
    _exit(ok ? EXIT_SUCCESS : EXIT_FAILURE);
}

bool process_start(struct process *process, const struct run_request *request, size_t first,
                   const struct crash *crashes, struct error *err) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(err, "cannot start a worker: %s", strerror(errno));
    *process = (struct process){.fd = ends[0]};
    void *shared = mmap(NULL, sizeof *process->whereabouts, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t supervisor = getpid();
    pid_t pid = -1;
    if (shared != MAP_FAILED) {
        process->whereabouts = shared;
        publish(shared, (struct step){NO_SLOT, PHASE_SETUP}, "");
        fflush(NULL);
        pid = fork();
    }
    if (pid == 0) {
        close(ends[0]);
        isolate_enter(supervisor);
        struct runner runner = {.request = request, .on_step = publish, .context = shared};
        serve(&runner, ends[1], first, crashes);
    }
    if (pid < 0) {
        error_set(err, "cannot start a worker: %s", strerror(errno));
        process_free(process);
    } else {
        process->pid = pid;
    }
    close(ends[1]);
    return pid > 0;
}

void process_stop(struct process *process) {
    if (!process->pid)
        return;
    kill(process->pid, SIGKILL);
    while (waitpid(process->pid, &process->status, 0) < 0 && errno == EINTR) {
    }
    process->pid = 0;
}

void process_free(struct process *process) {
    process_stop(process);
    close(process->fd);
    if (process->whereabouts)
        munmap(process->whereabouts, sizeof *process->whereabouts);
}

/* A worker in a child process. */
#ifndef WORKER_PROCESS_H
#define WORKER_PROCESS_H

#include "run/runner.h"

#include <stdatomic.h>
#include <sys/types.h>

/* Shared memory, not messages: waking the supervisor at each step would disturb a CPU's times. */
struct whereabouts {
    _Atomic struct step step;
    atomic_uint serial; /* goes up with each step */
    char tuning[160];   /* of that step; to be read only once the worker has stopped */
};

struct process {
    pid_t pid; /* 0 once it has ended */
    int fd;    /* gives the environment, then each case; see channel.h */
    struct whereabouts *whereabouts;
    int status; /* from waitpid */
};

/* Runs the request's cases from `first` on, that one without its `crashes`. */
bool process_start(struct process *process, const struct run_request *request, size_t first,
                   const struct crash *crashes, struct error *err);

/* Kills it, unless it has ended, and waits. What it has sent can still be read. */
void process_stop(struct process *process);

void process_free(struct process *process);

#endif

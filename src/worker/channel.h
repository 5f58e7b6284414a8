/* Messages from the worker to the supervisor, over a pipe. */
#ifndef WORKER_CHANNEL_H
#define WORKER_CHANNEL_H

#include <cjson/cJSON.h>
#include <stdbool.h>
#include <sys/types.h>

enum message_kind {
    MESSAGE_ENVIRONMENT,
    MESSAGE_CASE,
    MESSAGE_DEVICE_LOST, /* a string: the current step's provider made the device unusable */
    MESSAGE_RETIRING,    /* a fresh worker would time the next case better */
    MESSAGE_ERROR        /* a string: the run cannot go on */
};

/* Takes `body`, and fails if that is NULL. */
bool channel_send(int fd, enum message_kind kind, cJSON *body);

/* Waits a tick at most. True if there is something to read, or the `worker` has ended: a process
 * that it forked can hold the pipe open after that. */
enum { CHANNEL_TICK_MS = 100 };
bool channel_wait(int fd, pid_t worker);

/* The next message's body, which the caller deletes; NULL once the worker has gone. */
cJSON *channel_receive(int fd, pid_t worker, enum message_kind *kind);

#endif

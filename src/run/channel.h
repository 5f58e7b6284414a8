/* Messages from the worker to the supervisor, over a pipe. */
#ifndef RUN_CHANNEL_H
#define RUN_CHANNEL_H

#include <cjson/cJSON.h>
#include <stdbool.h>

enum message_kind {
    MESSAGE_ENVIRONMENT,
    MESSAGE_CASE,
    MESSAGE_DEVICE_LOST, /* a string: the current step's provider made the device unusable */
    MESSAGE_ERROR        /* a string: the run cannot go on */
};

/* Takes `body`, and fails if that is NULL. */
bool channel_send(int fd, enum message_kind kind, cJSON *body);

/* The next message's body, which the caller deletes; NULL once the worker has gone. */
cJSON *channel_receive(int fd, enum message_kind *kind);

#endif

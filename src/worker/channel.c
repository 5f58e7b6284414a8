#include "worker/channel.h"

#include "providers/plugin/isolate.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct header {
    size_t kind, bytes;
};

static bool send_bytes(int fd, const void *data, size_t bytes) {
    for (const char *at = data; bytes > 0;) {
        ssize_t moved = write(fd, at, bytes);
        if (moved < 0 && errno == EINTR)
            continue;
        if (moved <= 0)
            return false;
        at += moved;
        bytes -= (size_t)moved;
    }
    return true;
}

bool channel_send(int fd, enum message_kind kind, cJSON *body) {
    char *text = cJSON_PrintUnformatted(body);
    cJSON_Delete(body);
    struct header header = {kind, text ? strlen(text) : 0};
    bool ok = text && send_bytes(fd, &header, sizeof header) && send_bytes(fd, text, header.bytes);
    cJSON_free(text);
    return ok;
}

static bool is_readable(int fd, int wait_ms) {
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, wait_ms) > 0;
}

bool channel_wait(int fd, pid_t worker) {
    return isolate_has_ended(worker) || is_readable(fd, CHANNEL_TICK_MS);
}

static bool receive_bytes(int fd, pid_t worker, void *data, size_t bytes) {
    for (char *at = data; bytes > 0;) {
        if (!channel_wait(fd, worker))
            continue;
        ssize_t moved = is_readable(fd, 0) ? read(fd, at, bytes) : 0;
        if (moved <= 0)
            return false;
        at += moved;
        bytes -= (size_t)moved;
    }
    return true;
}

cJSON *channel_receive(int fd, pid_t worker, enum message_kind *kind) {
    struct header header;
    if (!receive_bytes(fd, worker, &header, sizeof header))
        return NULL;
    *kind = (enum message_kind)header.kind;
    char *text = malloc(header.bytes);
    cJSON *body = text && receive_bytes(fd, worker, text, header.bytes)
                      ? cJSON_ParseWithLength(text, header.bytes)
                      : NULL;
    free(text);
    return body;
}

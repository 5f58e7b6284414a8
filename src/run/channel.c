#include "run/channel.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct header {
    size_t kind, bytes;
};

static bool transfer(int fd, void *data, size_t bytes, bool sending) {
    for (char *at = data; bytes > 0;) {
        ssize_t moved = sending ? write(fd, at, bytes) : read(fd, at, bytes);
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
    bool ok = text && transfer(fd, &header, sizeof header, true) &&
              transfer(fd, text, header.bytes, true);
    cJSON_free(text);
    return ok;
}

cJSON *channel_receive(int fd, enum message_kind *kind) {
    struct header header;
    if (!transfer(fd, &header, sizeof header, false))
        return NULL;
    *kind = (enum message_kind)header.kind;
    char *text = malloc(header.bytes);
    cJSON *body = text && transfer(fd, text, header.bytes, false)
                      ? cJSON_ParseWithLength(text, header.bytes)
                      : NULL;
    free(text);
    return body;
}

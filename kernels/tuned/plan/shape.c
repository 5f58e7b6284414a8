#include "tuned/plan/shape.h"

#include "backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const char *const PATHS[] = {
    [PATH_BATCH] = "batch",   [PATH_RESIDENT] = "resident", [PATH_RING] = "ring",
    [PATH_THREAD] = "thread", [PATH_LOOSE] = "loose",       [PATH_TILE] = "tile",
    [PATH_WORDS] = "words",   [PATH_BACKWARD] = "backward"};

static const struct {
    const char *name;
    size_t offset;
    int most;
    const char *first_name; /* as released, and still read */
} KEYS[] = {
    {"threads", offsetof(struct launch_shape, threads), TUNED_WORDS_THREADS, NULL},
    {"instance_lanes", offsetof(struct launch_shape, instance_lanes), 32, "group"},
    {"pixel_vectors", offsetof(struct launch_shape, pixel_vectors), TUNED_MAX_THREADS, "lanes"},
    {"row_pixels", offsetof(struct launch_shape, row_pixels), TUNED_WRAPPED_WIDTH, NULL},
    {"channels", offsetof(struct launch_shape, channels), TUNED_QUAD *TUNED_MAX_THREADS, NULL},
    {"turns", offsetof(struct launch_shape, turns), 64, NULL},
    {"held", offsetof(struct launch_shape, held), 64, NULL},
    {"parts", offsetof(struct launch_shape, parts), 1 << 16, NULL},
    {"cooperative", offsetof(struct launch_shape, cooperative), 1, NULL},
    {"halved", offsetof(struct launch_shape, halved), 1, NULL},
    {"per_sm", offsetof(struct launch_shape, per_sm), 32, NULL},
    {"prefetch", offsetof(struct launch_shape, prefetch), 1024, NULL},
    {"lead", offsetof(struct launch_shape, lead), 1024, NULL},
    {"relay", offsetof(struct launch_shape, relay), 1, NULL},
};

void shape_format(const struct launch_shape *shape, char *text, size_t size) {
    size_t used = (size_t)snprintf(text, size, "path=%s", PATHS[shape->path]);
    for (size_t k = 0; k < COUNT(KEYS) && used < size; k++) {
        int value = *(const int *)((const char *)shape + KEYS[k].offset);
        if (value)
            used += (size_t)snprintf(text + used, size - used, ":%s=%d", KEYS[k].name, value);
    }
}

static bool spells(const char *text, size_t length, const char *word) {
    return strlen(word) == length && strncmp(text, word, length) == 0;
}

static innorm_status set_path(const char *value, size_t length, struct launch_shape *shape,
                              innorm_message *why) {
    for (size_t path = 0; path < COUNT(PATHS); path++)
        if (spells(value, length, PATHS[path])) {
            *shape = (struct launch_shape){.path = (int)path};
            return INNORM_OK;
        }
    return innorm_fail(
        why, INNORM_INVALID,
        "path is batch, resident, ring, thread, tile, words, loose or backward, not \"%.*s\"",
        (int)length, value);
}

static innorm_status set_key(const char *item, size_t length, struct launch_shape *shape,
                             innorm_message *why) {
    size_t name_length = strcspn(item, "=:");
    if (name_length == length)
        return innorm_fail(why, INNORM_INVALID, "\"%.*s\" is not KEY=VALUE", (int)length, item);
    const char *value = item + name_length + 1;
    size_t value_length = length - name_length - 1;
    if (spells(item, name_length, "path"))
        return set_path(value, value_length, shape, why);

    char known[160] = "path";
    for (size_t k = 0; k < COUNT(KEYS); k++) {
        snprintf(known + strlen(known), sizeof known - strlen(known), ", %s", KEYS[k].name);
        const char *first_name = KEYS[k].first_name;
        if (!spells(item, name_length, KEYS[k].name) &&
            !(first_name && spells(item, name_length, first_name)))
            continue;
        char *end;
        long number = strtol(value, &end, 10);
        if (end == value || end != value + value_length || number < 0 || number > KEYS[k].most)
            return innorm_fail(why, INNORM_INVALID, "%.*s is a whole number up to %d, not \"%.*s\"",
                               (int)name_length, item, KEYS[k].most, (int)value_length, value);
        *(int *)((char *)shape + KEYS[k].offset) = (int)number;
        return INNORM_OK;
    }
    return innorm_fail(why, INNORM_INVALID, "unknown key \"%.*s\"; the keys are %s",
                       (int)name_length, item, known);
}

innorm_status shape_parse(const char *text, struct launch_shape *shape, innorm_message *why) {
    innorm_status status = INNORM_OK;
    if (strstr(text, ":path="))
        return innorm_fail(why, INNORM_INVALID, "path resets the other keys, so it comes first");
    while (*text && status == INNORM_OK) {
        size_t length = strcspn(text, ":");
        status = set_key(text, length, shape, why);
        text += length + (text[length] == ':');
    }
    return status;
}

innorm_status innorm_cuda_tuning_check(const char *tuning, innorm_message *why) {
    struct launch_shape shape = {0};
    return shape_parse(tuning, &shape, why);
}

struct launch_shape shape_of_backward(struct backward_shape shape) {
    return (struct launch_shape){.path = PATH_BACKWARD,
                                 .threads = shape.threads,
                                 .channels = shape.channels,
                                 .held = shape.held,
                                 .parts = shape.parts,
                                 .cooperative = shape.cooperative};
}

struct backward_shape backward_of_shape(struct launch_shape shape) {
    return (struct backward_shape){shape.threads, shape.channels, shape.held, shape.parts,
                                   shape.cooperative};
}

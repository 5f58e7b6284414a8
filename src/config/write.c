#include "config/write.h"

#include "base/shell.h"
#include "base/text.h"
#include "config/scalar.h"
#include "config/steps.h"
#include "config/value.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

enum { TEXT_SIZE = INNORM_MAX_POST_OPS * (PATH_MAX + NUMBER_SIZE), HASH_DIGITS = 12 };

struct dims_text dims_text(int rank, const int64_t *dims) {
    struct dims_text out = {"()"};
    for (int axis = 0, length = 0; axis < rank; axis++)
        length += sprintf(out.text + length, "%s%" PRId64, axis ? "x" : "", dims[axis]);
    return out;
}

struct dims_text case_shape_text(const struct bench_case *c) {
    int64_t dims[CASE_MAX_RANK];
    int rank = case_dims(c, dims);
    return dims_text(rank, dims);
}

/* The value as --set takes it; NULL if it has none. Of a tolerance, only the plain units. */
static const char *key_text(const struct key *key, const struct bench_case *c,
                            char buffer[TEXT_SIZE]) {
    struct value value = {0};
    memcpy(&value.as, key_field(key, c), key->size);
    switch (key->type) {
    case TYPE_WHOLE:
    case TYPE_SEED:
        snprintf(buffer, NUMBER_SIZE, "%" PRIu64, value.as.seed);
        return buffer;
    case TYPE_DOUBLE:
    case TYPE_TOLERANCE:
        return real_text(value.as.real, false, buffer);
    case TYPE_FLOAT:
        return real_text(value.as.single, true, buffer);
    case TYPE_OPTIONAL:
    case TYPE_BOOL:
        if (key->type == TYPE_OPTIONAL && c->files.tensor[key->tensor])
            return c->files.tensor[key->tensor];
        return value.as.truth ? "true" : "false";
    case TYPE_WORD:
    case TYPE_SWITCH:
        return key->words[value.as.word].name;
    case TYPE_STEPS:
        return steps_text(c, false, buffer, TEXT_SIZE);
    default:
        return value.as.text;
    }
}

/* Whether leaving the key out would give another case. */
static bool differs(const struct key *key, const struct bench_case *c) {
    if (!key_in_use(key, c))
        return false;
    if (key == &keys[KEY_OUTPUT_DTYPE])
        return c->problem.output_dtype != c->problem.dtype;
    if (key == &keys[KEY_INPUT_SCALE] || key == &keys[KEY_OUTPUT_SCALE])
        return true; /* a scale of 1 is not a fitted one */
    return memcmp(key_field(key, c), key_field(key, case_defaults()), key->size) != 0;
}

static uint64_t short_hash(uint64_t hash) {
    return hash >> (64 - 4 * HASH_DIGITS);
}

static int write_id_part(char *id, const struct key *key, const struct bench_case *c) {
    char buffer[TEXT_SIZE];
    switch (key->type) {
    case TYPE_BOOL:
    case TYPE_OPTIONAL:
        return sprintf(id, "-%s", key->tag);
    case TYPE_SWITCH:
        if (*(const int *)key_field(key, c) == 0)
            return sprintf(id, "-no%s", key->tag);
        return sprintf(id, "-%s_%s", key->tag, key_text(key, c, buffer));
    case TYPE_STEPS:
        return sprintf(id, "-%s%s", key->tag, steps_text(c, true, buffer, sizeof buffer));
    default:
        return sprintf(id, "-%s%s", key->tag, key_text(key, c, buffer));
    }
}

void case_write_id(struct bench_case *c) {
    struct bench_case plain = *c;
    plain.rank = case_least_rank(c); /* "D": 1 is a default like any other */
    char id[sizeof(struct dims_text) + KEY_TOTAL * 2 * (size_t)NUMBER_SIZE];
    int length = sprintf(id, "%s-%s-%s", case_shape_text(&plain).text, dtype_name(c->problem.dtype),
                         format_name(c->problem.format));
    for (const struct key *key = keys; key < keys + KEY_TOTAL; key++)
        if (key->tag && differs(key, c))
            length += write_id_part(id + length, key, c);
    if (c->files.hash)
        length += sprintf(id + length, "-npy%0*" PRIx64, HASH_DIGITS, short_hash(c->files.hash));
    if (length >= CASE_ID_SIZE) {
        uint64_t hash = HASH_START;
        for (int i = 0; i < length; i++)
            hash = hash_add(hash, (unsigned char)id[i]);
        sprintf(id + CASE_ID_SIZE - HASH_DIGITS - 2, "-%0*" PRIx64, HASH_DIGITS, short_hash(hash));
    }
    memcpy(c->id, id, strlen(id) + 1);
}

static cJSON *tolerances_to_json(const struct case_tolerance *tolerance) {
    cJSON *object = cJSON_CreateObject();
    for (size_t i = 0; i < tolerance->provider_count; i++) {
        const struct provider_tolerance *row = &tolerance->providers[i];
        if (!cJSON_AddNumberToObject(object, row->provider, row->units)) {
            cJSON_Delete(object);
            return NULL;
        }
    }
    return object;
}

/* cJSON may round a number to 15 digits, so a longer one goes as it is spelled. */
static cJSON *number_to_json(const char *text) {
    char printed[NUMBER_SIZE];
    double number = strtod(text, NULL);
    snprintf(printed, sizeof printed, "%.15g", number);
    return strtod(printed, NULL) == number ? cJSON_CreateNumber(number) : cJSON_CreateRaw(text);
}

static cJSON *key_to_json(const struct key *key, const struct bench_case *c, const char *text) {
    switch (key->type) {
    case TYPE_SWITCH: {
        int word = *(const int *)key_field(key, c);
        return word > 1 ? cJSON_CreateString(text) : cJSON_CreateBool(word);
    }
    case TYPE_WORD:
    case TYPE_STEPS:
    case TYPE_TEXT:
    case TYPE_PATH:
        return cJSON_CreateString(text);
    case TYPE_OPTIONAL:
    case TYPE_BOOL:
        if (key->type == TYPE_OPTIONAL && c->files.tensor[key->tensor])
            return cJSON_CreateString(text);
        return cJSON_CreateBool(*(const bool *)key_field(key, c));
    case TYPE_SEED: /* JSON readers keep only 15 digits for certain */
        return strlen(text) > 15 ? cJSON_CreateString(text) : number_to_json(text);
    case TYPE_TOLERANCE:
        return c->tolerance.providers ? tolerances_to_json(&c->tolerance) : number_to_json(text);
    default:
        return number_to_json(text);
    }
}

static bool add_key(cJSON *object, const struct key *key, const struct bench_case *c) {
    char buffer[TEXT_SIZE];
    const char *text = key_in_use(key, c) ? key_text(key, c, buffer) : NULL;
    bool unbounded = key->type == TYPE_FLOAT && isinf(*(const float *)key_field(key, c));
    if (!text || unbounded)
        return true;
    const char *name = key->name;
    if (key_in_data(key)) {
        cJSON *data = cJSON_GetObjectItemCaseSensitive(object, "data");
        object = data ? data : cJSON_AddObjectToObject(object, "data");
        name += strlen(DATA_PREFIX);
    }
    return object && cJSON_AddItemToObjectCS(object, name, key_to_json(key, c, text));
}

cJSON *case_to_json(const struct bench_case *c) {
    cJSON *object = cJSON_CreateObject();
    for (const struct key *key = keys; object && key < keys + KEY_TOTAL; key++) {
        if (!add_key(object, key, c)) {
            cJSON_Delete(object);
            return NULL;
        }
    }
    return object;
}

static void append_setting(char **flags, const struct key *key, const struct bench_case *c) {
    char buffer[TEXT_SIZE];
    bool is_object = key->type == TYPE_TOLERANCE && c->tolerance.providers;
    cJSON *json = is_object ? tolerances_to_json(&c->tolerance) : NULL;
    char *printed = cJSON_PrintUnformatted(json);
    char *setting = NULL;
    text_set(&setting, "%s=%s", key->name, printed ? printed : key_text(key, c, buffer));
    if (setting) {
        shell_append(flags, "--set");
        shell_append(flags, setting);
    }
    free(setting);
    cJSON_free(printed);
    cJSON_Delete(json);
}

char *case_to_flags(const struct bench_case *c) {
    char *flags = NULL;
    text_set(&flags, "--shape %s --dtype %s --format %s", case_shape_text(c).text,
             dtype_name(c->problem.dtype), format_name(c->problem.format));
    for (const struct key *key = keys; flags && key < keys + KEY_TOTAL; key++)
        if (!key->in_shape && !key->label && differs(key, c))
            append_setting(&flags, key, c);
    return flags;
}

#include "config/value.h"

#include "base/suggest.h"
#include "config/scalar.h"
#include "config/steps.h"

#include <errno.h>
#include <stdlib.h>

enum { MAX_TOLERANCES = 256 };

struct reading {
    const struct key *key;
    const cJSON *json;
    const struct value_reader *reader;
    struct value *value;
    struct error *err;
};

static bool refuse(const struct reading *r) {
    struct suggestion nearest = {.word = cJSON_GetStringValue(r->json)};
    for (const struct word *word = r->key->words; nearest.word && word && word->name; word++) {
        suggestion_offer(&nearest, word->name);
        for (const char *const *alias = word->aliases; *alias; alias++) {
            suggestion_offer(&nearest, *alias);
            if (nearest.best == *alias)
                nearest.best = word->name;
        }
    }
    char buffer[KEY_EXPECTED_SIZE];
    return FAIL(r->err, "expected %s, got %s%s", key_expected(r->key, buffer),
                quote_json(r->json).text, suggestion_text(&nearest));
}

static bool in_range(const struct key *key, const cJSON *json, double *number) {
    return scalar_number(json, number) && *number >= key->min && *number <= key->max;
}

static bool whole_in_range(const struct key *key, const cJSON *json, int64_t *whole) {
    double number;
    if (!in_range(key, json, &number) || number != floor(number))
        return false;
    *whole = (int64_t)number;
    return true;
}

static bool read_whole(const struct reading *r) {
    return whole_in_range(r->key, r->json, &r->value->as.whole) || refuse(r);
}

static bool read_seed(const struct reading *r) {
    static const struct key exact_in_a_double = {.max = 0x1p53 - 1};
    const char *text = cJSON_GetStringValue(r->json);
    if (!text || !*text || text[strspn(text, "0123456789")])
        return whole_in_range(&exact_in_a_double, r->json, &r->value->as.whole) || refuse(r);
    errno = 0;
    r->value->as.seed = strtoull(text, NULL, 10);
    return errno == 0 || refuse(r);
}

static bool read_double(const struct reading *r) {
    return in_range(r->key, r->json, &r->value->as.real) || refuse(r);
}

static bool read_float(const struct reading *r) {
    double number;
    /* Round first: the shortest text for a bound such as FLT_MAX lies just beyond it. */
    if (!scalar_number(r->json, &number) || (float)number < r->key->min ||
        (float)number > r->key->max)
        return refuse(r);
    r->value->as.single = (float)number + 0.0F;
    return true;
}

static bool read_bool(const struct reading *r) {
    return scalar_bool(r->json, &r->value->as.truth) || refuse(r);
}

static bool read_word(const struct reading *r) {
    return scalar_word(r->json, r->key->words, &r->value->as.word) || refuse(r);
}

static bool read_switch(const struct reading *r) {
    bool truth;
    if (!scalar_bool(r->json, &truth))
        return read_word(r);
    r->value->as.word = truth;
    return true;
}

static bool read_text(const struct reading *r) {
    if (cJSON_IsString(r->json))
        r->value->as.text = pool_copy(r->reader->pool, r->json->valuestring, r->err);
    else if (cJSON_IsNumber(r->json))
        r->value->as.text = pool_copy(r->reader->pool, quote_json(r->json).text, r->err);
    else
        return refuse(r);
    return r->value->as.text != NULL;
}

static bool describe_file(struct tensor_file *file, struct error *err) {
    struct npy_array array;
    if (!npy_open(&array, file->path, err))
        return false;
    file->header = (struct npy_array){.type = array.type, .rank = array.rank, .count = array.count};
    memcpy(file->header.dims, array.dims, sizeof array.dims);
    file->hash = HASH_START;
    file->least = INFINITY;
    for (int64_t i = 0; i < array.count; i++) {
        union {
            double real;
            uint64_t bits;
        } element = {npy_get(&array, i)};
        file->hash = hash_add(file->hash, element.bits);
        if (isnan(element.real) || element.real < file->least)
            file->least = element.real;
    }
    npy_close(&array);
    return true;
}

static const struct tensor_file *open_file(const struct reading *r, const char *written) {
    const char *folder = *written == '/' ? "" : r->reader->folder;
    size_t size = strlen(folder) + strlen(written) + 1;
    struct tensor_file *file = pool_alloc(r->reader->pool, sizeof *file + size, r->err);
    if (!file)
        return NULL;
    char *path = (char *)(file + 1);
    snprintf(path, size, "%s%s", folder, written);
    file->path = path;
    return describe_file(file, r->err) ? file : NULL;
}

static bool read_path(const struct reading *r) {
    const char *written = cJSON_GetStringValue(r->json);
    double number;
    if (!written || !*written || (r->key->expected && scalar_number(r->json, &number)))
        return refuse(r);
    r->value->files[0] = open_file(r, written);
    r->value->as.text = r->value->files[0] ? r->value->files[0]->path : NULL;
    return r->value->files[0];
}

static bool read_steps(const struct reading *r) {
    if (!cJSON_IsString(r->json))
        return refuse(r);
    const char *paths[INNORM_MAX_POST_OPS] = {0};
    char *text = pool_copy(r->reader->pool, r->json->valuestring, r->err);
    bool ok = text && steps_parse(text, r->value->as.steps, paths, r->err);
    for (int i = 0; ok && i < INNORM_MAX_POST_OPS; i++)
        if (paths[i])
            ok = (r->value->files[i] = open_file(r, paths[i])) != NULL;
    return ok;
}

static bool read_optional(const struct reading *r) {
    if (scalar_bool(r->json, &r->value->as.truth))
        return true;
    bool ok = read_path(r);
    r->value->as.truth = true;
    return ok;
}

bool shape_from_dims(struct shape *shape, int rank, const int64_t *dims) {
    if (rank < 3 || rank > CASE_MAX_RANK)
        return false;
    *shape = (struct shape){rank, {dims[0], dims[1], 1, 1, 1}};
    for (int axis = 2; axis < rank; axis++)
        shape->extents[CASE_MAX_RANK - rank + axis] = dims[axis];
    return true;
}

/* Each returns the number of dimensions, or 0 if there is a bad one or one too many. */

static int dims_of_list(const cJSON *list, int64_t dims[CASE_MAX_RANK]) {
    int rank = 0;
    for (const cJSON *item = list->child; item; item = item->next)
        if (rank == CASE_MAX_RANK || !whole_in_range(&keys[KEY_N], item, &dims[rank++]))
            return 0;
    return rank;
}

static int dims_of_text(const char *text, int64_t dims[CASE_MAX_RANK]) {
    static const char times_sign[] = "\xc3\x97";
    for (int rank = 0; rank < CASE_MAX_RANK;) {
        char digits[32];
        int used;
        cJSON number = scalar_of_text(digits);
        if (sscanf(text, " %31[0-9.eE+] %n", digits, &used) != 1 ||
            !whole_in_range(&keys[KEY_N], &number, &dims[rank++]))
            return 0;
        text += used;
        if (!*text)
            return rank;
        if (strchr("xX*,", *text))
            text++;
        else if (strncmp(text, times_sign, strlen(times_sign)) == 0)
            text += strlen(times_sign);
        else
            return 0;
    }
    return 0;
}

static bool read_shape(const struct reading *r) {
    int64_t dims[CASE_MAX_RANK];
    int rank = cJSON_IsArray(r->json)    ? dims_of_list(r->json, dims)
               : cJSON_IsString(r->json) ? dims_of_text(r->json->valuestring, dims)
                                         : 0;
    return shape_from_dims(&r->value->as.shape, rank, dims) || refuse(r);
}

static bool read_provider_tolerance(const struct reading *r, const cJSON *member,
                                    struct provider_tolerance *row) {
    for (const cJSON *earlier = r->json->child; earlier != member; earlier = earlier->next)
        if (same_word(earlier->string, member->string))
            return FAIL(r->err, "repeated key");
    if (!cJSON_IsNull(member) && !in_range(r->key, member, &row->units))
        return FAIL(r->err, "expected error units, 0 or more, got %s", quote_json(member).text);
    row->provider = pool_copy(r->reader->pool, member->string, r->err);
    return row->provider != NULL;
}

static bool read_tolerance(const struct reading *r) {
    struct case_tolerance *tolerance = &r->value->as.tolerance;
    if (!cJSON_IsObject(r->json))
        return in_range(r->key, r->json, &tolerance->units) || refuse(r);
    size_t count = (size_t)cJSON_GetArraySize(r->json);
    if (count > MAX_TOLERANCES)
        return FAIL(r->err, "names more than %d providers", MAX_TOLERANCES);
    struct provider_tolerance *rows = pool_alloc(r->reader->pool, count * sizeof *rows, r->err);
    if (!rows)
        return false;
    tolerance->units = strtod(r->key->fallback, NULL);
    for (const cJSON *member = r->json->child; member; member = member->next) {
        if (!read_provider_tolerance(r, member, &rows[tolerance->provider_count]))
            return FAIL_IN(r->err, "%s", quote_text(member->string).text);
        tolerance->provider_count += !cJSON_IsNull(member);
    }
    tolerance->providers = tolerance->provider_count ? rows : NULL;
    return true;
}

bool value_read(const struct key *key, const cJSON *json, const struct value_reader *reader,
                struct value *value, struct error *err) {
    static bool (*const read[])(const struct reading *) = {
        [TYPE_WHOLE] = read_whole,         [TYPE_SEED] = read_seed,
        [TYPE_DOUBLE] = read_double,       [TYPE_FLOAT] = read_float,
        [TYPE_BOOL] = read_bool,           [TYPE_WORD] = read_word,
        [TYPE_TEXT] = read_text,           [TYPE_PATH] = read_path,
        [TYPE_OPTIONAL] = read_optional,   [TYPE_SHAPE] = read_shape,
        [TYPE_TOLERANCE] = read_tolerance, [TYPE_SWITCH] = read_switch,
        [TYPE_STEPS] = read_steps,
    };
    memset(value, 0, sizeof *value);
    value->given = !cJSON_IsNull(json);
    return !value->given || read[key->type](&(struct reading){key, json, reader, value, err});
}

#include "config/layer.h"

#include "base/suggest.h"
#include "config/scalar.h"
#include "config/syntax.h"

#include <stdlib.h>

static bool is_list(const struct key *key, const cJSON *json) {
    double number;
    return cJSON_IsArray(json) && !(key->type == TYPE_SHAPE && scalar_number(json->child, &number));
}

static bool list_size(const cJSON *list, size_t *count, struct error *err) {
    *count = (size_t)cJSON_GetArraySize(list);
    if (*count == 0)
        return FAIL(err, "expected at least one value, got an empty list");
    return *count <= CONFIG_MAX_CASES || FAIL(err, TOO_MANY_CASES);
}

static bool read_choices(struct choices *choices, const struct key *key, const cJSON *json,
                         const struct value_reader *reader, struct error *err) {
    size_t count = 1;
    if (is_list(key, json)) {
        if (!list_size(json, &count, err))
            return false;
        json = json->child;
    }
    struct value *values = pool_alloc(reader->pool, count * sizeof *values, err);
    if (!values)
        return false;
    for (size_t i = 0; i < count; i++, json = json->next)
        if (!value_read(key, json, reader, &values[i], err))
            return false;
    *choices = (struct choices){values, count};
    return true;
}

/* One object, while it is being read. */
struct members {
    struct layer *layer;
    const char *const *others;
    const struct value_reader *reader;
    bool seen[KEY_TOTAL], seen_data;
};

static bool read_key(struct members *m, const struct key *key, const cJSON *json,
                     struct error *err) {
    if (m->seen[key - keys])
        return FAIL(err, "repeated key \"%s\"", key->name);
    m->seen[key - keys] = true;
    if (!cJSON_IsNull(json) && !read_choices(&m->layer->of[key - keys], key, json, m->reader, err))
        return FAIL_IN(err, "key \"%s\"", key->name);
    return true;
}

static bool read_data_member(struct members *m, const cJSON *member, struct error *err) {
    struct suggestion nearest = {.word = member->string};
    for (const struct key *key = &keys[KEY_KIND]; key_in_data(key); key++) {
        const char *name = key->name + strlen(DATA_PREFIX);
        if (same_word(member->string, name))
            return read_key(m, key, member, err);
        suggestion_offer(&nearest, name);
    }
    return FAIL(err, "unknown key %s in \"data\"%s", quote_text(member->string).text,
                suggestion_text(&nearest));
}

/* An object of the data keys, or just a kind. */
static bool read_data_item(struct members *m, const cJSON *json, struct error *err) {
    if (!cJSON_IsObject(json))
        return cJSON_IsNull(json) || read_key(m, &keys[KEY_KIND], json, err);
    for (const cJSON *member = json->child; member; member = member->next)
        if (!read_data_member(m, member, err))
            return false;
    return true;
}

static bool read_data(struct members *m, const cJSON *json, struct error *err) {
    if (m->seen_data)
        return FAIL(err, "repeated key \"data\"");
    m->seen_data = true;
    if (!cJSON_IsArray(json))
        return read_data_item(m, json, err);
    size_t count;
    if (!list_size(json, &count, err))
        return FAIL_IN(err, "key \"data\"");
    struct data_choices *list = pool_alloc(m->reader->pool, count * sizeof *list, err);
    if (!list)
        return false;
    m->layer->data_list = list;
    m->layer->data_count = count;
    for (const cJSON *item = json->child; item; item = item->next, list++) {
        struct layer alone = {0};
        if (!read_data_item(&(struct members){.layer = &alone, .reader = m->reader}, item, err))
            return false;
        memcpy(list->of, &alone.of[KEY_KIND], sizeof list->of);
    }
    return true;
}

static bool read_member(struct members *m, const char *name, const cJSON *json, struct error *err) {
    if (same_word(name, "data"))
        return read_data(m, json, err);
    const struct key *key = key_find(name);
    return key ? read_key(m, key, json, err) : key_unknown(name, m->others, err);
}

bool layer_from_json(struct layer *layer, const cJSON *object, const char *const *others,
                     const struct value_reader *reader, struct error *err) {
    *layer = (struct layer){0};
    if (!cJSON_IsObject(object))
        return FAIL(err, "expected an object of case keys, got %s", quote_json(object).text);
    struct members members = {.layer = layer, .others = others, .reader = reader};
    for (const cJSON *member = object->child; member; member = member->next)
        if (!read_member(&members, member->string, member, err))
            return false;
    for (int k = KEY_N; k <= KEY_W; k++)
        if (layer->of[KEY_SHAPE].count && layer->of[k].count)
            return FAIL(err, "key \"shape\" stands in place of \"%s\", not beside it",
                        keys[k].name);
    return true;
}

static cJSON *split_at_commas(char *text) {
    cJSON *list = cJSON_CreateArray();
    for (char *item; list && (item = strsep(&text, ","));) {
        syntax_trim(item);
        cJSON *json = same_word(item, "null") ? cJSON_CreateNull() : cJSON_CreateString(item);
        if (!cJSON_AddItemToArray(list, json)) {
            cJSON_Delete(list);
            return NULL;
        }
    }
    return list;
}

/* A name or a path is taken whole. Anything else is JSON, or else a list with commas. */
static cJSON *override_value(const struct key *key, char *text, struct error *err) {
    bool whole = key && (key->type == TYPE_TEXT || key->type == TYPE_PATH ||
                         (key->type == TYPE_OPTIONAL && strpbrk(text, "./")) ||
                         (key->type == TYPE_STEPS && *text != '[' && strcasestr(text, ".npy")));
    if (!whole && *text && strchr("{[\"", *text))
        return syntax_parse(text, strlen(text), err);
    error_set(err, "out of memory");
    return whole && !same_word(text, "null") ? cJSON_CreateString(text) : split_at_commas(text);
}

static bool read_override(struct layer *layer, const char *item, struct pool **pool,
                          struct error *err) {
    static const char *const others[] = {"data", NULL};
    char *text = pool_copy(pool, item, err);
    if (!text)
        return false;
    char *name = strsep(&text, "=");
    if (!text)
        return FAIL(err, "expected KEY=VALUE");
    syntax_trim(name);
    syntax_trim(text);
    cJSON *json = override_value(key_find(name), text, err);
    if (!json)
        return false;
    struct value_reader reader = {pool, ""};
    struct members members = {.layer = layer, .others = others, .reader = &reader};
    bool ok = read_member(&members, name, json, err);
    cJSON_Delete(json);
    return ok;
}

static void cover_keys(struct layer *base, const struct layer *top) {
    if (top->data_list || top->of[KEY_KIND].count) {
        base->data_list = top->data_list;
        base->data_count = top->data_count;
    }
    for (int k = 0; k < KEY_TOTAL; k++)
        if (top->of[k].count)
            base->of[k] = top->of[k];
}

bool layer_from_overrides(struct layer *layer, const struct config_overrides *overrides,
                          struct pool **pool, struct error *err) {
    *layer = (struct layer){0};
    for (size_t i = 0; overrides && i < overrides->count; i++) {
        struct layer one = {0};
        if (!read_override(&one, overrides->items[i], pool, err))
            return FAIL_IN(err, "on the command line, %s", quote_text(overrides->items[i]).text);
        cover_keys(layer, &one);
    }
    return true;
}

static bool is_given(const struct choices *choices) {
    return choices->count && choices->values[0].given;
}

void layer_cover(struct layer *base, const struct layer *top) {
    if (is_given(&top->of[KEY_SHAPE]) || is_given(&top->of[KEY_X]))
        for (int k = KEY_SHAPE; k <= KEY_W; k++)
            base->of[k] = (struct choices){0};
    cover_keys(base, top);
}

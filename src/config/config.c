#include "config/config.h"

#include "base/suggest.h"
#include "config/expand.h"
#include "config/scalar.h"
#include "config/syntax.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

enum { SUITE_NAME, SUITE_DESCRIPTION, SUITE_PROVIDERS, SUITE_DEFAULTS, SUITE_CASES, SUITE_TOTAL };

static const char *const suite_keys[] = {"name",     "description", "providers",
                                         "defaults", "cases",       NULL};
static const char *const more_case_keys[] = {"data", NULL};
static const char *const more_top_keys[] = {"data", "cases", "defaults", NULL};

struct loader {
    struct config *config;
    struct value_reader reader;
    struct layer layers[LAYER_TOTAL];
    struct case_list list;
};

static void name_entry(const cJSON *entry, size_t number, struct error *err) {
    const cJSON *name = cJSON_IsObject(entry) ? cJSON_GetObjectItem(entry, "name") : NULL;
    if (cJSON_IsString(name))
        error_prefix(err, "case %zu (%s)", number, quote_json(name).text);
    else
        error_prefix(err, "case %zu", number);
}

static bool add_entry(struct loader *l, const cJSON *entry, size_t number,
                      const char *const *others, struct error *err) {
    size_t left_out = l->list.left_out;
    bool ok = layer_from_json(&l->layers[LAYER_ENTRY], entry, others, &l->reader, err) &&
              expand_layers(l->layers, &l->list, err);
    if (!ok)
        name_entry(entry, number, err);
    else if (!left_out && l->list.left_out)
        name_entry(entry, number, &l->list.first_why);
    return ok;
}

static bool add_entries(struct loader *l, const cJSON *entries, struct error *err) {
    if (cJSON_IsObject(entries))
        return add_entry(l, entries, 1, more_case_keys, err);
    if (!cJSON_IsArray(entries) || !entries->child)
        return FAIL(err, "expected a case or a list of cases, got %s", quote_json(entries).text);
    size_t number = 0;
    for (const cJSON *entry = entries->child; entry; entry = entry->next)
        if (!add_entry(l, entry, ++number, more_case_keys, err))
            return false;
    return true;
}

static int suite_key(const char *name) {
    int index = 0;
    while (suite_keys[index] && !same_word(name, suite_keys[index]))
        index++;
    return index;
}

static bool is_suite(const cJSON *json) {
    for (const cJSON *m = cJSON_IsObject(json) ? json->child : NULL; m; m = m->next)
        if (suite_key(m->string) != SUITE_NAME && suite_key(m->string) != SUITE_TOTAL)
            return true;
    return false;
}

static bool unknown_suite_key(const char *name, struct error *err) {
    if (key_find(name) || same_word(name, "data"))
        return FAIL(err, "key %s belongs in \"defaults\", or in one of the \"cases\"",
                    quote_text(name).text);
    struct suggestion nearest = {.word = name};
    for (const char *const *known = suite_keys; *known; known++)
        suggestion_offer(&nearest, *known);
    return FAIL(err, "unknown key %s%s", quote_text(name).text, suggestion_text(&nearest));
}

/* Leaves NULL for a member that is absent or null. */
static bool find_suite_members(const cJSON *suite, const cJSON *members[SUITE_TOTAL],
                               struct error *err) {
    bool seen[SUITE_TOTAL] = {0};
    for (const cJSON *member = suite->child; member; member = member->next) {
        int index = suite_key(member->string);
        if (index == SUITE_TOTAL)
            return unknown_suite_key(member->string, err);
        if (seen[index])
            return FAIL(err, "repeated key \"%s\"", suite_keys[index]);
        seen[index] = true;
        members[index] = cJSON_IsNull(member) ? NULL : member;
    }
    return true;
}

static bool read_label(struct loader *l, const cJSON *json, const char **label, struct error *err) {
    struct value value;
    if (!json)
        return true;
    if (!value_read(&keys[KEY_NAME], json, &l->reader, &value, err))
        return FAIL_IN(err, "key %s", quote_text(json->string).text);
    *label = value.as.text;
    return true;
}

/* "a, b" or ["a", "b"] becomes "a,b", in lower case. */
static bool read_providers(struct loader *l, const cJSON *json, struct error *err) {
    if (!json)
        return true;
    const cJSON *first = cJSON_IsArray(json) && json->child ? json->child : json;
    const cJSON *end = first == json ? json->next : NULL;
    size_t size = 0;
    for (const cJSON *item = first; item != end; item = item->next) {
        if (!cJSON_IsString(item) || !*item->valuestring)
            return FAIL(err, "key \"providers\": expected a name or a list of names, got %s",
                        quote_json(item).text);
        size += strlen(item->valuestring) + 1;
    }
    char *out = pool_alloc(l->reader.pool, size, err);
    if (!out)
        return false;
    l->config->providers = out;
    for (const cJSON *item = first; item != end; item = item->next) {
        for (const char *in = item->valuestring; *in; in++)
            if (!isspace((unsigned char)*in))
                *out++ = (char)tolower((unsigned char)*in);
        *out++ = item->next == end ? '\0' : ',';
    }
    return true;
}

static bool read_suite(struct loader *l, const cJSON *suite, struct error *err) {
    const cJSON *members[SUITE_TOTAL] = {0};
    if (!find_suite_members(suite, members, err) ||
        !read_label(l, members[SUITE_NAME], &l->config->name, err) ||
        !read_label(l, members[SUITE_DESCRIPTION], &l->config->description, err) ||
        !read_providers(l, members[SUITE_PROVIDERS], err))
        return false;
    if (members[SUITE_DEFAULTS] &&
        !layer_from_json(&l->layers[LAYER_DEFAULTS], members[SUITE_DEFAULTS], more_case_keys,
                         &l->reader, err))
        return FAIL_IN(err, "defaults");
    if (!members[SUITE_CASES])
        return FAIL(err, "key \"cases\" is missing");
    return add_entries(l, members[SUITE_CASES], err);
}

/* Splits the path into the folder that anchors relative paths and the config's default name. */
static bool read_path(struct loader *l, const char *path, struct error *err) {
    const char *slash = strrchr(path, '/');
    const char *base = slash ? slash + 1 : path;
    char *folder = pool_copy(l->reader.pool, path, err);
    char *name = pool_copy(l->reader.pool, base, err);
    if (!folder || !name)
        return false;
    folder[base - path] = '\0';
    char *extension = strrchr(name, '.');
    if (extension && extension != name)
        *extension = '\0';
    l->reader.folder = folder;
    l->config->name = name;
    return true;
}

static bool read_text(struct loader *l, const char *text, size_t size, const char *path,
                      struct error *err) {
    cJSON *json = read_path(l, path, err) ? syntax_parse(text, size, err) : NULL;
    if (cJSON_IsObject(json))
        cJSON_DeleteItemFromObject(json, "$schema"); /* for editors */
    bool ok = json && (is_suite(json)         ? read_suite(l, json, err)
                       : cJSON_IsObject(json) ? add_entry(l, json, 1, more_top_keys, err)
                                              : add_entries(l, json, err));
    cJSON_Delete(json);
    return ok || FAIL_IN(err, "%s", path);
}

/* Leaving cases out is for a config that keeps others; flags alone get just what they ask for. */
static bool note_left_out(struct loader *l, const char *path, struct error *err) {
    if (!l->list.left_out)
        return true;
    *err = l->list.first_why;
    if (!path || !l->list.count)
        return path && FAIL_IN(err, "%s", path);
    l->config->left_out = l->list.left_out;
    l->config->left_out_why = pool_copy(l->reader.pool, l->list.first_why.text, err);
    return l->config->left_out_why;
}

bool config_parse(struct config *config, const char *text, size_t size, const char *path,
                  const struct config_overrides *overrides, struct error *err) {
    *config = (struct config){.name = "shape", .description = ""};
    struct loader l = {.config = config, .reader = {&config->pool, ""}};
    bool ok =
        layer_from_overrides(&l.layers[LAYER_OVERRIDES], overrides, &config->pool, err) &&
        (path ? read_text(&l, text, size, path, err) : expand_layers(l.layers, &l.list, err)) &&
        note_left_out(&l, path, err) && merge_duplicates(&l.list, err);
    config->cases = l.list.cases;
    config->case_count = l.list.count;
    if (!ok)
        config_free(config);
    return ok;
}

bool config_load(struct config *config, const char *path, const struct config_overrides *overrides,
                 struct error *err) {
    if (!path)
        return config_parse(config, NULL, 0, NULL, overrides, err);
    *config = (struct config){0};
    FILE *file = fopen(path, "rb");
    if (!file)
        return FAIL(err, "%s: %s", path, strerror(errno));
    /* One byte past the limit shows a file, or an endless pipe, that is too large. */
    char *text = malloc(SYNTAX_MAX_BYTES + 1);
    size_t size = text ? fread(text, 1, SYNTAX_MAX_BYTES + 1, file) : 0;
    bool ok = text && !ferror(file) ? config_parse(config, text, size, path, overrides, err)
                                    : FAIL(err, "%s: %s", path, strerror(errno));
    free(text);
    fclose(file);
    return ok;
}

static bool check_provider(const char *name, const char *const *known, size_t count,
                           struct error *err) {
    for (size_t i = 0; i < count; i++)
        if (same_word(name, known[i]))
            return true;
    struct suggestion nearest = {.word = name};
    for (size_t i = 0; i < count; i++)
        suggestion_offer(&nearest, known[i]);
    return FAIL(err, "unknown provider %s%s", quote_text(name).text, suggestion_text(&nearest));
}

bool config_check_tolerances(const struct config *config, const char *const *known, size_t count,
                             struct error *err) {
    for (const struct bench_case *c = config->cases; c < config->cases + config->case_count; c++)
        for (size_t i = 0; i < c->tolerance.provider_count; i++)
            if (!check_provider(c->tolerance.providers[i].provider, known, count, err))
                return FAIL_IN(err, "case %s: key \"tolerance\"", c->id);
    return true;
}

void config_free(struct config *config) {
    free(config->cases);
    pool_free(config->pool);
    *config = (struct config){0};
}

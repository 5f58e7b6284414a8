/* From the text of --providers to a list. */
#include "base/suggest.h"
#include "base/text.h"
#include "providers/builtin.h"
#include "providers/plugin/plugin.h"

#include <stdlib.h>
#include <string.h>

static bool add(struct provider_list *list, const struct innorm_provider *provider,
                const char *options, bool named, struct error *err) {
    char *name = NULL;
    text_set(&name, "%s%s%s", provider->name, options ? ":" : "", options ? options : "");
    for (size_t i = 0; name && i < list->count; i++) {
        if (strcmp(list->choices[i].name, name) == 0) {
            list->choices[i].named |= named;
            free(name);
            return true;
        }
    }
    struct provider_choice *choices =
        name ? reallocarray(list->choices, list->count + 1, sizeof *choices) : NULL;
    if (!choices) {
        free(name);
        return FAIL(err, "out of memory");
    }
    choices[list->count++] = (struct provider_choice){
        .provider = provider,
        .name = name,
        .options = options ? name + strlen(provider->name) + 1 : NULL,
        .named = named,
    };
    list->choices = choices;
    return true;
}

/* Even `all` leaves out the built-ins that would need Python. */
static bool is_among_all(const struct innorm_provider *provider) {
    return provider != &provider_torch_eager && provider != &provider_torch_compile;
}

static bool add_table(struct provider_list *list, const struct provider_table *table, bool all,
                      struct error *err) {
    for (size_t i = 0; i < table->count; i++)
        if ((all ? is_among_all : provider_is_default)(table->providers[i]) &&
            !add(list, table->providers[i], NULL, false, err))
            return false;
    return true;
}

static char *trim(char *text) {
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length > 0 && strchr(" \t", text[length - 1]))
        text[--length] = '\0';
    return text;
}

static bool add_item(struct provider_list *list, const struct provider_table *table, char *item,
                     struct error *err) {
    const char *name = trim(strsep(&item, ":"));
    const char *options = item && *trim(item) ? trim(item) : NULL;
    if (!options && !name[0])
        return true;
    if (!options && strcasecmp(name, "all") == 0)
        return add_table(list, table, true, err);
    struct suggestion nearest = {.word = name};
    for (size_t i = 0; i < table->count; i++) {
        const struct innorm_provider *provider = table->providers[i];
        suggestion_offer(&nearest, provider->name);
        if (strcasecmp(name, provider->name) != 0)
            continue;
        if (options && !provider->takes_options)
            return FAIL(err, "provider %s takes no options, but got \"%s\"", name, options);
        if (options && !plugin_accepts_options(provider, options, err))
            return FAIL_IN(err, "%s:%s", name, options);
        return add(list, provider, options, true, err);
    }
    /* The name may be one of a plugin that did not load, whose row then says so. */
    return plugins_any_broken() ||
           FAIL(err, "unknown provider \"%s\"%s", name, suggestion_text(&nearest));
}

static bool add_items(struct provider_list *list, const struct provider_table *table,
                      const char *names, struct error *err) {
    char *copy = strdup(names);
    bool ok = copy || FAIL(err, "out of memory");
    for (char *rest = copy; ok && rest;)
        ok = add_item(list, table, strsep(&rest, ","), err);
    free(copy);
    for (size_t i = 0; ok && i < table->count; i++)
        if (plugin_is_broken(table->providers[i]))
            ok = add(list, table->providers[i], NULL, false, err);
    return ok &&
           (list->count > 0 || FAIL(err, "no provider is named; expected \"a,b\" or \"all\""));
}

bool provider_list_parse(struct provider_list *list, const struct provider_table *table,
                         const char *names, struct error *err) {
    *list = (struct provider_list){0};
    bool ok = names ? add_items(list, table, names, err) : add_table(list, table, false, err);
    if (!ok)
        provider_list_free(list);
    return ok;
}

bool provider_list_to_search(struct provider_list *list, const struct provider_table *table,
                             struct error *err) {
    *list = (struct provider_list){0};
    for (size_t i = 0; i < table->count; i++) {
        const struct innorm_provider *provider = table->providers[i];
        if (plugin_of(provider) ? provider->opt_in : !provider->tunings)
            continue;
        if (!add(list, provider, NULL, false, err) ||
            (provider->tunings && !add(list, provider, &ROW_BEST[1], false, err))) {
            provider_list_free(list);
            return false;
        }
        if (!provider->tunings)
            continue;
        list->choices[list->count - 1].options = NULL;
        list->choices[list->count - 1].searches = true;
    }
    return true;
}

bool provider_has_row(const struct provider_choice *choice, innorm_device device) {
    return choice->named || provider_runs_on(choice->provider, device) ||
           plugin_is_broken(choice->provider);
}

void provider_list_free(struct provider_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free(list->choices[i].name);
    free(list->choices);
    *list = (struct provider_list){0};
}

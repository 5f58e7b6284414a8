#include "providers/plugin/plugin.h"

#include "providers/plugin/compile.h"
#include "providers/python/host.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define KEEP(array, text) snprintf(array, sizeof(array), "%s", (text) ? (text) : "")

/* Like the libraries themselves, these belong to the process. */
static const struct innorm_provider **providers;
static struct provider_table all;
static double child_timeout_s;

const struct provider_table *plugins_table(void) {
    return all.count ? &all : &provider_builtins;
}

struct plugin *plugin_of(const struct innorm_provider *provider) {
    for (size_t i = provider_builtins.count; i < all.count; i++)
        if (providers[i] == provider)
            return (struct plugin *)provider;
    return NULL;
}

bool plugin_is_broken(const struct innorm_provider *provider) {
    const struct plugin *plugin = plugin_of(provider);
    return plugin && plugin->survey != ISOLATED_DONE;
}

bool plugins_any_broken(void) {
    for (size_t i = 0; i < all.count; i++)
        if (plugin_is_broken(providers[i]))
            return true;
    return false;
}

void plugins_free(void) {
    for (size_t i = provider_builtins.count; i < all.count; i++) {
        struct plugin *plugin = (struct plugin *)providers[i];
        free(plugin->path);
        free(plugin->library);
        free(plugin);
    }
    free(providers);
    providers = NULL;
    all = (struct provider_table){0};
}

struct survey {
    const char *path;
    bool ok;
    struct error err;
    size_t count;
    struct plugin_facts facts[PLUGIN_MOST_PROVIDERS];
};

static void note_facts(struct plugin_facts *facts, const struct innorm_provider *table) {
    *facts = (struct plugin_facts){
        .device = table->device,
        .any_device = table->any_device,
        .peer = table->peer,
        .opt_in = table->opt_in,
        .takes_options = table->takes_options,
        .checks_options = table->check_options && !table->unavailable,
        .tunes = table->tunings,
        .understands = table->understands,
        .role = table->role,
    };
    KEEP(facts->name, table->name);
    KEEP(facts->summary, table->summary);
    KEEP(facts->library, table->library);
    if (table->unavailable)
        KEEP(facts->unavailable, table->unavailable[0] ? table->unavailable : "it gave no reason");
    else if (table->library_version)
        table->library_version(facts->library_version, sizeof facts->library_version - 1);
}

static void take_survey(void *data) {
    struct survey *survey = data;
    struct plugin_file file;
    survey->ok = plugin_file_open(&file, survey->path, &survey->err);
    for (; survey->ok && survey->count < file.count; survey->count++)
        note_facts(&survey->facts[survey->count], &file.tables[survey->count]);
}

/* Only its presence in a stand-in matters. */
static void unbound_tunings(const struct innorm_job *job, innorm_offer *offer, void *context) {
    (void)job, (void)offer, (void)context;
}

static struct innorm_provider stand_in(const struct plugin_facts *facts) {
    return (struct innorm_provider){
        .size = sizeof(struct innorm_provider),
        .name = facts->name,
        .device = facts->device,
        .any_device = facts->any_device,
        .summary = facts->summary,
        .peer = facts->peer,
        .opt_in = facts->opt_in,
        .understands = facts->understands,
        .role = facts->role,
        .takes_options = facts->takes_options,
        .tunings = facts->tunes ? unbound_tunings : NULL,
        .unavailable = facts->unavailable[0] ? facts->unavailable : NULL,
    };
}

static bool name_is_free(const char *name, struct error *err) {
    /* Words of --providers and of the table, and the files that --dump writes beside a row's. */
    static const char *const reserved[] = {"all",  "copy",     "x",        "scale",
                                           "bias", "residual", "reference"};
    for (size_t i = 0; i < sizeof reserved / sizeof *reserved; i++)
        if (strcasecmp(name, reserved[i]) == 0)
            return FAIL(err, "the name \"%s\" is reserved", name);
    const struct provider_table *table = plugins_table();
    for (size_t i = 0; i < table->count; i++) {
        const struct plugin *holder = plugin_of(table->providers[i]);
        if (strcasecmp(name, table->providers[i]->name) == 0)
            return FAIL(err, "the name \"%s\" is already taken by %s", name,
                        holder ? holder->given : "a built-in provider");
    }
    return true;
}

static bool enlist(const struct plugin *model, const struct plugin_facts *facts,
                   struct error *err) {
    if (!name_is_free(facts->name, err))
        return false;
    size_t count = plugins_table()->count;
    const struct innorm_provider **grown = reallocarray(providers, count + 1, sizeof(void *));
    if (!grown)
        return FAIL(err, "out of memory");
    memcpy(grown, provider_builtins.providers, provider_builtins.count * sizeof(void *));
    all = (struct provider_table){providers = grown, count};
    struct plugin *plugin = malloc(sizeof *plugin);
    if (!plugin)
        return FAIL(err, "out of memory");
    *plugin = *model;
    plugin->path = strdup(model->path);
    plugin->library = strdup(model->library);
    plugin->facts = *facts;
    plugin->table = stand_in(&plugin->facts);
    providers[all.count++] = &plugin->table;
    return (plugin->path && plugin->library) || FAIL(err, "out of memory");
}

static bool enlist_broken(const struct plugin *model, const struct error *cause,
                          struct error *err) {
    struct plugin_facts facts = {.summary = "a plugin that did not load"};
    snprintf(facts.unavailable, sizeof facts.unavailable, "while loading: %.400s", cause->text);
    const char *file = basename(model->given);
    snprintf(facts.name, sizeof facts.name, "%.30s", file);
    for (int number = 2;; number++) {
        for (char *at = facts.name; *(at += strspn(at, PLUGIN_NAME_CHARACTERS));)
            *at = '_';
        if (name_is_free(facts.name, err))
            return enlist(model, &facts, err);
        snprintf(facts.name, sizeof facts.name, "%.28s-%d", file, number);
    }
}

static bool is_source(const char *path) {
    return plugin_is_source(path) || python_is_source(path);
}

static bool add_surveyed(struct plugin *model, struct error *err) {
    /* In a store of files by their hashes, only the link has the name that tells the language. */
    const char *named =
        is_source(model->given) && !is_source(model->path) ? model->given : model->path;
    model->library = plugin_is_source(named) ? plugin_compile(named, err) : strdup(named);
    if (!model->library)
        return false;
    struct survey survey = {.path = model->library};
    struct error cause;
    model->survey = isolate(take_survey, &survey, sizeof survey, child_timeout_s, &cause);
    if (model->survey == ISOLATED_NOT_STARTED)
        return FAIL(err, "%s", cause.text);
    if (model->survey != ISOLATED_DONE)
        return enlist_broken(model, &cause, err);
    for (size_t i = 0; i < survey.count; i++)
        if (!enlist(model, &survey.facts[i], err))
            return false;
    return survey.ok || FAIL(err, "%s", survey.err.text);
}

static bool is_added(const char *path) {
    for (size_t i = provider_builtins.count; i < all.count; i++)
        if (strcmp(plugin_of(providers[i])->path, path) == 0)
            return true;
    return false;
}

/* With a real path, dlopen searches nowhere, so a bare name means the current folder's file. */
bool plugins_add(const char *given, double timeout_s, struct error *err) {
    child_timeout_s = timeout_s;
    struct plugin model = {.given = given, .path = realpath(given, NULL)};
    struct stat status;
    bool ok = (model.path && stat(model.path, &status) == 0 && access(model.path, R_OK) == 0) ||
              FAIL(err, "%s", strerror(errno));
    ok = ok && (S_ISREG(status.st_mode) || FAIL(err, "it is not a file"));
    ok = ok && (is_added(model.path) || add_surveyed(&model, err));
    free(model.path);
    free(model.library);
    return ok;
}

bool plugin_bind(struct plugin *plugin, struct error *err) {
    if (plugin->own)
        return true;
    struct plugin_file file;
    if (!plugin_file_open(&file, plugin->library, err))
        return false;
    for (size_t i = 0; i < file.count; i++) {
        const struct innorm_provider *table = &file.tables[i];
        if (strcmp(table->name, plugin->facts.name) != 0 || table->device != plugin->facts.device)
            continue;
        if (table->unavailable)
            return FAIL(err, "%s", table->unavailable);
        plugin->own = file.own[i];
        plugin->table = *table;
        plugin->table.load = NULL; /* it has been called */
        return true;
    }
    return FAIL(err, "the library has changed, and no longer has this provider");
}

struct question {
    const struct innorm_provider *provider;
    const char *options;
    bool ok;
    struct error err;
};

static void ask(void *data) {
    struct question *q = data;
    struct plugin *plugin = plugin_of(q->provider);
    innorm_message why = {"it gave no reason"};
    q->ok = (!plugin || plugin_bind(plugin, &q->err)) &&
            (!q->provider->check_options || q->provider->check_options(q->options, &why) ||
             FAIL(&q->err, "%.*s", (int)sizeof why.text, why.text));
}

bool plugin_accepts_options(const struct innorm_provider *provider, const char *options,
                            struct error *err) {
    const struct plugin *plugin = plugin_of(provider);
    if (plugin && !plugin->facts.checks_options)
        return true;
    struct question question = {.provider = provider, .options = options};
    if (isolate(ask, &question, sizeof question, plugin ? child_timeout_s : 0, err) !=
        ISOLATED_DONE)
        return FAIL_IN(err, "while checking the options");
    return question.ok || FAIL(err, "%s", question.err.text);
}

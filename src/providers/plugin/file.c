#include "providers/plugin/file.h"

#include "providers/python/host.h"

#include <dlfcn.h>
#include <fenv.h>
#include <string.h>

#define ENTRY "innorm_plugin_entry"

static void *open_library(const char *path, struct error *err) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (library)
        return library;
    const char *cause = dlerror();
    size_t length = strlen(path);
    if (strncmp(cause, path, length) == 0 && cause[length] == ':')
        cause += length + strlen(": ");
    if (strstr(cause, "undefined symbol"))
        error_set(err, "%s; link the plugin with the library that defines it", cause);
    else if (strstr(cause, "cannot open shared object file: No such file"))
        error_set(err, "it needs a library that was not found (%s); set LD_LIBRARY_PATH", cause);
    else
        error_set(err,
                  "cannot load it as a shared library (%s); build one with -shared -fPIC, or give "
                  "a .c, .cu or .py file",
                  cause);
    return NULL;
}

static bool check_table(const struct innorm_provider *table, struct error *err) {
    const char *name = table->name;
    if (!name || !name[0])
        return FAIL(err, "it has no name");
    if (name[strspn(name, PLUGIN_NAME_CHARACTERS)] || strlen(name) > PLUGIN_NAME_LENGTH ||
        name[0] == '-')
        return FAIL(err,
                    "the name \"%.80s\" is not allowed: expected up to %d letters, digits and "
                    "\"_-.+\", with no \"-\" first",
                    name, PLUGIN_NAME_LENGTH);
    if (table->device != INNORM_CPU && table->device != INNORM_CUDA)
        return FAIL(err, "the device of \"%s\" is neither INNORM_CPU nor INNORM_CUDA", name);
    if ((unsigned)table->role > INNORM_ROLE_BASELINE)
        return FAIL(err, "the role of \"%s\" is not an innorm_role", name);
    if (!table->unavailable && !(table->prepare && table->run))
        return FAIL(err, "\"%s\" has no `%s` function", name, table->run ? "prepare" : "run");
    return true;
}

static bool read_table(struct innorm_provider *table, const struct innorm_provider *own,
                       struct error *err) {
    if (own->size < offsetof(struct innorm_provider, release) || own->size % sizeof(void *))
        return FAIL(err, "its `size` is %zu; set it to sizeof(struct innorm_provider)", own->size);
    *table = (struct innorm_provider){0};
    memcpy(table, own, own->size < sizeof *table ? own->size : sizeof *table);
    table->takes_options |= table->check_options || table->tunings;
    if (!check_table(table, err))
        return false;
    if (table->load && !table->unavailable)
        table->unavailable = table->load();
    return true;
}

static bool enter_library(const char *path, const struct innorm_plugin **plugin,
                          struct error *err) {
    void *library = open_library(path, err);
    if (!library)
        return false;
    const struct innorm_plugin *(*entry)(void);
    *(void **)&entry = dlsym(library, ENTRY);
    if (!entry)
        return FAIL(err, "it does not export " ENTRY "; end its source with "
                         "INNORM_PLUGIN(&your_provider), from innorm_provider.h");
    *plugin = entry();
    return *plugin || FAIL(err, ENTRY " returned NULL");
}

static bool enter_python(const char *path, const struct innorm_plugin **plugin, struct error *err) {
    innorm_message why = {"it is a link to Python source, so its own name must end with .py"};
    *plugin = python_host ? python_host->open(path, &why) : NULL;
    return *plugin || FAIL(err, "%s", why.text);
}

/* A library that was linked with -ffast-math turns on flush-to-zero as it loads, which would change
 * the other providers' results and the reference. */
bool plugin_file_open(struct plugin_file *file, const char *path, struct error *err) {
    const struct innorm_plugin *plugin = NULL;
    fenv_t before;
    fegetenv(&before);
    bool entered = (python_is_source(path) ? enter_python : enter_library)(path, &plugin, err);
    fesetenv(&before);
    if (!entered)
        return false;
    if (plugin->version != INNORM_PLUGIN_VERSION)
        return FAIL(err,
                    "it was built for plugin version %d, and this tool takes version %d; build it "
                    "again with this tool's innorm_provider.h",
                    plugin->version, INNORM_PLUGIN_VERSION);
    for (file->count = 0; plugin->providers && plugin->providers[file->count]; file->count++) {
        size_t i = file->count;
        if (i == PLUGIN_MOST_PROVIDERS)
            return FAIL(err, "it lists more than %d providers", PLUGIN_MOST_PROVIDERS);
        file->own[i] = plugin->providers[i];
        if (!read_table(&file->tables[i], file->own[i], err))
            return FAIL_IN(err, "provider %zu", i + 1);
    }
    return file->count > 0 || FAIL(err, "it lists no provider");
}

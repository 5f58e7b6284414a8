#include "providers/onednn/library.h"

#include "base/error.h"

#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>

#define LIBRARY "libdnnl.so.3"
enum { OLDEST_MINOR = 6 }; /* the first with a JIT for instance norm */

struct onednn_library dnnl;

static bool find_functions(void *library, struct error *err) {
    const char *lacking = NULL;
#define FIND(name)                                                                                 \
    dnnl.name = dlsym(library, "dnnl_" #name);                                                     \
    lacking = dnnl.name ? lacking : "dnnl_" #name;
    ONEDNN_FUNCTIONS(FIND)
#undef FIND
    if (dnnl.version && dnnl.version()->minor < OLDEST_MINOR)
        return FAIL(err, LIBRARY " is oneDNN 3.%d, and 3.%d or later is needed",
                    dnnl.version()->minor, OLDEST_MINOR);
    return !lacking || FAIL(err, LIBRARY " has no %s", lacking);
}

/* A second pool of threads would ignore --threads, and spin while the other providers are timed. */
static bool shares_our_threads(void *library) {
    return dnnl.version()->cpu_runtime == DNNL_RUNTIME_OMP &&
           dlsym(library, "omp_get_max_threads") == (void *)omp_get_max_threads;
}

static bool load(struct error *err) {
    void *library = dlopen(LIBRARY, RTLD_LAZY);
    if (!library)
        return FAIL(err, "%s; put oneDNN's lib folder in LD_LIBRARY_PATH", dlerror());
    if (!find_functions(library, err))
        return false;
    if (!shares_our_threads(library))
        return FAIL(err, LIBRARY " does not run on this program's OpenMP runtime; run make onednn "
                                 "for one that does");
    dnnl_status_t status = dnnl.engine_create(&dnnl.engine, dnnl_cpu, 0);
    if (status == dnnl_success)
        status = dnnl.stream_create(&dnnl.stream, dnnl.engine, dnnl_stream_default_flags);
    return status == dnnl_success || FAIL(err, "oneDNN cannot start: %s", dnnl.status2str(status));
}

const char *onednn_load(void) {
    static struct error why;
    static bool tried, loaded;
    if (!tried)
        loaded = load(&why);
    tried = true;
    return loaded ? NULL : why.text;
}

innorm_status onednn_status(dnnl_status_t status, innorm_message *why) {
    if (status == dnnl_success)
        return INNORM_OK;
    innorm_status ours = INNORM_DEVICE_ERROR;
    if (status == dnnl_unimplemented || status == dnnl_invalid_arguments)
        ours = INNORM_UNSUPPORTED;
    if (status == dnnl_out_of_memory)
        ours = INNORM_NO_MEMORY;
    return innorm_fail(why, ours, "oneDNN says %s", dnnl.status2str(status));
}

void onednn_version(char *text, size_t size) {
    const dnnl_version_t *version = dnnl.version();
    snprintf(text, size, "%d.%d.%d", version->major, version->minor, version->patch);
}

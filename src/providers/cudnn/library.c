#include "providers/cudnn/library.h"

#include "base/error.h"

#include <dlfcn.h>

#define LIBRARY "libcudnn.so.9"

struct cudnn_library cudnn;

/* RTLD_GLOBAL, so that the parts that cuDNN loads later bind as they would had it been linked. */
static bool load(struct error *err) {
    void *library = dlopen(LIBRARY, RTLD_LAZY | RTLD_GLOBAL);
    if (!library)
        return FAIL(err, "%s; put the lib folder of cuDNN 9 in LD_LIBRARY_PATH", dlerror());
    const char *lacking = NULL;
#define FIND(name)                                                                                 \
    cudnn.name = dlsym(library, "cudnn" #name);                                                    \
    lacking = cudnn.name ? lacking : "cudnn" #name;
    CUDNN_FUNCTIONS(FIND)
#undef FIND
    return !lacking || FAIL(err, LIBRARY " has no %s", lacking);
}

const char *cudnn_load(void) {
    static struct error why;
    static bool tried, loaded;
    if (!tried)
        loaded = load(&why);
    tried = true;
    return loaded ? NULL : why.text;
}

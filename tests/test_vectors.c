/* Outside test cases: each folder under $INNORM_VECTORS holds a case.json and its .npy files. */
#include "support/runs.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>

static void run_vectors(enum device_wanted device, const char *providers) {
    const char *folder = getenv("INNORM_VECTORS");
    if (!folder || !folder[0])
        skip();
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/*/case.json", folder);
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0)
        fail_msg("nothing matches %s", pattern);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        struct config config;
        struct error err;
        if (!config_load(&config, found.gl_pathv[i], NULL, &err))
            fail_msg("%s", err.text);
        struct run_options options = {.device = {device, 0}, .check_only = true};
        struct result result =
            run_providers(&provider_builtins, providers, options, config.cases, config.case_count);
        assert_all_accurate(&result);
        result_free(&result);
        config_free(&config);
    }
    globfree(&found);
}

static void vectors_pass_on_the_cpu(void **state) {
    (void)state;
    run_vectors(DEVICE_CPU, "cpu");
}

static void vectors_pass_on_the_gpu(void **state) {
    (void)state;
    skip_without_gpu();
    run_vectors(DEVICE_CUDA, OUR_GPU_PROVIDERS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vectors_pass_on_the_cpu),
        cmocka_unit_test(vectors_pass_on_the_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

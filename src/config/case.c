#include "config/case.h"

#include "config/scalar.h"
#include "config/value.h"
#include "config/write.h"

#include <pthread.h>

static struct bench_case defaults = {
    .name = "",
    .problem = {.size = sizeof(innorm_problem), .c = 1, .input_scale = 1, .output_scale = 1},
    .dy_data = {DATA_NORMAL, 0, 1},
    .rank = CASE_MAX_RANK,
    .threshold = -1,
};

static void read_defaults(void) {
    for (const struct key *key = keys; key < keys + KEY_TOTAL; key++) {
        cJSON json = scalar_of_text(key->fallback);
        struct value value;
        struct error unused;
        if (key->fallback && value_read(key, &json, NULL, &value, &unused))
            key_set(key, &defaults, &value.as);
    }
    defaults.problem.output_dtype = defaults.problem.dtype;
}

const struct bench_case *case_defaults(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_defaults);
    return &defaults;
}

void case_init(struct bench_case *c) {
    *c = *case_defaults();
}

void case_finish(struct bench_case *c) {
    c->problem.spatial = c->d * c->h * c->w;
    c->problem.flags = (c->affine == AFFINE_SAMPLE ? INNORM_SAMPLE_WEIGHTS : 0) |
                       (c->pre_bias ? INNORM_PRE_BIAS : 0) |
                       (c->pass == PASS_BACKWARD ? INNORM_BACKWARD : 0) |
                       (c->stats == STATS_GIVEN ? INNORM_GIVEN_STATISTICS : 0);
    if (c->problem.groups == c->problem.c)
        c->problem.groups = 0;
    case_write_id(c);
}

double case_tolerance(const struct bench_case *c, const char *provider) {
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(provider, ":"), provider);
    for (size_t i = 0; i < c->tolerance.provider_count; i++)
        if (same_word(c->tolerance.providers[i].provider, name))
            return c->tolerance.providers[i].units;
    return c->tolerance.units;
}

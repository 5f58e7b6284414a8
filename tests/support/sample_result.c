#include "support/sample_result.h"

#include <string.h>

enum { PROVIDERS = 5 };

static const char *const providers[PROVIDERS] = {"16x2", "8x4", "tuned", "cudnn-bn", "cudnn-graph"};
static const enum row_role roles[PROVIDERS] = {ROLE_RIVAL, ROLE_RIVAL, ROLE_LEAD, ROLE_BASELINE,
                                               ROLE_VENDOR};

static const struct sample {
    const char *keys;
    double copy_us, us[PROVIDERS];
    enum row_status status[PROVIDERS];
} samples[] = {
    {"{\"id\":\"a\",\"name\":\"stem\",\"dtype\":\"fp16\",\"format\":\"nhwc\",\"count\":3}",
     10,
     {40, 20, 12, 120, 60},
     {[4] = ROW_WRONG}},
    {"{\"id\":\"b\",\"dtype\":\"fp16\",\"format\":\"nhwc\"}", 100, {200, 400, 150, 600, 300}, {0}},
    {"{\"id\":\"c\",\"dtype\":\"fp16\",\"format\":\"nchw\"}",
     5,
     {10, 1, 8},
     {[1] = ROW_WRONG, [3] = ROW_CRASHED, [4] = ROW_UNSUPPORTED}},
};

static void add_samples(struct timing *timing, double median_us) {
    timing_add(timing, 3 * median_us);
    timing_add(timing, median_us / 2);
    timing_add(timing, median_us);
}

static void add_row(struct case_result *record, const struct sample *sample, int i) {
    bool peer = strstr(providers[i], "cudnn");
    struct row *row = case_result_add_row(record, providers[i], peer);
    row->role = roles[i];
    if (sample->status[i] != ROW_OK)
        row_fail(row, sample->status[i], "why %s is not ok", providers[i]);
    if (sample->us[i] == 0)
        return;
    add_samples(&row->timing, sample->us[i]);
    row->error_units = sample->status[i] == ROW_OK ? 0.75 : 4096;
    if (!peer)
        row->max_diff_vs_cudnn = 0.00390625;
}

int sample_make(void **state) {
    static struct result result;
    result = (struct result){
        .complete = true,
        .environment = cJSON_Parse("{\"device\":\"Some GPU\",\"cudnn\":\"9.1\"}"),
    };
    for (size_t i = 0; i < sizeof samples / sizeof *samples; i++) {
        struct case_result record;
        case_result_init(&record, cJSON_Parse(samples[i].keys));
        record.bytes = 2.4e6 * samples[i].copy_us;
        add_samples(&record.copy.timing, samples[i].copy_us);
        for (int j = 0; j < PROVIDERS; j++)
            add_row(&record, &samples[i], j);
        case_result_derive(&record);
        result_add_case(&result, &record);
    }
    *state = &result;
    return 0;
}

int sample_free(void **state) {
    result_free(*state);
    return 0;
}

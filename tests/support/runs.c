#include "support/runs.h"

#include "device/host.h"
#include "providers/builtin.h"
#include "result/rank.h"

enum { OUR_ERROR_UNITS = 16, MAX_SHOWN = 40 };

void skip_without_gpu(void) {
    if (provider_tuned.unavailable || host_hides_gpus() || !host_has_nvidia_gpu())
        skip();
}

struct result run_providers(const struct provider_table *table, const char *names,
                            struct run_options options, const struct bench_case *cases,
                            size_t count) {
    struct provider_list list;
    struct run_request request = {
        .options = options, .cases = cases, .case_count = count, .providers = &list};
    struct result result = {0};
    struct error err;
    int stop_signal;
    if (!provider_list_parse(&list, table, names, &err) ||
        !run_collect(&request, &result, &stop_signal, &err))
        fail_msg("%s", err.text);
    provider_list_free(&list);
    assert_int_equal(result.case_count, count);
    return result;
}

void assert_all_accurate(const struct result *result) {
    int failures = 0;
    for (size_t i = 0; i < result->case_count; i++) {
        const struct case_result *record = &result->cases[i];
        const char *id = case_text(record, "id");
        assert_true(record->row_count > 0);
        if (record->mismatch && failures++ < MAX_SHOWN)
            print_error("%s: %s\n", id, record->mismatch);
        for (const struct row *row = record->rows; row < record->rows + record->row_count; row++)
            if (!(row->status == ROW_OK && row->error_units <= OUR_ERROR_UNITS &&
                  !row_is_fragile(row)) &&
                failures++ < MAX_SHOWN)
                print_error("%s, %s: %s at %g units: %s\n    %s\n", id, row->provider,
                            row_status_name(row->status), row->error_units,
                            row->reason ? row->reason : row->fragile,
                            row->reproduce ? row->reproduce : "");
    }
    assert_int_equal(failures, 0);
}

/* A record to each row. Text is always quoted, and a number never. */
#include "report/escape.h"
#include "report/form.h"
#include "result/rank.h"

#include <math.h>
#include <string.h>

/* One function writes both the titles and the values, so that the two cannot part. */
struct line {
    FILE *out;
    bool titles, started;
};

/* Whether the value is still to be written. */
static bool begin_field(struct line *line, const char *title) {
    fprintf(line->out, "%s%s", line->started ? "," : "", line->titles ? title : "");
    line->started = true;
    return !line->titles;
}

static void put_text(struct line *line, const char *title, const char *text) {
    if (!begin_field(line, title) || !text || !*text)
        return;
    /* A spreadsheet takes these for a formula even inside quotes, unless an apostrophe leads. */
    char first = text[strspn(text, " \n")];
    fputs(first && strchr("=+-@", first) ? "\"'" : "\"", line->out);
    escape_write(line->out, LANGUAGE_CSV, text);
    fputc('"', line->out);
}

static void put_number(struct line *line, const char *title, double value) {
    if (begin_field(line, title) && !isnan(value))
        fprintf(line->out, value == floor(value) ? "%.15g" : "%.6g", value);
}

static void put_flag(struct line *line, const char *title, bool value) {
    if (begin_field(line, title))
        fputs(value ? "true" : "false", line->out);
}

/* `row` may be NULL. */
static void put_marks(struct line *line, const struct row *row) {
    put_text(line, "fragile", row ? row->fragile : NULL);
    put_flag(line, "implausible", row && row->implausible);
}

/* A key that a record lacks has its default. */
static void put_family(struct line *line, const struct case_result *record) {
    const char *affine = case_text(record, "affine"), *stats = case_text(record, "stats");
    put_number(line, "groups", case_number(record, "groups", case_number(record, "C", NAN)));
    put_text(line, "affine",
             *affine                             ? affine
             : case_flag(record, "affine", true) ? "true"
                                                 : "false");
    put_flag(line, "pre_bias", case_flag(record, "pre_bias", false));
    put_text(line, "stats", *stats ? stats : "computed");
    put_text(line, "post_ops", case_text(record, "post_ops"));
    put_text(line, "pass", *case_text(record, "pass") ? case_text(record, "pass") : "forward");
}

static void put_row(struct line line, const struct result *result, const char *file,
                    const struct case_result *record, const struct row *row) {
    static const char *const texts[] = {"id",           "name",   "dtype",
                                        "output_dtype", "format", "activation"};
    static const char *const numbers[] = {"N", "C", "D", "H", "W", "count"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        put_text(&line, texts[i], case_text(record, texts[i]));
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        put_number(&line, numbers[i], case_number(record, numbers[i], NAN));
    put_number(&line, "bytes", record->bytes);
    put_text(&line, "provider", row->provider);
    put_flag(&line, "peer", row->peer);
    put_text(&line, "status", row_status_name(row->status));
    put_number(&line, "median_us", row->timing.median_us);
    put_number(&line, "copy_us", record->copy.timing.median_us);
    put_number(&line, "vs_copy", row->vs_copy);
    put_number(&line, "gb_per_s", row->gb_per_s);
    put_number(&line, "speedup", case_speedup(record, row));
    put_number(&line, "error_units", row->error_units);
    put_number(&line, "max_abs_error", row->max_abs_error);
    put_number(&line, "max_diff_vs_cudnn", row->max_diff_vs_cudnn);
    put_text(&line, "detail", row->detail);
    put_text(&line, "reason", row->reason);
    put_text(&line, "notes", row->notes);
    put_text(&line, "mismatch", record->mismatch);
    put_text(&line, "device", result_fact(result, "device"));
    put_text(&line, "commit", result_fact(result, "commit"));
    put_flag(&line, "complete", result->complete);
    put_text(&line, "file", file);
    put_text(&line, "probes", row->probes);
    put_text(&line, "probe", row->probe);
    put_marks(&line, row);
    put_flag(&line, "expected_matches", record->expected_matches);
    put_family(&line, record);
    fputc('\n', line.out);
}

static bool print_runs(FILE *out, const struct runs *runs) {
    put_row((struct line){out, true, false}, runs->results, NULL, &(struct case_result){0},
            &(struct row){0});
    for (size_t r = 0; r < runs->count; r++) {
        const struct result *result = &runs->results[r];
        for (size_t i = 0; i < result->case_count; i++)
            for (size_t j = 0; j < result->cases[i].row_count; j++)
                put_row((struct line){.out = out}, result, runs->labels[r], &result->cases[i],
                        &result->cases[i].rows[j]);
    }
    return true;
}

static void put_compared(struct line line, const struct compared_row *row) {
    put_text(&line, "id", row->id);
    put_text(&line, "name", row->name);
    put_text(&line, "provider", row->provider);
    put_flag(&line, "peer", row->peer);
    put_text(&line, "verdict", change_name(row->change));
    put_flag(&line, "fails", row->fails);
    put_number(&line, "base_us", row->base_us);
    put_number(&line, "new_us", row->new_us);
    put_number(&line, "ratio", row->ratio);
    put_number(&line, "low", row->low);
    put_number(&line, "high", row->high);
    put_number(&line, "threshold", row->threshold);
    put_text(&line, "note", row->note);
    put_marks(&line, row->new_row);
    fputc('\n', line.out);
}

static bool print_comparison(FILE *out, const struct comparison *comparison) {
    put_compared((struct line){out, true, false}, &(struct compared_row){0});
    for (size_t i = 0; i < comparison->row_count; i++)
        put_compared((struct line){.out = out}, &comparison->rows[i]);
    return true;
}

const struct report_form csv_form = {"csv", print_runs, print_comparison, NULL};

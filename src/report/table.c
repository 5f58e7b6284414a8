#include "report/table.h"

#include "report/grid.h"
#include "report/phrases.h"
#include "result/rank.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { REMARK_INDENT = 8 };

/* Appends "<before><the fact><after>" to `line`, if the environment has that fact. */
static void append_fact(char **line, const cJSON *environment, const char *key, const char *before,
                        const char *after) {
    const cJSON *fact = cJSON_GetObjectItemCaseSensitive(environment, key);
    char *text = NULL;
    if (cJSON_IsString(fact) && fact->valuestring[0])
        text_set(&text, "%s%s%s", before, fact->valuestring, after);
    else if (cJSON_IsNumber(fact))
        text_set(&text, "%s%g%s", before, fact->valuedouble, after);
    if (text)
        text_append(line, ", ", text);
    free(text);
}

/* A processor's name may not say that it is one. */
static const char *device_label(const cJSON *environment) {
    const char *kind = cJSON_GetStringValue(cJSON_GetObjectItem(environment, "device_kind"));
    return kind && strcmp(kind, "cpu") == 0 ? "Device: CPU, " : "Device: ";
}

void table_heading(const struct page *page, const cJSON *environment) {
    const struct {
        int line;
        const char *key, *before, *after;
    } facts[] = {
        {0, "device", device_label(environment), ""},
        {1, "device_reason", "", ""},
        {2, "driver", "driver ", ""},
        {2, "cuda", "CUDA ", ""},
        {2, "cudnn", "cuDNN ", ""},
        {2, "threads", "threads: ", ""},
        {2, "cache", "cache: ", ""},
        {2, "commit", "commit: ", ""},
    };
    char *lines[3] = {0};
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        append_fact(&lines[facts[i].line], environment, facts[i].key, facts[i].before,
                    facts[i].after);
    for (int i = 0; i < 3; i++) {
        if (lines[i])
            page_paragraph(page, i ? STYLE_PLAIN : STYLE_BOLD, i ? 8 : 0, "%s", lines[i]);
        free(lines[i]);
    }
}

enum column { TIME, BANDWIDTH, VS_COPY, SPEEDUP, ERROR, DIFFERENCE, COLUMN_COUNT };

static const struct {
    const char *title;
    enum figure kind;
    int width;
} columns[COLUMN_COUNT] = {
    [TIME] = {"time (us)", FIGURE_TIME, 10},     [BANDWIDTH] = {"GB/s", FIGURE_PLAIN, 9},
    [VS_COPY] = {"vs copy", FIGURE_RATIO, 10},   [SPEEDUP] = {"speed-up", FIGURE_RATIO, 10},
    [ERROR] = {"error units", FIGURE_PLAIN, 13}, [DIFFERENCE] = {"diff vs cuDNN", FIGURE_SMALL, 15},
};

static double cell(const struct case_result *record, const struct row *row, enum column column) {
    if (column == SPEEDUP)
        return case_speedup(record, row);
    const double cells[COLUMN_COUNT] = {
        [TIME] = row->timing.median_us,
        [BANDWIDTH] = row->gb_per_s,
        [VS_COPY] = row->vs_copy,
        [ERROR] = row->error_units,
        [DIFFERENCE] = row->max_diff_vs_cudnn,
    };
    return cells[column];
}

/* A column with nothing in it is left out: there is no cuDNN on a CPU, and no time in a check. */
static void choose_columns(const struct case_result *record, bool shown[COLUMN_COUNT]) {
    for (int column = 0; column < COLUMN_COUNT; column++) {
        shown[column] = column == ERROR;
        for (size_t i = 0; i < record->row_count && !shown[column]; i++)
            shown[column] = !isnan(cell(record, &record->rows[i], column));
    }
}

static void print_title(const struct page *page, const struct case_result *record) {
    const char *name = case_text(record, "name");
    double count = case_number(record, "count", 1);
    char *title = NULL;
    text_set(&title, "%s%s%s", case_text(record, "id"), *name ? "  " : "", name);
    if (title && count != 1)
        text_set(&title, "%s  (%.15g in the model)", title, count);
    fputc('\n', page->out);
    page_paragraph(page, STYLE_BOLD, 0, "%s", title ? title : "");
    free(title);
    if (record->mismatch)
        page_paragraph(page, STYLE_BAD, 4, "%s", record->mismatch);
    if (record->expected_matches)
        page_paragraph(page, STYLE_PLAIN, 4, PHRASE_MATCHES ".");
}

static void print_column_titles(const struct page *page, const bool shown[COLUMN_COUNT]) {
    page_style(page, STYLE_DIM);
    page_label(page, "    ", "provider", TABLE_LABEL_WIDTH);
    for (int column = 0; column < COLUMN_COUNT; column++)
        if (shown[column])
            fprintf(page->out, "%*s", columns[column].width, columns[column].title);
    fputs("  verdict", page->out);
    page_end_line(page);
}

static void print_row(const struct page *page, const struct case_result *record,
                      const struct row *row, const bool shown[COLUMN_COUNT]) {
    bool wins = row == case_winner(record);
    enum style style = wins                                        ? STYLE_GOOD
                       : row_is_faulty(row)                        ? STYLE_BAD
                       : row->status != ROW_OK || row->implausible ? STYLE_WARNING
                                                                   : STYLE_PLAIN;
    page_style(page, style);
    page_label(page, wins ? "  * " : "    ", row->provider, TABLE_LABEL_WIDTH);
    for (int column = 0; column < COLUMN_COUNT; column++)
        if (shown[column])
            page_figure(page, columns[column].kind, cell(record, row, column),
                        columns[column].width);
    fprintf(page->out, "  %s", row_status_name(row->status));
    page_end_line(page);
    if (row->reason)
        page_paragraph(page, STYLE_PLAIN, REMARK_INDENT, "%s", row->reason);
    char *marks = phrase_marks(row);
    if (marks)
        page_paragraph(page, STYLE_WARNING, REMARK_INDENT, "%s", marks);
    free(marks);
    if (row->notes)
        page_paragraph(page, STYLE_WARNING, REMARK_INDENT, "note: %s", row->notes);
    if (row->reproduce) {
        page_paragraph(page, STYLE_DIM, REMARK_INDENT, "to reproduce:");
        page_command(page, REMARK_INDENT, row->reproduce);
    }
}

static void print_copy(const struct page *page, const struct case_result *record) {
    page_style(page, STYLE_DIM);
    page_label(page, "    ", "copy (limit)", TABLE_LABEL_WIDTH);
    for (int column = TIME; column <= BANDWIDTH; column++)
        page_figure(page, columns[column].kind, cell(record, &record->copy, column),
                    columns[column].width);
    page_end_line(page);
}

void table_case(const struct page *page, const struct case_result *record) {
    bool shown[COLUMN_COUNT];
    choose_columns(record, shown);
    print_title(page, record);
    print_column_titles(page, shown);
    for (size_t i = 0; i < record->row_count; i++)
        print_row(page, record, &record->rows[i], shown);
    if (shown[TIME] && !isnan(record->copy.timing.median_us))
        print_copy(page, record);
    table_case_tuning(page, record);
}

static bool print_cases(const struct page *page, const struct result *result, bool details) {
    struct grid grid = {0};
    for (size_t i = 0; i < result->case_count; i++)
        grid_allow_for(&grid, case_text(&result->cases[i], "id"));
    bool brief = !details && grid_begin(&grid, page, result, grid_has_times(result));
    for (size_t i = 0; i < result->case_count; i++) {
        if (brief)
            grid_case(&grid, page, &result->cases[i]);
        else
            table_case(page, &result->cases[i]);
    }
    return !brief || grid_end(&grid, page, result);
}

bool table_report(const struct page *page, const struct result *results, size_t count,
                  bool details) {
    for (const struct result *result = results; result < results + count; result++) {
        if (result != results)
            fputc('\n', page->out);
        table_heading(page, result->environment);
        if (!print_cases(page, result, details) || !table_summary(page, result))
            return false;
    }
    return true;
}

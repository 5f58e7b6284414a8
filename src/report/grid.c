#include "report/grid.h"

#include "base/printable.h"
#include "report/phrases.h"
#include "result/rank.h"
#include "result/tunings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A cell holds a space and "crashed", or a time and its signs. */
enum { CELL_WIDTH = 8, LEAST_ID_WIDTH = 4 };

static int text_width(const char *text) {
    return (int)printable_width(text, strlen(text));
}

static int column_width(const char *title) {
    return text_width(title) < CELL_WIDTH ? CELL_WIDTH : text_width(title) + 1;
}

void grid_allow_for(struct grid *grid, const char *id) {
    if (text_width(id) > grid->id_width)
        grid->id_width = text_width(id);
}

bool grid_has_times(const struct result *result) {
    for (const struct case_result *c = result->cases; c < result->cases + result->case_count; c++)
        for (const struct row *row = c->rows; row < c->rows + c->row_count; row++)
            if (!isnan(row->timing.median_us))
                return true;
    return false;
}

static void print_cell(const struct page *page, enum style style, const char *title,
                       const char *text) {
    int padding = column_width(title) - text_width(text);
    page_style(page, style);
    fprintf(page->out, "%*s", padding > 0 ? padding : 1, "");
    printable_write(page->out, text, strlen(text));
}

bool grid_begin(struct grid *grid, const struct page *page, const struct result *result,
                bool timed) {
    const struct series_set *providers = &grid->providers;
    series_collect(&grid->providers, result, SERIES_ALL);
    int room = page->columns;
    for (int i = 0; i < providers->count; i++)
        room -= column_width(providers->items[i].provider);
    if (room < LEAST_ID_WIDTH || providers->count == 0 || providers->count == SERIES_LIMIT)
        return false;
    for (size_t i = 0; i < result->case_count; i++)
        if (tuned_pair_of(&result->cases[i]).best)
            return false;
    /* The copy gives way only where that keeps every case to one line. */
    grid_allow_for(grid, "case");
    grid->timed = timed;
    grid->shows_copy = timed && room >= LEAST_ID_WIDTH + CELL_WIDTH &&
                       (room >= grid->id_width + CELL_WIDTH || room < grid->id_width);
    room -= grid->shows_copy ? CELL_WIDTH : 0;
    grid->id_width = room < grid->id_width ? room : grid->id_width;

    fputc('\n', page->out);
    page_style(page, STYLE_BOLD);
    page_label(page, "", "case", grid->id_width);
    for (int i = 0; i < providers->count; i++)
        print_cell(page, STYLE_BOLD, providers->items[i].provider, providers->items[i].provider);
    if (grid->shows_copy)
        print_cell(page, STYLE_BOLD, "", "copy");
    page_end_line(page);
    return true;
}

static void print_row(const struct page *page, const struct case_result *record,
                      const char *provider) {
    const struct row *row = case_find_row(record, provider);
    if (!row || row->status == ROW_UNSUPPORTED) {
        print_cell(page, STYLE_DIM, provider, "-");
        return;
    }
    if (row->status != ROW_OK) {
        print_cell(page, row_is_faulty(row) ? STYLE_BAD : STYLE_WARNING, provider,
                   row_status_name(row->status));
        return;
    }
    bool wins = row == case_winner(record), fragile = row_is_fragile(row);
    char text[64];
    snprintf(text, sizeof text, "%s%s%s",
             wins               ? "*"
             : row->implausible ? "?"
                                : "",
             fragile ? "~" : "",
             isnan(row_time(row)) ? row_status_name(ROW_OK)
                                  : page_figure_text(FIGURE_TIME, row_time(row), CELL_WIDTH).text);
    print_cell(page,
               wins                          ? STYLE_GOOD
               : fragile || row->implausible ? STYLE_WARNING
                                             : STYLE_PLAIN,
               provider, text);
}

void grid_case(const struct grid *grid, const struct page *page, const struct case_result *record) {
    page_style(page, record->mismatch ? STYLE_BAD : STYLE_PLAIN);
    page_label(page, "", case_text(record, "id"), grid->id_width);
    for (int i = 0; i < grid->providers.count; i++)
        print_row(page, record, grid->providers.items[i].provider);
    if (grid->shows_copy)
        print_cell(page, STYLE_DIM, "",
                   page_figure_text(FIGURE_TIME, row_time(&record->copy), CELL_WIDTH).text);
    page_end_line(page);
}

/* The rows of one provider of which there is the same thing to say. */
struct remark {
    char *title;
    const struct case_result *record; /* the first */
    const struct row *row;
    const char *text;
    size_t count;
};

struct remarks {
    struct remark *items;
    size_t count;
};

static bool add_remark(struct remarks *remarks, const struct case_result *record,
                       const struct row *row, const char *what, const char *text) {
    char *title = NULL;
    text_set(&title, "%s: %s", row->provider, what);
    for (size_t i = 0; title && i < remarks->count; i++) {
        if (strcmp(remarks->items[i].title, title) == 0) {
            remarks->items[i].count++;
            free(title);
            return true;
        }
    }
    struct remark *items =
        title ? reallocarray(remarks->items, remarks->count + 1, sizeof *items) : NULL;
    if (!items) {
        free(title);
        return false;
    }
    items[remarks->count++] = (struct remark){title, record, row, text, 1};
    remarks->items = items;
    return true;
}

static bool add_remarks(struct remarks *remarks, const struct case_result *record,
                        const struct row *row) {
    if (row_is_faulty(row))
        return true;
    char *marks = phrase_marks(row);
    bool ok = (!marks || add_remark(remarks, record, row, marks, NULL)) &&
              (!row->notes || add_remark(remarks, record, row, "a note", row->notes)) &&
              (row->status == ROW_OK ||
               add_remark(remarks, record, row, row_status_name(row->status), row->reason));
    free(marks);
    return ok;
}

static void print_remark(const struct page *page, const struct remark *remark) {
    const char *id = case_text(remark->record, "id"), *text = remark->text;
    enum style style = remark->row->status == ROW_UNSUPPORTED ? STYLE_DIM : STYLE_WARNING;
    if (remark->count > 1)
        page_paragraph(page, style, 0, "%s, in %zu cases. The first:", remark->title,
                       remark->count);
    else
        page_paragraph(page, style, 0, "%s", remark->title);
    page_paragraph(page, STYLE_PLAIN, 4, "%s%s%s", id, text ? ": " : "", text ? text : "");
    if (!text && remark->row->reproduce)
        page_command(page, 4, remark->row->reproduce);
}

/* Every failure has its reason, and a provider's first its command too. */
static void print_failures(const struct page *page, const struct result *result,
                           const char *provider) {
    size_t count = 0;
    for (const struct case_result *c = result->cases; c < result->cases + result->case_count; c++) {
        const struct row *row = case_find_row(c, provider);
        if (!row || !row_is_faulty(row))
            continue;
        if (count++ == 0)
            fputc('\n', page->out);
        page_paragraph(page, STYLE_BAD, 0, "%s: %s on %s", provider, row_status_name(row->status),
                       case_text(c, "id"));
        page_paragraph(page, STYLE_PLAIN, 4, "%s", row->reason ? row->reason : "");
        if (count == 1 && row->reproduce) {
            page_paragraph(page, STYLE_DIM, 4, "to reproduce:");
            page_command(page, 4, row->reproduce);
        }
    }
}

bool grid_end(const struct grid *grid, const struct page *page, const struct result *result) {
    page_paragraph(page, STYLE_DIM, 0, "%s~ fragile, - unsupported. --details has every figure.",
                   grid->timed ? "Times in us. * fastest, ? implausible, " : "");
    for (int i = 0; i < grid->providers.count; i++)
        print_failures(page, result, grid->providers.items[i].provider);
    struct remarks remarks = {0};
    bool ok = true;
    for (const struct case_result *c = result->cases; c < result->cases + result->case_count; c++) {
        if (c->mismatch) {
            fputc('\n', page->out);
            page_paragraph(page, STYLE_BAD, 0, "%s: %s", case_text(c, "id"), c->mismatch);
        }
        for (size_t i = 0; ok && i < c->row_count; i++)
            ok = add_remarks(&remarks, c, &c->rows[i]);
    }
    if (remarks.count)
        fputc('\n', page->out);
    for (size_t i = 0; i < remarks.count; i++) {
        print_remark(page, &remarks.items[i]);
        free(remarks.items[i].title);
    }
    free(remarks.items);
    return ok;
}

#include "report/sweep.h"

#include "report/table.h"

#include <math.h>

enum { CELL_WIDTH = 12, LABEL_WIDTH = TABLE_LABEL_WIDTH + 4 };

static void print_cell(const struct page *page, const struct row *row, bool in_units) {
    if (row && row->status != ROW_OK && row->status != ROW_WRONG) {
        fprintf(page->out, "%*s ", CELL_WIDTH, row_status_name(row->status));
        return;
    }
    double error = !row ? NAN : in_units ? row->error_units : row->max_abs_error;
    page_figure(page, FIGURE_SMALL, error, CELL_WIDTH);
    fputc(row && row->status == ROW_WRONG ? '!' : ' ', page->out);
}

static void print_measure(const struct page *page, const struct sweep_table *table, bool in_units) {
    page_style(page, STYLE_DIM);
    page_label(page, "  ", in_units ? "error units" : "largest |error|", LABEL_WIDTH);
    for (int point = 0; point < SWEEP_POINTS; point++)
        fprintf(page->out, "%*s ", CELL_WIDTH, table->ticks[point]);
    page_end_line(page);
    for (size_t i = 0; i < table->cases[0]->row_count; i++) {
        const char *provider = table->cases[0]->rows[i].provider;
        page_label(page, "    ", provider, LABEL_WIDTH);
        for (int point = 0; point < SWEEP_POINTS; point++)
            print_cell(page, case_find_row(table->cases[point], provider), in_units);
        page_end_line(page);
    }
}

void sweep_print(const struct page *page, const struct sweep_table *table) {
    fputc('\n', page->out);
    page_paragraph(page, STYLE_BOLD, 0, "Error against %s, from %s", table->axis,
                   case_text(table->cases[0], "id"));
    print_measure(page, table, true);
    print_measure(page, table, false);
}

void sweep_legend(const struct page *page) {
    fputc('\n', page->out);
    page_paragraph(page, STYLE_DIM, 0,
                   "! is over the tolerance. An error unit grows with mean / deviation, as the "
                   "rounding of an fp32 mean does, so sound fp32 statistics stay within a few "
                   "units even where their absolute error rises.");
}

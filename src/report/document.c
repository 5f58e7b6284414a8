#include "report/document.h"

#include "base/text.h"
#include "report/escape.h"

#include <stdlib.h>
#include <string.h>

static const struct {
    const char *open, *close;
} marks[PART_COUNT][2] = {
    [PART_TITLE] = {{"## ", "\n\n"}, {"<h2>", "</h2>\n"}},
    [PART_HEADING] = {{"### ", "\n\n"}, {"<h3>", "</h3>\n"}},
    [PART_PARAGRAPH] = {{"", "\n\n"}, {"<p>", "</p>\n"}},
    [PART_NOTE] = {{"<sub>", "</sub>\n\n"}, {"<p class=\"note\">", "</p>\n"}},
    [PART_ALERT] = {{"> ⚠ ", "\n\n"}, {"<p class=\"alert\">⚠ ", "</p>\n"}},
    [PART_COLUMN] = {{" ", " |"}, {"<th>", "</th>"}},
    [PART_NUMBER_COLUMN] = {{" ", " |"}, {"<th class=\"n\">", "</th>"}},
    [PART_CELL] = {{" ", " |"}, {"<td>", "</td>"}},
    [PART_STRONG_CELL] = {{" <b>", "</b> |"}, {"<td><b>", "</b></td>"}},
    [PART_NUMBER] = {{" ", " |"}, {"<td class=\"n\">", "</td>"}},
    [PART_STRONG_NUMBER] = {{" **", "** |"}, {"<td class=\"n\"><b>", "</b></td>"}},
};

void doc_put(struct document *doc, enum part part, const char *format, ...) {
    if (part >= PART_COLUMN && !doc->in_row)
        fputs(doc->html ? "<tr>" : "|", doc->out);
    doc->in_row = part >= PART_COLUMN;
    if (!doc->html && (part == PART_COLUMN || part == PART_NUMBER_COLUMN))
        text_append(&doc->rule, "|", part == PART_COLUMN ? "---" : "--:");
    fputs(marks[part][doc->html].open, doc->out);
    va_list arguments;
    va_start(arguments, format);
    escape_vprint(doc->out, doc->html ? LANGUAGE_XML : LANGUAGE_MARKDOWN, format, arguments);
    va_end(arguments);
    fputs(marks[part][doc->html].close, doc->out);
}

void doc_figure(struct document *doc, enum figure kind, double value) {
    doc_put(doc, PART_NUMBER, "%s", figure_text(kind, value).text);
}

void doc_table(struct document *doc, const char *columns) {
    if (doc->html)
        fputs("<div class=\"scroll\"><table>\n", doc->out);
    if (!columns)
        return;
    for (const char *rest = columns; *rest; rest += *rest == '|') {
        bool numbers = *rest == '>';
        rest += numbers;
        int size = (int)strcspn(rest, "|");
        doc_put(doc, numbers ? PART_NUMBER_COLUMN : PART_COLUMN, "%.*s", size, rest);
        rest += size;
    }
    doc_end_row(doc);
}

void doc_end_row(struct document *doc) {
    fputs(doc->html ? "</tr>\n" : "\n", doc->out);
    if (doc->rule)
        fprintf(doc->out, "|%s|\n", doc->rule);
    free(doc->rule);
    doc->rule = NULL;
    doc->in_row = false;
}

void doc_end_table(struct document *doc, size_t rows) {
    fputs(doc->html ? "</table></div>\n" : "\n", doc->out);
    if (rows > doc->row_limit)
        doc_put(doc, PART_NOTE, "These are the first %zu of %zu rows. The csv form has them all.",
                doc->row_limit, rows);
}

void doc_fold(struct document *doc, const char *label) {
    fprintf(doc->out, "<details><summary>%s</summary>\n\n", label);
}

void doc_end_fold(struct document *doc) {
    fputs("</details>\n\n", doc->out);
}

#include "report/page.h"

#include "base/printable.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

bool page_is_terminal(FILE *out) {
    const char *term = getenv("TERM");
    return isatty(fileno(out)) && !(term && strcmp(term, "dumb") == 0);
}

struct page page_on(FILE *out) {
    const char *no_colour = getenv("NO_COLOR");
    struct page page = {out, page_is_terminal(out) && !(no_colour && *no_colour), 0};
    struct winsize window;
    if (ioctl(fileno(out), TIOCGWINSZ, &window) == 0)
        page.columns = window.ws_col ? window.ws_col : PAGE_WIDTH;
    return page;
}

static size_t width_of(const struct page *page) {
    enum { NARROWEST = 60 };
    return page->columns >= NARROWEST && page->columns < PAGE_WIDTH ? (size_t)page->columns
                                                                    : PAGE_WIDTH;
}

void page_style(const struct page *page, enum style style) {
    static const char *const codes[] = {
        [STYLE_PLAIN] = "0",     [STYLE_BOLD] = "0;1",     [STYLE_DIM] = "0;2",
        [STYLE_GOOD] = "0;1;32", [STYLE_WARNING] = "0;33", [STYLE_BAD] = "0;1;31",
    };
    if (page->colour)
        fprintf(page->out, "\033[%sm", codes[style]);
}

void page_end_line(const struct page *page) {
    page_style(page, STYLE_PLAIN);
    fputc('\n', page->out);
}

void page_paragraph(const struct page *page, enum style style, int indent, const char *format,
                    ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    text_vset(&text, format, arguments);
    va_end(arguments);
    for (const char *rest = text; rest && *rest; rest += strspn(rest, " ")) {
        size_t size = printable_fit(rest, width_of(page) - (size_t)indent);
        const char *space = rest[size] ? memrchr(rest, ' ', size + 1) : NULL;
        if (space)
            size = (size_t)(space - rest);
        page_style(page, style);
        fprintf(page->out, "%*s", indent, "");
        printable_write(page->out, rest, size);
        page_end_line(page);
        rest += size;
    }
    free(text);
}

/* The bytes before the next flag that is outside quotes. */
static size_t flag_size(const char *command) {
    bool quoted = false;
    size_t at = 0;
    for (; command[at]; at++) {
        if (!quoted && at > 0 && strncmp(command + at, " --", 3) == 0)
            break;
        if (command[at] == '\'')
            quoted = !quoted;
        else if (!quoted && command[at] == '\\' && command[at + 1])
            at++;
    }
    return at;
}

void page_command(const struct page *page, int indent, const char *command) {
    size_t column = (size_t)fprintf(page->out, "%*s", indent, "");
    for (const char *rest = command; *rest;) {
        size_t size = flag_size(rest);
        size_t width = printable_width(rest, size);
        if (rest != command && column + width + strlen(" \\") > width_of(page)) {
            fputs(" \\\n", page->out);
            column = (size_t)fprintf(page->out, "%*s", indent + 3, "");
        }
        printable_write(page->out, rest, size);
        column += width;
        rest += size;
    }
    fputc('\n', page->out);
}

void page_label(const struct page *page, const char *mark, const char *name, int width) {
    int used = fprintf(page->out, "%s", mark);
    size_t size = printable_fit(name, (size_t)(PAGE_WIDTH - used));
    printable_write(page->out, name, size);
    used += (int)printable_width(name, size);
    if (used > width) {
        fputc('\n', page->out);
        used = 0;
    }
    fprintf(page->out, "%*s", width - used, "");
}

static struct figure_text spell(enum figure kind, double value, const char *times, int width) {
    const char *unit = kind == FIGURE_RATIO ? times : "";
    double scaled = kind == FIGURE_TIME ? value / 10 : value;
    int decimals = scaled < 9.995 ? 2 : scaled < 99.95 ? 1 : 0;
    struct figure_text out;
    if (isnan(value))
        snprintf(out.text, sizeof out.text, "-");
    else if (kind == FIGURE_SMALL ||
             snprintf(out.text, sizeof out.text, "%.*f%s", decimals, value, unit) >= width)
        snprintf(out.text, sizeof out.text, "%.2g%s", value, unit);
    return out;
}

struct figure_text page_figure_text(enum figure kind, double value, int width) {
    return spell(kind, value, "x", width);
}

void page_figure(const struct page *page, enum figure kind, double value, int width) {
    fprintf(page->out, "%*s", width, page_figure_text(kind, value, width).text);
}

struct figure_text figure_text(enum figure kind, double value) {
    return spell(kind, value, "×", 12);
}

const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

/* Users' text inside another language. Control characters and stray bytes become \xNN, as they do
 * on a terminal, except that a line feed stays one. */
#ifndef REPORT_ESCAPE_H
#define REPORT_ESCAPE_H

#include <stdarg.h>
#include <stdio.h>

enum language {
    LANGUAGE_XML,      /* HTML and SVG too; content or a quoted attribute */
    LANGUAGE_MARKDOWN, /* GitHub's; anywhere but at the start of a line */
    LANGUAGE_CSV       /* between a field's quotes */
};

/* NULL is the empty text. */
void escape_write(FILE *out, enum language language, const char *text);

void escape_vprint(FILE *out, enum language language, const char *format, va_list arguments)
    __attribute__((format(printf, 3, 0)));

/* The whole of the formatted text is escaped, so `format` holds no markup. */
void xml_print(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif

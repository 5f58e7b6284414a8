/* What surrounds an HTML report's content: its head, its style and its one script. */
#ifndef REPORT_HTML_SHELL_H
#define REPORT_HTML_SHELL_H

#include <stdio.h>

void html_begin(FILE *out, const char *title);
void html_end(FILE *out);

#endif

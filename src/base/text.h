/* Heap strings that a record owns. Without memory, a string keeps its old value. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdarg.h>

/* Replaces *text, which is NULL or from malloc. The arguments may include *text. */
void text_set(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));
void text_vset(char **text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* Adds `more` to *text, after `separator` unless *text is NULL. */
void text_append(char **text, const char *separator, const char *more);

#endif

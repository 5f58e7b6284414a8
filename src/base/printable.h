/* Users' text, made safe to show. Text is taken as UTF-8 whatever the locale. */
#ifndef BASE_PRINTABLE_H
#define BASE_PRINTABLE_H

#include <stddef.h>
#include <stdio.h>

/* Prints `size` bytes, with control characters and stray bytes as \xNN. */
void printable_write(FILE *out, const char *text, size_t size);

/* The terminal columns that printable_write() would take. */
size_t printable_width(const char *text, size_t size);

/* The bytes of the longest start of `text` that takes at most `columns`. */
size_t printable_fit(const char *text, size_t columns);

/* Replaces each byte that is not part of a UTF-8 character with '?'. */
void mend_utf8(char *text);

#endif

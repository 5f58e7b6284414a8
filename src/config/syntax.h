/* JSON as people save it: UTF-8 or UTF-16, with a BOM, comments and trailing commas. */
#ifndef CONFIG_SYNTAX_H
#define CONFIG_SYNTAX_H

#include "base/error.h"

#include <cjson/cJSON.h>

enum { SYNTAX_MAX_BYTES = 16 << 20, SYNTAX_MAX_DEPTH = 32 };

/* A new tree whose keys and strings are trimmed; or NULL, with the line and column in the error. */
cJSON *syntax_parse(const char *bytes, size_t size, struct error *err);

/* Removes the spaces around `text`, in place. */
void syntax_trim(char *text);

#endif

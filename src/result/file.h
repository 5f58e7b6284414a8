/* A whole record as a result file. */
#ifndef RESULT_FILE_H
#define RESULT_FILE_H

#include "result/result.h"

#include <stdio.h>

/* One line to each case and each row, so that files diff well. False if memory runs out. */
bool result_print(FILE *out, const struct result *result);

/* The rest of a file that holds the cases before `first`, and has lost its RESULT_ENDING. */
#define RESULT_ENDING "\n ]}\n"
bool result_print_from(FILE *out, const struct result *result, size_t first);

/* On failure there is nothing to free. */
bool result_parse(struct result *result, const char *text, size_t size, struct error *err);
bool result_load(struct result *result, const char *path, struct error *err);

/* Any JSON file, or NULL. The error does not name the path. */
cJSON *json_load(const char *path, struct error *err);

#endif

/* Files that appear whole or not at all. The path "-" is standard output. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "base/error.h"

#include <limits.h>
#include <stdio.h>

struct content {
    bool (*print)(FILE *out, const void *subject); /* false if memory runs out */
    const void *subject;
};

bool output_is_stdout(const char *path);

/* Whether `path`, which may be NULL, is or would become a regular file. */
bool output_is_file(const char *path);

/* Calls `make` with <path><suffix>, then <path><suffix>-2 and so on while it fails with EEXIST.
 * `name` is the one that it took, or "" with errno set. */
bool output_claim(char name[PATH_MAX], const char *path, const char *suffix,
                  bool (*make)(const char *name, void *context), void *context);

/* Fails if writing `path` would replace the file at `input`. Either may be NULL. */
bool output_spares(const char *path, const char *input, struct error *err);

/* Finds out now whether `path` can be written later, making its folder if need be. */
bool output_check(const char *path, struct error *err);

bool output_write(const char *path, struct content content, struct error *err);

/* "<folder>/<label>-<date>-<time>", with the label made safe for a file name. */
void output_stem(char stem[PATH_MAX], const char *folder, const char *label);

/* Writes the first of <stem>.json, <stem>-2.json, ... that does not exist, and names it in `path`.
 */
bool output_write_new(const char *stem, struct content content, char path[PATH_MAX],
                      struct error *err);

#endif

/* A case's .npy files: what they imply of its other keys, and whether their shapes suit it. */
#ifndef CONFIG_FILES_H
#define CONFIG_FILES_H

#include "config/value.h"

/* Fills in c->files, once the shape is settled. */
bool files_settle(struct bench_case *c, const struct value *const chosen[KEY_TOTAL],
                  struct error *err);

#endif

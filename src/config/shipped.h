/* The configs that come with the program. They are found relative to it, so that it can move. */
#ifndef CONFIG_SHIPPED_H
#define CONFIG_SHIPPED_H

#include "base/error.h"

#include <limits.h>

/* The file that `given` stands for. A path is taken as it is. A bare name is a file in the current
 * folder, else a shipped config; its ".json" may be left out. A file in the current folder that is
 * `passed_over` comes last. */
bool config_find(const char *given, bool (*passed_over)(const char *path), char path[PATH_MAX],
                 struct error *err);

/* The shipped config of this name, if there is one. */
bool config_find_shipped(const char *name, char path[PATH_MAX]);

/* Their names, in order and with `separator` between, from malloc; NULL if there are none. */
char *config_shipped_names(const char *separator);

#endif

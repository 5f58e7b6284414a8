/* The configs that come with the program. They are found relative to it, so that it can move. */
#ifndef CONFIG_SHIPPED_H
#define CONFIG_SHIPPED_H

#include "base/error.h"

#include <limits.h>

/* The file that `given` stands for. A path is taken as it is. A bare name is a file in the current
 * folder, else a shipped config; its ".json" may be left out. */
bool config_find(const char *given, char path[PATH_MAX], struct error *err);

/* Their names, in order and with `separator` between, from malloc; NULL if there are none. */
char *config_shipped_names(const char *separator);

#endif

/* The files that go with the program: in its source tree, under its prefix, or in its Python
 * package. */
#ifndef BASE_HOME_H
#define BASE_HOME_H

#include <limits.h>
#include <stdbool.h>

enum home_file { HOME_CONFIGS, HOME_HEADERS, HOME_CORE, HOME_LAUNCHER };

/* The program's own folder, unless home_set() has named another. NULL if it cannot be told. */
const char *home_folder(void);
void home_set(const char *folder);

/* A folder's path ends with a slash. */
bool home_find(enum home_file file, char path[PATH_MAX]);

#endif

/* A JSON Schema for configs, made from the table of keys. It is for editors, so it takes the plain
 * spellings only, where the reader also takes "64" for 64 and keys in any letter case. */
#ifndef CONFIG_SCHEMA_H
#define CONFIG_SCHEMA_H

#include <stdbool.h>
#include <stdio.h>

/* False if memory runs out. */
bool config_print_schema(FILE *out);

#endif

/* What `generate` makes from the tables of commands, options and keys. */
#ifndef CLI_GENERATE_H
#define CLI_GENERATE_H

#include <stdbool.h>
#include <stdio.h>

/* Each returns false if memory runs out. */
bool print_man_page(FILE *out);
bool print_bash_completion(FILE *out);

#endif

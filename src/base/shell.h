#ifndef BASE_SHELL_H
#define BASE_SHELL_H

/* Adds `word` to *command, a string as in base/text.h, in quotes if a shell needs them. */
void shell_append(char **command, const char *word);

#endif

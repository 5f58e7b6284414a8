#include "base/shell.h"

#include "base/text.h"

#include <string.h>

void shell_append(char **command, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_";
    if (*word && !word[strspn(word, plain)]) {
        text_append(command, " ", word);
        return;
    }
    text_append(command, " ", "'");
    for (const char *quote; *command && (quote = strchr(word, '\'')); word = quote + 1)
        text_set(command, "%s%.*s'\\''", *command, (int)(quote - word), word);
    text_append(command, "", word);
    text_append(command, "", "'");
}

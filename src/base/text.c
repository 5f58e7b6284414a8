#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>

void text_vset(char **text, const char *format, va_list arguments) {
    char *made;
    if (vasprintf(&made, format, arguments) < 0)
        return;
    free(*text);
    *text = made;
}

void text_set(char **text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vset(text, format, arguments);
    va_end(arguments);
}

void text_append(char **text, const char *separator, const char *more) {
    text_set(text, "%s%s%s", *text ? *text : "", *text ? separator : "", more);
}

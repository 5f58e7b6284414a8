#include "report/escape.h"

#include "base/printable.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

struct spelling {
    const char *plain, *escaped;
};

static const struct spelling xml[] = {
    {"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"\n", "&#10;"}, {0},
};

/* The last three would start a link. A backslash is an entity because "\\|" ends a table's cell
 * for some readers and not for others. */
static const struct spelling markdown[] = {
    {"&", "&amp;"},
    {"<", "&lt;"},
    {">", "&gt;"},
    {"\n", "&#10;"},
    {"\\", "&#92;"},
    {"|", "\\|"},
    {"`", "\\`"},
    {"*", "\\*"},
    {"_", "\\_"},
    {"~", "\\~"},
    {"[", "\\["},
    {"]", "\\]"},
    {"#", "\\#"},
    {"$", "\\$"},
    {"://", "\\://"},
    {"www.", "www\\."},
    {"@", "@<span></span>"},
    {0},
};

static const struct spelling csv[] = {{"\"", "\"\""}, {"\n", "\n"}, {0}};

static const struct spelling *spelling_at(enum language language, const char *text) {
    static const struct spelling *const tables[] = {
        [LANGUAGE_XML] = xml, [LANGUAGE_MARKDOWN] = markdown, [LANGUAGE_CSV] = csv};
    for (const struct spelling *row = tables[language]; row->plain; row++)
        if (*text == *row->plain && strncmp(text, row->plain, strlen(row->plain)) == 0)
            return row;
    return NULL;
}

void escape_write(FILE *out, enum language language, const char *text) {
    while (text && *text) {
        const struct spelling *special = NULL;
        size_t size = 0;
        while (text[size] && !(special = spelling_at(language, text + size)))
            size++;
        printable_write(out, text, size);
        text += size;
        if (special) {
            fputs(special->escaped, out);
            text += strlen(special->plain);
        }
    }
}

void escape_vprint(FILE *out, enum language language, const char *format, va_list arguments) {
    char *text = NULL;
    text_vset(&text, format, arguments);
    escape_write(out, language, text);
    free(text);
}

void xml_print(FILE *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    escape_vprint(out, LANGUAGE_XML, format, arguments);
    va_end(arguments);
}

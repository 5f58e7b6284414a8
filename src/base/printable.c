#include "base/printable.h"

#include <locale.h>
#include <stdbool.h>
#include <wchar.h>

enum { ESCAPE_WIDTH = 4, LAST_CODE_POINT = 0x10ffff };

struct glyph {
    size_t bytes, width;
    bool valid, printable;
};

/* The process stays in the C locale, for the sake of its numbers. */
static locale_t utf8_locale(void) {
    static locale_t locale;
    if (!locale)
        locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    return locale;
}

static bool reorders_text(wchar_t c) {
    return (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

static struct glyph next_glyph(const char *text) {
    if (*text >= ' ' && *text <= '~')
        return (struct glyph){.bytes = 1, .width = 1, .valid = true, .printable = true};
    locale_t before = uselocale(utf8_locale());
    wchar_t c = 0;
    size_t bytes = mbrtowc(&c, text, 4, &(mbstate_t){0});
    bool valid = bytes >= 1 && bytes <= 4 && c <= LAST_CODE_POINT;
    int width = valid && !reorders_text(c) ? wcwidth(c) : -1;
    uselocale(before);
    bytes = valid ? bytes : 1;
    return (struct glyph){bytes, width < 0 ? ESCAPE_WIDTH * bytes : (size_t)width, valid,
                          width >= 0};
}

void printable_write(FILE *out, const char *text, size_t size) {
    for (const char *end = text + size; text < end;) {
        struct glyph glyph = next_glyph(text);
        for (size_t i = 0; i < glyph.bytes; i++, text++)
            if (glyph.printable)
                fputc(*text, out);
            else
                fprintf(out, "\\x%02x", (unsigned char)*text);
    }
}

size_t printable_width(const char *text, size_t size) {
    size_t width = 0;
    for (size_t at = 0; at < size;) {
        struct glyph glyph = next_glyph(text + at);
        width += glyph.width;
        at += glyph.bytes;
    }
    return width;
}

size_t printable_fit(const char *text, size_t columns) {
    size_t at = 0;
    while (text[at]) {
        struct glyph glyph = next_glyph(text + at);
        if (glyph.width > columns)
            break;
        columns -= glyph.width;
        at += glyph.bytes;
    }
    return at;
}

void mend_utf8(char *text) {
    while (*text) {
        struct glyph glyph = next_glyph(text);
        if (!glyph.valid)
            *text = '?';
        text += glyph.bytes;
    }
}

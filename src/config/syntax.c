#include "config/syntax.h"

#include "config/scalar.h"

#include <ctype.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n\f\v"
#define BOM "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static bool is_continuation(char byte) {
    return (byte & 0xc0) == 0x80;
}

static bool fail_at(const char *text, const char *at, const char *what, struct error *err) {
    size_t line = 1, column = 1;
    for (const char *p = text; p < at; p++) {
        bool ends_line = *p == '\n' || (*p == '\r' && p[1] != '\n');
        line += ends_line;
        column = ends_line ? 1 : column + !is_continuation(*p);
    }
    return FAIL(err, "line %zu, column %zu: %s", line, column, what);
}

/* A config begins with an ASCII character, so UTF-16 shows itself with or without a BOM. */
static const char *encoding_of(const char *bytes, size_t size) {
    if (size >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || (bytes[0] && !bytes[1])))
        return "UTF-16LE";
    if (size >= 2 && (memcmp(bytes, "\xfe\xff", 2) == 0 || (!bytes[0] && bytes[1])))
        return "UTF-16BE";
    return "UTF-8";
}

/* Fills `text`, which has 2 * size + 1 zeros, with UTF-8 that has no BOM. */
static bool decode(const char *bytes, size_t size, char *text, struct error *err) {
    const char *encoding = encoding_of(bytes, size);
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (converter == (iconv_t)-1)
        return FAIL(err, "this system cannot read %s", encoding);
    char *in = (char *)bytes, *end = text;
    size_t room = 2 * size;
    bool whole = size == 0 || iconv(converter, &in, &size, &end, &room) != (size_t)-1;
    iconv_close(converter);
    if (text + strlen(text) != end)
        return fail_at(text, text + strlen(text), "a NUL byte; expected UTF-8 or UTF-16 text", err);
    if (!whole)
        return fail_at(text, end, "neither UTF-8 nor UTF-16; save the file as UTF-8", err);
    if (starts_with(text, BOM))
        memmove(text, text + strlen(BOM), strlen(text) - strlen(BOM) + 1);
    return true;
}

/* Rewrites `json`, a copy of `text`, as strict JSON of the same length, so that an offset in one
 * is an offset in the other. */
struct cleaner {
    const char *text;
    char *json;
    char *at;
    struct error *err;
};

static bool cleaner_fail(const struct cleaner *c, const char *at, const char *what) {
    return fail_at(c->text, c->text + (at - c->json), what, c->err);
}

static bool skip_string(struct cleaner *c) {
    const char *start = c->at;
    for (c->at++; *c->at != '"'; c->at++) {
        if (!*c->at || *c->at == '\n' || *c->at == '\r')
            return cleaner_fail(c, start, "this string has no closing quote");
        if (starts_with(c->at, "\\u0000"))
            return cleaner_fail(c, c->at, "a string cannot hold \\u0000");
        if (*c->at == '\\' && (!c->at[1] || !strchr("\"\\/bfnrtu", c->at[1])))
            return cleaner_fail(c, c->at, "unknown escape; write a backslash as \\\\");
        c->at += *c->at == '\\';
    }
    c->at++;
    return true;
}

/* Sanitizers make strstr measure the whole text, which would be quadratic here. */
static char *block_comment_end(char *at) {
    for (at += 2; *at; at++)
        if (at[0] == '*' && at[1] == '/')
            return at + 2;
    return NULL;
}

/* Moves to the next token, turning comments into spaces on the way. */
static bool skip_blanks(struct cleaner *c) {
    for (;;) {
        char *end;
        if (*c->at && (unsigned char)*c->at <= ' ')
            end = c->at + 1;
        else if (starts_with(c->at, NO_BREAK_SPACE))
            end = c->at + strlen(NO_BREAK_SPACE);
        else if (*c->at == '#' || starts_with(c->at, "//"))
            end = c->at + strcspn(c->at, "\r\n");
        else if (starts_with(c->at, "/*"))
            end = block_comment_end(c->at);
        else
            return true;
        if (!end)
            return cleaner_fail(c, c->at, "this comment has no closing */");
        memset(c->at, ' ', (size_t)(end - c->at));
        c->at = end;
    }
}

static bool clean(struct cleaner *c) {
    const char *open[SYNTAX_MAX_DEPTH];
    int depth = 0;
    char previous = 0;
    char *comma = NULL; /* the last token, if it is a comma that follows a value */
    while (skip_blanks(c)) {
        char token = *c->at;
        if (!token && !previous)
            return FAIL(c->err, "is empty; expected a case, such as {\"shape\": \"2x8x16x16\"}");
        if (!token)
            return depth == 0 || cleaner_fail(c, open[depth - 1], "this bracket is never closed");
        if (token == '{' || token == '[') {
            if (depth == SYNTAX_MAX_DEPTH)
                return cleaner_fail(c, c->at, "more than 32 levels of nesting");
            open[depth++] = c->at;
        } else if (token == '}' || token == ']') {
            depth -= depth > 0;
            if (comma)
                *comma = ' ';
        }
        comma = token == ',' && !strchr("{[,:", previous) ? c->at : NULL;
        previous = token;
        if (token != '"')
            *c->at++ = (char)tolower((unsigned char)token); /* True, FALSE */
        else if (!skip_string(c))
            return false;
    }
    return false;
}

void syntax_trim(char *text) {
    const char *start = text, *end = text + strlen(text);
    while (start < end && (strchr(BLANKS, *start) || starts_with(start, NO_BREAK_SPACE)))
        start += strchr(BLANKS, *start) ? 1 : 2;
    while (start < end &&
           (strchr(BLANKS, end[-1]) || (end - start >= 2 && starts_with(end - 2, NO_BREAK_SPACE))))
        end -= strchr(BLANKS, end[-1]) ? 1 : 2;
    memmove(text, start, (size_t)(end - start));
    text[end - start] = '\0';
}

static void trim_tree(cJSON *json) {
    for (; json; json = json->next) {
        if (json->string)
            syntax_trim(json->string);
        if (json->valuestring)
            syntax_trim(json->valuestring);
        trim_tree(json->child);
    }
}

static void fail_invalid(const char *text, const char *at, struct error *err) {
    char line[128], what[256];
    while (at > text && is_continuation(*at))
        at--;
    snprintf(line, sizeof line, "%.*s", (int)strcspn(at, "\r\n"), at);
    snprintf(what, sizeof what,
             "not valid JSON at %s; expected commas between items, and words in double quotes",
             quote_text(line).text);
    fail_at(text, at, what, err);
}

static cJSON *parse_text(const char *text, char *json, struct error *err) {
    struct cleaner cleaner = {.text = text, .json = json, .at = json, .err = err};
    if (!clean(&cleaner))
        return NULL;
    const char *stop = json;
    cJSON *tree = cJSON_ParseWithLengthOpts(json, strlen(json) + 1, &stop, true);
    if (!tree)
        fail_invalid(text, text + (stop - json), err);
    trim_tree(tree);
    return tree;
}

cJSON *syntax_parse(const char *bytes, size_t size, struct error *err) {
    if (size > SYNTAX_MAX_BYTES) {
        error_set(err, "is larger than 16 MiB, the limit for a config");
        return NULL;
    }
    cJSON *tree = NULL;
    char *json = NULL;
    char *text = calloc(2 * size + 1, 1);
    error_set(err, "out of memory");
    if (text && decode(bytes, size, text, err))
        json = strdup(text);
    if (json)
        tree = parse_text(text, json, err);
    free(json);
    free(text);
    return tree;
}

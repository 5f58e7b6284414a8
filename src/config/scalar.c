#include "config/scalar.h"

#include "config/keys.h"

#include <stdio.h>
#include <stdlib.h>

bool scalar_number(const cJSON *json, double *number) {
    if (cJSON_IsNumber(json)) {
        *number = json->valuedouble + 0.0;
        return true;
    }
    /* strtod would take the shape "0x8" for hexadecimal. */
    if (!cJSON_IsString(json) || strpbrk(json->valuestring, "xX"))
        return false;
    char *end;
    *number = strtod(json->valuestring, &end) + 0.0;
    return end != json->valuestring && !*end && !isnan(*number);
}

bool scalar_bool(const cJSON *json, bool *truth) {
    static const struct word words[] = {{"false", {"no", "off"}}, {"true", {"yes", "on"}}, {0}};
    int index;
    double number;
    if (cJSON_IsBool(json))
        *truth = cJSON_IsTrue(json);
    else if (scalar_word(json, words, &index))
        *truth = index;
    else if (scalar_number(json, &number) && (number == 0 || number == 1))
        *truth = number == 1;
    else
        return false;
    return true;
}

static bool is_spelling_of(const char *text, const struct word *word) {
    for (const char *const *alias = word->aliases; *alias; alias++)
        if (same_word(text, *alias))
            return true;
    return same_word(text, word->name);
}

bool scalar_word(const cJSON *json, const struct word *words, int *index) {
    static const char *const prefixes[] = {"", "k", "torch."}; /* as in kHALF and torch.half */
    if (!cJSON_IsString(json))
        return false;
    for (size_t p = 0; p < sizeof prefixes / sizeof *prefixes; p++) {
        size_t length = strlen(prefixes[p]);
        if (strncasecmp(json->valuestring, prefixes[p], length) != 0)
            continue;
        for (*index = 0; words[*index].name; ++*index)
            if (is_spelling_of(json->valuestring + length, &words[*index]))
                return true;
    }
    return false;
}

const char *real_text(double value, bool single, char buffer[NUMBER_SIZE]) {
    for (int digits = 6; digits <= 17; digits++) {
        snprintf(buffer, NUMBER_SIZE, "%.*g", digits, value);
        double read = strtod(buffer, NULL);
        if ((single ? (float)read : read) == value)
            break;
    }
    char *plus = strchr(buffer, '+');
    if (plus)
        memmove(plus, plus + 1, strlen(plus));
    return buffer;
}

struct quote quote_json(const cJSON *json) {
    struct quote quote;
    if (cJSON_IsNumber(json) && isinf(json->valuedouble)) /* which cJSON prints as null */
        return (struct quote){"a number out of range"};
    char *printed = cJSON_PrintUnformatted(json);
    const char *text = printed ? printed : "?";
    size_t length = strnlen(text, sizeof quote.text - sizeof "...");
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    snprintf(quote.text, sizeof quote.text, "%.*s%s", (int)length, text, text[length] ? "..." : "");
    cJSON_free(printed);
    return quote;
}

struct quote quote_text(const char *text) {
    cJSON json = scalar_of_text(text);
    return quote_json(&json);
}

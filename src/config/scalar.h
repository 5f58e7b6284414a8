/* Single JSON values in any of their usual spellings: 64, 64.0 or "64"; true, "yes" or 1. */
#ifndef CONFIG_SCALAR_H
#define CONFIG_SCALAR_H

#include "tensor/dtype.h"

#include <cjson/cJSON.h>
#include <stdbool.h>

/* Each returns false if the value is not of its kind. */
bool scalar_number(const cJSON *json, double *number); /* never NaN or -0 */
bool scalar_bool(const cJSON *json, bool *truth);
bool scalar_word(const cJSON *json, const struct word *words, int *index);

/* A string value that borrows `text`; it is not to be deleted. */
static inline cJSON scalar_of_text(const char *text) {
    return (cJSON){.type = cJSON_String, .valuestring = (char *)text};
}

/* A value as JSON, for a message: control characters are escaped, and a long one is cut. */
struct quote {
    char text[96];
};

struct quote quote_json(const cJSON *json);
struct quote quote_text(const char *text);

enum { NUMBER_SIZE = 32 };

/* With the fewest digits that read back exactly, and no '+', which ids avoid. */
const char *real_text(double value, bool single, char buffer[NUMBER_SIZE]);

#endif

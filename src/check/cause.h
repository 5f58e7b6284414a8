/* Why an output is wrong: the usual mistakes, each tried against it. */
#ifndef CHECK_CAUSE_H
#define CHECK_CAUSE_H

#include "check/tally.h"

/* A wrong output, and the rule that found it so. */
struct suspect {
    const struct reference *reference;
    const struct reference *earlier; /* of the call before, if that had other values; or NULL */
    const struct rule *rule;
    struct element worst;
};

/* Writes the one mistake that explains the output, or "" if none or several do. */
void cause_find(const struct suspect *suspect, char *text, size_t size);

/* Whether it is what leaving the first value out of the statistics, or counting it twice, gives. */
bool cause_is_first_value(const struct suspect *suspect);

#endif

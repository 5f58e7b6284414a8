/* The error rule. docs/check.md states it. */
#ifndef CHECK_JUDGE_H
#define CHECK_JUDGE_H

#include "op/reference.h"

/* What a provider wrote, in host memory, and the terms on which it is judged. */
struct output {
    TENSOR_POINTERS(const void, const float); /* as stored; NULL if not to be judged */
    double tolerance;                         /* error units */
    bool peer; /* its padding is not judged, and it may saturate int8 at -128 */
    /* It stores scale * x^ + bias as `intermediate`, a float type, before a separate pass. */
    bool has_intermediate;
    innorm_dtype intermediate;
    const struct reference *earlier; /* of the call before, if that had other values; or NULL */
};

struct element {
    int64_t n, c, s;
    double got, expected;
};

struct verdict {
    bool ok;            /* y, its padding and the saved statistics are all right */
    double error_units; /* of y and the saved statistics; infinite for a misplaced NaN */
    double max_abs_error;
    int64_t wrong; /* elements of y */
    struct element worst;
    char reason[640]; /* "" if ok: how many are wrong, where, the worst, and the likely cause */
    char notes[384];  /* "", or caveats joined with "; ": a weak check, instances not judged */
};

void judge_output(const struct reference *reference, const struct output *output,
                  struct verdict *verdict);

/* Whether a wrong output is what miscounting each instance's first value would give. */
bool judge_blames_first_value(const struct reference *reference, const struct output *output,
                              const struct verdict *verdict);

/* Why no output could show anything of a kernel on this reference, or NULL. */
const char *judge_blindness(const struct reference *reference);

/* The largest difference between two stored outputs, in real units, over the judged instances. It
 * is infinite where only one of them is NaN. */
double largest_difference(const struct reference *reference, const void *y, const void *other);

/* Judges the case's `expected` file; ok if there is none. False if it could not be read. */
bool judge_expected(const struct reference *reference, struct verdict *verdict, struct error *err);

#endif

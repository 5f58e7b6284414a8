/* A case as text. case.h declares the rest: its JSON and its flags. */
#ifndef CONFIG_WRITE_H
#define CONFIG_WRITE_H

#include "config/case.h"
#include "tensor/npy.h"

struct dims_text {
    char text[NPY_MAX_RANK * 21];
};

/* "2x3x5" */
struct dims_text dims_text(int rank, const int64_t *dims);
struct dims_text case_shape_text(const struct bench_case *c);

void case_write_id(struct bench_case *c);

/* What case_init copies. */
const struct bench_case *case_defaults(void);

/* The rank without the leading spatial extents that are 1. */
static inline int case_least_rank(const struct bench_case *c) {
    return c->d > 1 ? 5 : c->h > 1 ? 4 : 3;
}

#endif

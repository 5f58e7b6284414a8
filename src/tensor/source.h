/* A tensor to read tile by tile, as the real numbers that it means. */
#ifndef TENSOR_SOURCE_H
#define TENSOR_SOURCE_H

#include "tensor/layout.h"
#include "tensor/npy.h"

struct source {
    const struct npy_array *file; /* or NULL, for the three fields below */
    const void *stored;
    innorm_dtype dtype;
    struct layout layout;
    double scale; /* what a stored 1 means */
};

/* A tensor like the problem's x, or like its y. */
struct source source_input(const innorm_problem *problem, const void *stored);
struct source source_output(const innorm_problem *problem, const void *stored);

/* Opens `path`, unless it is NULL, and makes sure that it still holds `count` values. The caller
 * closes `file` either way. */
bool source_open(struct npy_array *file, const char *path, int64_t count, struct error *err);

/* An 8-bit file holds steps of `step`; any other holds the values themselves. */
struct source source_file(const struct npy_array *file, double step);

static inline bool source_exists(const struct source *source) {
    return source->file || source->stored;
}

double source_value(const struct source *source, const struct layout *shape, int64_t n, int64_t c,
                    int64_t s);

/* The tile may be of any layout, but is fastest in the source's own. A file's padding reads as 0.
 */
void source_read(const struct source *source, const struct patch *tile, double values[TILE]);

#endif

#include "tensor/source.h"

#include <inttypes.h>

static struct source source_stored(const innorm_problem *problem, const void *stored,
                                   innorm_dtype dtype, double step) {
    return (struct source){.stored = stored,
                           .dtype = dtype,
                           .layout = layout_of(problem),
                           .scale = innorm_is_8bit(dtype) ? step : 1};
}

struct source source_input(const innorm_problem *problem, const void *stored) {
    return source_stored(problem, stored, problem->dtype, problem->input_scale);
}

struct source source_output(const innorm_problem *problem, const void *stored) {
    return source_stored(problem, stored, problem->output_dtype, problem->output_scale);
}

bool source_open(struct npy_array *file, const char *path, int64_t count, struct error *err) {
    *file = (struct npy_array){0};
    if (!path)
        return true;
    if (!npy_open(file, path, err))
        return false;
    if (file->count != count)
        return FAIL(err, "%s: it now holds %" PRId64 " values, and the case needs %" PRId64, path,
                    file->count, count);
    return true;
}

struct source source_file(const struct npy_array *file, double step) {
    innorm_dtype dtype = npy_dtype(file->type);
    return (struct source){.file = file, .dtype = dtype, .scale = innorm_is_8bit(dtype) ? step : 1};
}

static void load(const struct source *source, const struct patch *tile, double *values) {
    const char *first =
        (const char *)source->stored + tile->offset * innorm_dtype_bytes(source->dtype);
    dtypes[source->dtype].unpack(first, source->scale, values, tile->count);
}

double source_value(const struct source *source, const struct layout *shape, int64_t n, int64_t c,
                    int64_t s) {
    if (source->file)
        return source->scale * npy_get(source->file, (n * shape->c + c) * shape->spatial + s);
    return source->scale *
           dtype_load(source->dtype, source->stored, layout_offset(&source->layout, n, c, s));
}

static void gather(const struct source *source, const struct patch *tile, double *values) {
    memset(values, 0, sizeof *values * tile->count);
    for (int lane = 0; lane < tile->live; lane++)
        for (int64_t row = 0; row < tile->rows; row++)
            values[row * tile->width + lane] =
                source_value(source, tile->layout, tile->n, tile->c + lane, tile->s + row);
}

void source_read(const struct source *source, const struct patch *tile, double values[TILE]) {
    if (!source->file && source->layout.block == tile->layout->block)
        load(source, tile, values);
    else
        gather(source, tile, values);
}

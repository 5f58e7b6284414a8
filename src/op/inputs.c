#include "op/inputs.h"

#include "op/generate.h"
#include "tensor/fit.h"
#include "tensor/pack.h"
#include "tensor/source.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, CACHE_LINE = 64, JUNK_STEPS = 113, MIDDLE_STEP = 128 };

/* One tensor on its way from a file or a generator to memory. */
struct filling {
    const struct inputs *inputs;
    enum stream stream;
    struct npy_array file; /* without data if the tensor is generated */
    void *stored;
};

size_t stored_input_bytes(const innorm_problem *problem) {
    return (size_t)innorm_stored_elements(problem) * innorm_dtype_bytes(problem->dtype);
}

size_t stored_output_bytes(const innorm_problem *problem) {
    return (size_t)innorm_stored_elements(problem) * innorm_dtype_bytes(problem->output_dtype);
}

size_t inputs_bytes(const struct bench_case *c) {
    return stored_input_bytes(&c->problem) * (c->residual ? 2 : 1) +
           2 * sizeof(float) * c->problem.c;
}

static bool holds_steps(const struct filling *f) {
    return f->file.data && innorm_is_8bit(npy_dtype(f->file.type));
}

/* uint8 would lose the negative half of data that is generated about zero, so that is fitted as for
 * int8 and moved to the middle of the range. */
static bool is_centred(const struct filling *f) {
    const struct case_data *data = &f->inputs->of->data;
    bool about_zero = data->mean == 0 && data->kind != DATA_SPARSE && data->kind != DATA_CONSTANT;
    return f->inputs->problem.dtype == INNORM_UINT8 && !f->file.data &&
           (f->stream != STREAM_X || about_zero);
}

static innorm_dtype fitted_as(const struct filling *f) {
    return is_centred(f) ? INNORM_INT8 : f->inputs->problem.dtype;
}

static void start(const struct filling *f, const struct patch *strip, struct generator *generator) {
    if (!f->file.data)
        generator_start(generator, f->inputs->of, f->stream, strip);
}

static void produce(const struct filling *f, const struct generator *generator,
                    const struct patch *tile, double values[TILE]) {
    if (f->file.data) {
        struct source source = source_file(&f->file, f->inputs->problem.input_scale);
        source_read(&source, tile, values);
    } else {
        generator_fill(generator, tile, values);
    }
}

static double measure_strip(const struct patch *strip, const void *context) {
    const struct filling *f = context;
    struct generator generator;
    double values[TILE], reach = 0;
    start(f, strip, &generator);
    for (struct patch tile = {0}; next_tile(strip, &tile);) {
        produce(f, &generator, &tile, values);
        reach = fit_reach(fitted_as(f), &tile, values, reach);
    }
    return reach;
}

static void store(const struct filling *f, const struct patch *tile, const double *values) {
    const innorm_problem *problem = &f->inputs->problem;
    char *first = (char *)f->stored + tile->offset * innorm_dtype_bytes(problem->dtype);
    int lowest = holds_steps(f) ? -128 : -127; /* a user's own int8 values are kept */
    pack_values(problem->dtype, problem->input_scale, lowest, values, first, tile->count);
}

static double store_strip(const struct patch *strip, const void *context) {
    const struct filling *f = context;
    const innorm_problem *problem = &f->inputs->problem;
    double junk = innorm_is_8bit(problem->dtype) ? JUNK_STEPS * (double)problem->input_scale : NAN;
    struct generator generator;
    double values[TILE];
    bool centred = is_centred(f);
    start(f, strip, &generator);
    for (struct patch tile = {0}; next_tile(strip, &tile);) {
        produce(f, &generator, &tile, values);
        for (int i = 0; centred && i < tile.count; i++)
            values[i] += MIDDLE_STEP * (double)problem->input_scale;
        fill_padding(&tile, values, junk);
        store(f, &tile, values);
    }
    return 0;
}

/* A generated residual has no say, so that adding one does not change x. */
static void fit_input_scale(innorm_problem *problem, const struct filling *x,
                            const struct filling *residual) {
    struct layout layout = layout_of(problem);
    double reach = layout_walk(&layout, measure_strip, x);
    if (residual->file.data && !holds_steps(residual))
        reach = fmax(reach, layout_walk(&layout, measure_strip, residual));
    problem->input_scale = fit_scale(fitted_as(x), reach);
}

static bool fill(const struct filling *from, void **stored, struct error *err) {
    const innorm_problem *problem = &from->inputs->problem;
    size_t bytes = stored_input_bytes(problem);
    bool huge = bytes >= 2 * (size_t)HUGE_PAGE;
    if (posix_memalign(stored, huge ? HUGE_PAGE : CACHE_LINE, bytes) != 0)
        return FAIL(err, "no host memory for an input of %zu bytes", bytes);
    if (huge) /* faulting in small pages takes as long as generating the data */
        madvise(*stored, bytes, MADV_HUGEPAGE);
    struct filling f = *from;
    f.stored = *stored;
    struct layout layout = layout_of(problem);
    layout_walk(&layout, store_strip, &f);
    return true;
}

static bool make_tensors(struct inputs *inputs, struct error *err) {
    const struct bench_case *c = inputs->of;
    struct filling x = {.inputs = inputs, .stream = STREAM_X};
    struct filling residual = {.inputs = inputs, .stream = STREAM_RESIDUAL};
    bool ok = source_open(&x.file, c->files.x, case_elements(c), err) &&
              source_open(&residual.file, c->files.residual, case_elements(c), err);
    if (ok && innorm_is_8bit(c->problem.dtype) && !c->input_scale_given && !holds_steps(&x))
        fit_input_scale(&inputs->problem, &x, &residual);
    ok = ok && fill(&x, &inputs->x, err) &&
         (!c->residual || fill(&residual, &inputs->residual, err));
    npy_close(&x.file);
    npy_close(&residual.file);
    return ok;
}

static bool make_affine(const struct bench_case *c, enum stream stream, const char *path,
                        float **values, struct error *err) {
    struct npy_array file = {0};
    *values = malloc(sizeof **values * c->problem.c);
    if (!*values)
        return FAIL(err, "no host memory for the scale and bias");
    bool ok = source_open(&file, path, c->problem.c, err);
    /* An `expected` file cannot have been computed from values that are generated here. */
    float neutral = stream == STREAM_SCALE ? 1 : 0;
    for (int64_t i = 0; ok && i < c->problem.c; i++)
        (*values)[i] = path                ? (float)npy_get(&file, i)
                       : c->files.expected ? neutral
                                           : generate_affine(c->seed, stream, i);
    npy_close(&file);
    return ok;
}

bool inputs_make(struct inputs *inputs, const struct bench_case *c, struct error *err) {
    *inputs = (struct inputs){.of = c, .problem = c->problem};
    bool ok = make_tensors(inputs, err) &&
              (!c->affine || (make_affine(c, STREAM_SCALE, c->files.scale, &inputs->scale, err) &&
                              make_affine(c, STREAM_BIAS, c->files.bias, &inputs->bias, err)));
    if (!ok)
        inputs_free(inputs);
    return ok;
}

static bool copy_affine(const float *from, int64_t count, float **values, struct error *err) {
    *values = from ? malloc(sizeof *from * count) : NULL;
    if (*values)
        memcpy(*values, from, sizeof *from * count);
    return !from || *values || FAIL(err, "no host memory for the scale and bias");
}

bool inputs_make_beside(struct inputs *inputs, const struct bench_case *c,
                        const struct inputs *other, struct error *err) {
    *inputs = (struct inputs){.of = c, .problem = c->problem};
    bool ok = make_tensors(inputs, err) &&
              copy_affine(other->scale, c->problem.c, &inputs->scale, err) &&
              copy_affine(other->bias, c->problem.c, &inputs->bias, err);
    if (!ok)
        inputs_free(inputs);
    return ok;
}

void inputs_free(struct inputs *inputs) {
    free(inputs->x);
    free(inputs->residual);
    free(inputs->scale);
    free(inputs->bias);
    *inputs = (struct inputs){0};
}

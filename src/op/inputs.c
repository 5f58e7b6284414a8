#include "op/inputs.h"

#include "op/generate.h"
#include "tensor/fit.h"
#include "tensor/source.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20, CACHE_LINE = 64, JUNK_STEPS = 113, MIDDLE_STEP = 128 };

/* One tensor on its way from a file or a generator to memory. */
struct filling {
    const struct inputs *inputs;
    enum tensor tensor;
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
    size_t bytes = 0;
    FOR_EACH_TENSOR (t)
        bytes += tensor_form(c, t).read ? tensor_form(c, t).bytes : 0;
    return bytes;
}

static bool holds_steps(const struct filling *f) {
    return f->file.data && innorm_is_8bit(npy_dtype(f->file.type));
}

/* uint8 would lose the negative half of data that is generated about zero, so that is fitted as for
 * int8 and moved to the middle of the range. */
static bool is_centred(const struct bench_case *c, enum tensor tensor) {
    const struct case_data *data = &c->data;
    bool about_zero = data->mean == 0 && data->kind != DATA_SPARSE && data->kind != DATA_CONSTANT;
    return c->problem.dtype == INNORM_UINT8 && !c->files.tensor[tensor] &&
           (tensor != TENSOR_X || about_zero);
}

double inputs_centre(const struct inputs *inputs, enum tensor tensor) {
    return is_centred(inputs->of, tensor) ? MIDDLE_STEP * (double)inputs->problem.input_scale : 0;
}

static innorm_dtype fitted_as(const struct filling *f) {
    return is_centred(f->inputs->of, f->tensor) ? INNORM_INT8 : f->inputs->problem.dtype;
}

static void start(const struct filling *f, const struct patch *strip, struct generator *generator) {
    if (!f->file.data)
        generator_start(generator, f->inputs->of, op_of(f->inputs->of)->tensors[f->tensor].stream,
                        strip);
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
    dtypes[problem->dtype].pack(values, problem->input_scale, first, tile->count);
    /* A user's own -128 is kept. */
    for (int i = 0; problem->dtype == INNORM_INT8 && holds_steps(f) && i < tile->count; i++)
        if (values[i] < -127.5 * problem->input_scale)
            first[i] = (char)INT8_MIN;
}

static bool is_divisor(const innorm_problem *problem, enum tensor tensor) {
    const innorm_post_op *reader = operand_reader(problem, tensor);
    return reader && reader->step == INNORM_STEP_DIV;
}

static void keep_from_zero(const innorm_problem *problem, double *values, int count) {
    double least = innorm_is_8bit(problem->dtype) ? fmax(problem->input_scale, 0.5) : 0.5;
    for (int i = 0; i < count; i++)
        values[i] =
            copysign(fabs(values[i]) + least, problem->dtype == INNORM_UINT8 ? 1 : values[i]);
}

static double store_strip(const struct patch *strip, const void *context) {
    const struct filling *f = context;
    const innorm_problem *problem = &f->inputs->problem;
    double junk = innorm_is_8bit(problem->dtype) ? JUNK_STEPS * (double)problem->input_scale : NAN;
    struct generator generator;
    double values[TILE];
    double centre = inputs_centre(f->inputs, f->tensor);
    start(f, strip, &generator);
    for (struct patch tile = {0}; next_tile(strip, &tile);) {
        produce(f, &generator, &tile, values);
        for (int i = 0; centre > 0 && i < tile.count; i++)
            values[i] += centre;
        if (!f->file.data && is_divisor(problem, f->tensor))
            keep_from_zero(problem, values, tile.count);
        fill_padding(&tile, values, junk);
        store(f, &tile, values);
    }
    return 0;
}

/* Another input has a say only if it is a file, so that adding a generated one does not change x.
 */
static void fit_input_scale(innorm_problem *problem, const struct filling fillings[TENSOR_COUNT]) {
    struct layout layout = layout_of(problem);
    double reach = 0;
    FOR_EACH_TENSOR (t)
        if (t == TENSOR_X || (fillings[t].file.data && !holds_steps(&fillings[t])))
            reach = fmax(reach, layout_walk(&layout, measure_strip, &fillings[t]));
    problem->input_scale = fit_scale(fitted_as(&fillings[TENSOR_X]), reach);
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

static bool make_large(struct inputs *inputs, struct error *err) {
    const struct bench_case *c = inputs->of;
    struct filling fillings[TENSOR_COUNT] = {0};
    bool ok = true;
    FOR_EACH_TENSOR (t) {
        if (!tensor_form(c, t).read || !tensor_form(c, t).large)
            continue;
        fillings[t] = (struct filling){.inputs = inputs, .tensor = t};
        ok = ok && source_open(&fillings[t].file, c->files.tensor[t], case_elements(c), err);
    }
    if (ok && innorm_is_8bit(c->problem.dtype) && !c->input_scale_given &&
        !holds_steps(&fillings[TENSOR_X]))
        fit_input_scale(&inputs->problem, fillings);
    FOR_EACH_TENSOR (t) {
        ok = ok && (!fillings[t].inputs || fill(&fillings[t], &inputs->tensor[t], err));
        npy_close(&fillings[t].file);
    }
    return ok;
}

static bool make_small(struct inputs *inputs, enum tensor tensor, const float *given,
                       struct error *err) {
    const struct bench_case *c = inputs->of;
    const struct op *op = op_of(c);
    struct tensor_form form = tensor_form(c, tensor);
    struct npy_array file = {0};
    float *values = inputs->tensor[tensor] = malloc(form.bytes);
    if (!values)
        return FAIL(err, "no host memory for %s", op->tensors[tensor].noun);
    const char *path = c->files.tensor[tensor];
    bool expected = case_has_expected(c);
    bool ok = !path || npy_open(&file, path, err);
    /* Every sample may share the statistics in a file. */
    if (ok && path && (file.count == 0 || form.count % file.count))
        ok = FAIL(err, "%s: it no longer holds the values that the case needs", path);
    /* An `expected` file cannot have been computed from values that are generated here. */
    for (int64_t i = 0; ok && op->tensors[tensor].generate && i < form.count; i++)
        values[i] = given       ? given[i]
                    : file.data ? (float)npy_get(&file, i % file.count)
                    : expected  ? op->tensors[tensor].neutral
                                : op->tensors[tensor].generate(inputs, tensor, i);
    npy_close(&file);
    return ok;
}

bool inputs_make_beside(struct inputs *inputs, const struct bench_case *c,
                        const struct inputs *other, struct error *err) {
    *inputs = (struct inputs){.of = c, .problem = c->problem};
    bool ok = make_large(inputs, err);
    FOR_EACH_TENSOR (t)
        if (tensor_form(c, t).read && !tensor_form(c, t).large)
            ok = ok &&
                 make_small(inputs, t, tensor_form(c, t).per_call ? NULL : other->tensor[t], err);
    if (!ok)
        inputs_free(inputs);
    return ok;
}

bool inputs_make(struct inputs *inputs, const struct bench_case *c, struct error *err) {
    return inputs_make_beside(inputs, c, &(struct inputs){0}, err);
}

void inputs_free(struct inputs *inputs) {
    FOR_EACH_TENSOR (t)
        free(inputs->tensor[t]);
    *inputs = (struct inputs){0};
}

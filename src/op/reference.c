/* The statistics, by the textbook's two passes: the mean, then the squared distances from it. */
#include "op/reference.h"

#include "tensor/fit.h"
#include "tensor/vector.h"

#include <math.h>
#include <stdlib.h>

#define FP32_LARGEST_SUM 1e37
#define FP32_SMALLEST_VARIANCE 1e-37

struct summing {
    const struct reference *reference;
    /* x without its 8-bit scale: sums of whole numbers are exact, so a constant stays one. */
    struct source x;
    bool squares;
    double *partials; /* for each instance, a sum for each of its chunks */
};

VECTORIZED static void add_values(double *sums, const double *values, int count) {
#pragma omp simd
    for (int i = 0; i < count; i++)
        sums[i] += values[i];
}

VECTORIZED static void add_squares(double *sums, const double *values, const double *means,
                                   int count) {
#pragma omp simd
    for (int i = 0; i < count; i++)
        sums[i] += (values[i] - means[i]) * (values[i] - means[i]);
}

/* Adds a tile's rows into its first, half of them at a time. */
static void fold_rows(double *sums, int rows, int width) {
    for (int kept = (rows + 1) / 2; rows > 1; rows = kept, kept = (rows + 1) / 2)
        add_values(sums, sums + kept * width, (rows - kept) * width);
}

static double sum_strip(const struct patch *strip, const void *context) {
    const struct summing *pass = context;
    const struct layout *layout = strip->layout;
    int64_t first = strip->n * layout->c + strip->c;
    double values[TILE], means[TILE], sums[TILE];
    memset(sums, 0, sizeof *sums * strip->count);
    if (pass->squares) {
        for (int lane = 0; lane < strip->width; lane++)
            means[lane] = lane < strip->live ? pass->reference->instances[first + lane].mean : 0;
        repeat_over_tile(strip, means);
    }
    for (struct patch tile = {0}; next_tile(strip, &tile);) {
        source_read(&pass->x, &tile, values);
        if (pass->squares)
            add_squares(sums, values, means, tile.count);
        else
            add_values(sums, values, tile.count);
    }
    fold_rows(sums, strip->count / strip->width, strip->width);
    int64_t chunk = strip->s / layout->strip_rows;
    for (int lane = 0; lane < strip->live; lane++)
        pass->partials[(first + lane) * layout->chunks + chunk] = sums[lane];
    return 0;
}

static double average(const struct summing *pass, int64_t instance) {
    const struct layout *layout = &pass->reference->layout;
    double sum = 0;
    for (int64_t chunk = 0; chunk < layout->chunks; chunk++)
        sum += pass->partials[instance * layout->chunks + chunk];
    return sum / (double)layout->spatial;
}

/* Of each channel's own x. */
static void measure_channels(struct reference *reference, double *partials) {
    const struct layout *layout = &reference->layout;
    int64_t count = layout->n * layout->c;
    double step = reference->sources[TENSOR_X].scale;
    struct summing pass = {
        .reference = reference, .x = reference->sources[TENSOR_X], .partials = partials};
    pass.x.scale = 1;

    layout_walk(layout, sum_strip, &pass);
    for (int64_t i = 0; i < count; i++)
        reference->instances[i].mean = average(&pass, i);

    pass.squares = true;
    layout_walk(layout, sum_strip, &pass);
    for (int64_t i = 0; i < count; i++) {
        reference->instances[i].mean *= step;
        reference->instances[i].variance = average(&pass, i) * step * step;
    }
}

static double mean_of_sum(const struct reference *reference, int64_t instance) {
    return reference->instances[instance].mean + reference_pre_bias(reference, instance);
}

/* A group's variance is that within its channels, plus that between them. */
static struct instance pooled(const struct reference *reference, int64_t first, int64_t channels) {
    double origin = mean_of_sum(reference, first), sum = 0; /* so a constant stays one */
    for (int64_t i = first + 1; i < first + channels; i++)
        sum += mean_of_sum(reference, i) - origin;
    struct instance group = {.mean = origin + sum / (double)channels};
    for (int64_t i = first; i < first + channels; i++)
        group.variance +=
            reference->instances[i].variance + pow(mean_of_sum(reference, i) - group.mean, 2);
    group.variance /= (double)channels;
    return group;
}

static void find_statistics(struct reference *reference, double *partials) {
    const struct inputs *inputs = reference->inputs;
    const bool given = inputs->given_mean;
    int64_t channels = innorm_group_channels(&inputs->problem);
    double summed = given ? 1 : (double)case_group_size(inputs->of);
    if (!given)
        measure_channels(reference, partials);
    for (int64_t first = 0; first < reference->layout.n * reference->layout.c; first += channels) {
        struct instance group =
            given ? (struct instance){.mean = inputs->given_mean[first / channels],
                                      .variance = inputs->given_variance[first / channels]}
                  : pooled(reference, first, channels);
        double widened = group.variance + inputs->problem.epsilon;
        group.rstd = 1 / sqrt(widened);
        group.judged =
            !(group.variance * summed > FP32_LARGEST_SUM || widened < FP32_SMALLEST_VARIANCE);
        for (int64_t i = first; i < first + channels; i++)
            group.distance = fmax(group.distance, fabs(reference_pre_bias(reference, i)));
        group.distance += fabs(group.mean);
        for (int64_t i = first; i < first + channels; i++) {
            reference->instances[i] = group;
            reference->instances[i].mean -= reference_pre_bias(reference, i);
        }
        reference->unjudged += group.judged ? 0 : channels;
        reference->spoiled += isnan(group.variance) ? channels : 0;
    }
}

static bool make_statistics(struct reference *reference, const struct inputs *inputs,
                            const struct source sources[TENSOR_COUNT], struct error *err) {
    *reference = (struct reference){.inputs = inputs, .layout = layout_of(&inputs->problem)};
    memcpy(reference->sources, sources, sizeof reference->sources);
    size_t count = (size_t)(inputs->problem.n * inputs->problem.c);
    reference->instances = calloc(count, sizeof *reference->instances);
    double *partials = calloc(count * reference->layout.chunks, sizeof *partials);
    bool ok = reference->instances && partials;
    if (ok)
        find_statistics(reference, partials);
    else
        reference_free(reference);
    free(partials);
    return ok || FAIL(err, "no host memory for the statistics of %zu instances", count);
}

static bool add_sums(struct reference *reference, struct error *err) {
    const struct op *op = op_of(reference->inputs->of);
    if (!op->sum || op->sum(reference))
        return true;
    reference_free(reference);
    return FAIL(err, "no host memory for the reference's sums");
}

bool reference_make_from(struct reference *reference, const struct inputs *inputs,
                         const struct source sources[TENSOR_COUNT], struct error *err) {
    return make_statistics(reference, inputs, sources, err) && add_sums(reference, err);
}

static double measure_strip(const struct patch *strip, const void *context) {
    const struct reference *reference = context;
    struct expectation e;
    double reach = 0;
    expectation_start(&e, reference, TENSOR_Y, strip);
    for (struct patch tile = {0}; next_tile(strip, &tile);) {
        expect_tile(&e, &tile);
        reach = fit_reach(reference->inputs->problem.output_dtype, &tile, e.value, reach);
    }
    return reach;
}

bool reference_make(struct reference *reference, struct inputs *inputs, struct error *err) {
    innorm_problem *problem = &inputs->problem;
    struct source sources[TENSOR_COUNT] = {0};
    FOR_EACH_TENSOR (t)
        if (tensor_form(inputs->of, t).large)
            sources[t] = source_input(problem, inputs->tensor[t]);
    if (!make_statistics(reference, inputs, sources, err))
        return false;
    if (op_of(inputs->of)->derive)
        op_of(inputs->of)->derive(reference, inputs);
    if (!add_sums(reference, err))
        return false;
    if (innorm_is_8bit(problem->output_dtype) && !inputs->of->output_scale_given) {
        double reach = layout_walk(&reference->layout, measure_strip, reference);
        problem->output_scale = fit_scale(problem->output_dtype, reach);
    }
    return true;
}

void reference_free(struct reference *reference) {
    free(reference->instances);
    free(reference->sums);
    *reference = (struct reference){0};
}

size_t reference_host_bytes(const struct bench_case *c) {
    struct layout layout = layout_of(&c->problem);
    size_t references = case_has_expected(c) ? 2 : 1;
    size_t sums = op_of(c)->sum ? sizeof(struct gradient_sums) : 0;
    return inputs_bytes(c) +
           (size_t)(layout.n * layout.c) * (references * (sizeof(struct instance) + sums) +
                                            layout.chunks * (sizeof(double) + sums));
}

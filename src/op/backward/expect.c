/* The sums over each instance and group, and from them dx for each element of a tile. */
#include "op/backward/backward.h"

#include "tensor/vector.h"

#include <stdlib.h>

enum sum { SUM_H, SUM_HX, SUM_X, SUM_H_UNIT, SUM_HX_UNIT, SUM_X_SIZE, SUMS };

struct summing {
    const struct reference *reference;
    double (*partials)[SUMS]; /* for each instance, those of each of its chunks */
};

VECTORIZED static void add_terms(double sums[SUMS][TILE], const struct gradient_terms *t,
                                 int count) {
#pragma omp simd
    for (int i = 0; i < count; i++) {
        sums[SUM_H][i] += t->h[i];
        sums[SUM_HX][i] += t->h[i] * t->x[i];
        sums[SUM_X][i] += t->x[i];
        sums[SUM_H_UNIT][i] += t->h_unit[i];
        sums[SUM_HX_UNIT][i] += t->h_unit[i] * fabs(t->x[i]) + fabs(t->h[i]) * t->x_unit[i];
        sums[SUM_X_SIZE][i] += fabs(t->x[i]);
    }
}

static double sum_strip(const struct patch *strip, const void *context) {
    const struct summing *pass = context;
    const struct layout *layout = strip->layout;
    struct expectation e;
    struct gradient_terms terms;
    double sums[SUMS][TILE];
    for (int sum = 0; sum < SUMS; sum++)
        memset(sums[sum], 0, sizeof **sums * strip->count);
    e.reference = pass->reference;
    gradient_terms_start(&e, strip);
    for (struct patch tile = {0}; next_tile(strip, &tile);) {
        gradient_terms_of(&e, &tile, &terms);
        add_terms(sums, &terms, tile.count);
    }
    int64_t first =
        (strip->n * layout->c + strip->c) * layout->chunks + strip->s / layout->strip_rows;
    for (int lane = 0; lane < strip->live; lane++)
        for (int sum = 0; sum < SUMS; sum++)
            for (int i = lane; i < strip->count; i += strip->width)
                pass->partials[first + lane * layout->chunks][sum] += sums[sum][i];
    return 0;
}

static void pool_group(const struct reference *reference, int64_t first) {
    const struct inputs *inputs = reference->inputs;
    int64_t end = first + innorm_group_channels(&inputs->problem);
    double count = (double)case_group_size(inputs->of), g = 0, gx = 0, unit_g = 0, unit_gx = 0;
    for (int64_t i = first; i < end; i++) {
        const struct gradient_sums *of = &reference->sums[i];
        double scale = reference_weight(reference, inputs->scale, i, 1);
        g += scale * of->h;
        gx += scale * of->hx;
        unit_g += fabs(scale) * of->h_unit;
        unit_gx += fabs(scale) * of->hx_unit;
    }
    for (struct gradient_sums *of = reference->sums + first; of < reference->sums + end; of++) {
        of->mean_g = g / count;
        of->mean_gx = gx / count;
        of->unit_g = unit_g / count;
        of->unit_gx = unit_gx / count;
    }
}

bool backward_sum(struct reference *reference) {
    const struct layout *layout = &reference->layout;
    int64_t count = layout->n * layout->c;
    struct summing pass = {reference,
                           calloc((size_t)(count * layout->chunks), sizeof *pass.partials)};
    reference->sums = calloc((size_t)count, sizeof *reference->sums);
    bool ok = pass.partials && reference->sums;
    if (ok)
        layout_walk(layout, sum_strip, &pass);
    for (int64_t i = 0; ok && i < count; i++) {
        double all[SUMS] = {0};
        for (int64_t chunk = 0; chunk < layout->chunks; chunk++)
            for (int sum = 0; sum < SUMS; sum++)
                all[sum] += pass.partials[i * layout->chunks + chunk][sum];
        reference->sums[i] = (struct gradient_sums){.h = all[SUM_H],
                                                    .hx = all[SUM_HX],
                                                    .x = all[SUM_X],
                                                    .h_unit = all[SUM_H_UNIT],
                                                    .hx_unit = all[SUM_HX_UNIT],
                                                    .x_size = all[SUM_X_SIZE]};
    }
    for (int64_t first = 0; ok && first < count;
         first += innorm_group_channels(&reference->inputs->problem))
        pool_group(reference, first);
    free(pass.partials);
    return ok;
}

/* The slope at a NaN is anybody's guess, so there only dx is judged. */
void backward_start(struct expectation *e, const struct patch *strip) {
    static const struct gradient_sums padding = {0};
    const struct reference *reference = e->reference;
    int64_t first = strip->n * strip->layout->c + strip->c;
    gradient_terms_start(e, strip);
    for (int lane = 0; lane < strip->width; lane++) {
        const struct gradient_sums *of =
            lane < strip->live ? &reference->sums[first + lane] : &padding;
        bool spoiled = e->output == TENSOR_DRESIDUAL && isnan(e->rstd[lane]);
        e->mean_g[lane] = of->mean_g;
        e->mean_gx[lane] = of->mean_gx;
        e->unit_g[lane] = of->unit_g;
        e->unit_gx[lane] = of->unit_gx;
        e->per_scale[lane] = e->per_scale[lane] < 0 || spoiled ? -1 : 0;
    }
    double *const arrays[] = {e->mean_g, e->mean_gx, e->unit_g, e->unit_gx, e->per_scale};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        repeat_over_tile(strip, arrays[i]);
}

VECTORIZED static void expect_dx(struct expectation *e, const struct gradient_terms *t, int count) {
#pragma omp simd
    for (int i = 0; i < count; i++) {
        double size =
            fabs(e->scale[i]) * t->h_unit[i] + e->unit_g[i] + fabs(t->x[i]) * e->unit_gx[i];
        e->value[i] = e->rstd[i] * (e->scale[i] * t->h[i] - e->mean_g[i] - t->x[i] * e->mean_gx[i]);
        e->terms[i] =
            e->rstd[i] * (size + t->x_unit[i] * size_of_mean(e->mean_gx[i], e->unit_gx[i]));
        e->affine[i] = e->terms[i];
        e->steepness[i] = STORED_ROUNDINGS;
    }
}

void backward_expect(struct expectation *e, const struct patch *tile) {
    struct gradient_terms terms;
    gradient_terms_of(e, tile, &terms);
    expect_dx(e, &terms, tile->count);
    if (e->output == TENSOR_DRESIDUAL) {
        memcpy(e->value, terms.h, sizeof *e->value * tile->count);
        memcpy(e->terms, terms.h_unit, sizeof *e->terms * tile->count);
        memcpy(e->affine, terms.h_unit, sizeof *e->affine * tile->count);
    }
}

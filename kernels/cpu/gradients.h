/* The backward pass's sums, and its coefficients. The sums are of h, of h * (x - centre) and of
 * x - centre, in fp32 over a few dozen vectors and from there on in float64. */
#ifndef INNORM_CPU_GRADIENTS_H
#define INNORM_CPU_GRADIENTS_H

#include "coefficients.h"
#include "write.h"

/* Of a slab's channels. x^ = (x - centre + remainder) * rstd */
struct saved {
    float rstd[MAX_WIDTH], remainder[MAX_WIDTH];
};

/* Fills in the coefficients of the forward pass. */
static void recall_forward(const struct cpu_plan *plan, const innorm_tensors *tensors,
                           const struct slab *slab, struct saved *saved, struct coefficients *k) {
    const innorm_problem *p = &plan->problem;
    int64_t size = innorm_group_channels(p), group = slab->instance / size,
            left = size - slab->instance % size;
    float scales[MAX_WIDTH], biases[MAX_WIDTH], means[MAX_WIDTH];
    const float *scale = per_channel(tensors->scale, 1, innorm_weight_count(p), slab, scales);
    const float *bias = per_channel(tensors->bias, 0, innorm_weight_count(p), slab, biases);
    const float *mean = size > 1 ? means : tensors->mean + group;
    if (size == 1)
        memcpy(saved->rstd, tensors->rstd + group, sizeof(float) * slab->channels);
    for (int i = 0; size > 1 && i < slab->channels; i++) {
        means[i] = tensors->mean[group];
        saved->rstd[i] = tensors->rstd[group];
        group += --left == 0;
        left = left ? left : size;
    }
    for (int i = 0; i < slab->channels; i++) {
        double exact = mean[i] - pre_bias_of(tensors, slab->instance + i);
        k->centre[i] = (float)exact;
        saved->remainder[i] = (float)(k->centre[i] - exact);
    }
#pragma omp simd
    for (int i = 0; i < slab->channels; i++) {
        k->gain[i] = scale[i] * saved->rstd[i];
        k->shift[i] = bias[i] + saved->remainder[i] * k->gain[i];
        k->keep[i] = -1;
    }
    finish_rows(plan, slab, k);
}

static void find_gradient_coefficients(const struct cpu_plan *plan, const innorm_tensors *tensors,
                                       const struct slab *slab,
                                       const struct gradient_record *channels, bool save,
                                       struct coefficients *k) {
    struct saved saved;
    recall_forward(plan, tensors, slab, &saved, k);
#pragma omp simd
    for (int i = 0; i < slab->channels; i++) {
        double r = saved.rstd[i], of_x = -r * r * channels[i].mean_gx;
        k->operands[OF_H][i] = k->gain[i];
        k->operands[OF_X][i] = (float)of_x;
        k->operands[CONSTANT][i] = (float)(of_x * saved.remainder[i] - r * channels[i].mean_g);
    }
    for (int row = OF_H; row <= CONSTANT; row++)
        repeat_for_fold(k->operands[row], slab->width, plan->write_fold);
    for (int i = 0; save && tensors->dpre_bias && i < slab->channels; i++) {
        const struct gradient_record *of = &channels[i];
        double means = (double)plan->problem.spatial * of->mean_g + of->x * of->mean_gx;
        tensors->dpre_bias[slab->instance + i] =
            (float)(k->gain[i] * of->h - saved.rstd[i] * means);
    }
}

struct lane_sums {
    vfloat h, hd, d;
};

/* Vectors of one channel, or of the same ones. Their terms are added up first, so that only one
 * addition waits for the sums before. */
INLINE struct lane_sums add_gradients(const struct writer *w, struct lane_sums s,
                                      struct vectors v) {
    vfloat h[GROUP], hd[GROUP], d[GROUP];
    find_gradients(w, v, h);
    EACH_VECTOR (i, v.number) {
        d[i] = distance_in(w, v, i);
        d[i] = v.count == LANES ? d[i] : v_keep(first_lanes(v.count), d[i]);
        hd[i] = i == 0 ? h[i] * d[i] : v_fma(h[i], d[i], hd[i - 1]);
        h[i] = i == 0 ? h[i] : h[i] + h[i - 1];
        d[i] = i == 0 ? d[i] : d[i] + d[i - 1];
    }
    int last = v.number - 1;
    return (struct lane_sums){s.h + h[last], s.hd + hd[last], s.d + d[last]};
}

INLINE struct vectors alike(int64_t at, int64_t apart, int number, int count,
                            const struct lane_coefficients *k) {
    return (struct vectors){.at = at, .apart = apart, .number = number, .count = count, .same = k};
}

INLINE void sum_plane(const struct writer *w, int64_t at, int64_t count, struct lane_coefficients k,
                      bool with_distances, struct gradient_record *sums) {
    for (const int64_t stop = at + count; at < stop;) {
        struct lane_sums s = {0};
        int64_t end = innorm_min(at + GROUP * CHUNK_ROWS * LANES, stop);
        for (; at + GROUP * LANES <= end; at += GROUP * LANES) {
            prefetch_inputs(w, at, wanted_at(w->ahead, at), GROUP);
            s = add_gradients(w, s, alike(at, LANES, GROUP, LANES, &k));
        }
        if (at < end)
            prefetch_inputs(w, at, wanted_at(w->ahead, at), GROUP);
        for (; at + LANES <= end; at += LANES)
            s = add_gradients(w, s, alike(at, 0, 1, LANES, &k));
        if (at < end)
            s = add_gradients(w, s, alike(at, 0, 1, (int)(end - at) & (LANES - 1), &k));
        at = end;
        sums->h += v_sum(s.h);
        sums->hx += v_sum(s.hd);
        if (with_distances)
            sums->x += v_sum(s.d);
    }
}

/* Each column's sums over the chunk of rows at hand. */
struct column_sums {
    _Alignas(64) float h[MAX_WIDTH];
    float hd[MAX_WIDTH], d[MAX_WIDTH];
};

/* `rows` rows of a vector of columns, `stride` apart. */
INLINE void add_to_columns(const struct writer *w, struct column_sums *c, int64_t at,
                           int64_t stride, int rows, int column, int count,
                           const struct coefficients *k) {
    struct lane_sums s = {load_floats(c->h + column, LANES), load_floats(c->hd + column, LANES),
                          load_floats(c->d + column, LANES)};
    struct lane_coefficients own = coefficients_at(k, column);
    if (rows == GROUP && count == LANES)
        s = add_gradients(w, s, alike(at + column, stride, GROUP, LANES, &own));
    else
        for (int row = 0; row < rows; row++)
            s = add_gradients(w, s, alike(at + row * stride + column, 0, 1, count, &own));
    store_floats(c->h + column, LANES, s.h);
    store_floats(c->hd + column, LANES, s.hd);
    store_floats(c->d + column, LANES, s.d);
}

/* A few rows at a time share the loads and stores of their sums. */
INLINE void sum_chunk(const struct writer *w, int64_t at, int64_t stride, int rows, int width,
                      const struct coefficients *k, struct column_sums *c) {
    for (int column = 0; column < width; column += LANES) {
        store_floats(c->h + column, LANES, v_all(0));
        store_floats(c->hd + column, LANES, v_all(0));
        store_floats(c->d + column, LANES, v_all(0));
    }
    for (; rows >= GROUP; rows -= GROUP, at += GROUP * stride) {
        int column = 0;
        for (; column + LANES <= width; column += LANES) {
            /* Where it can, in the order of memory, which the core's own prefetcher follows. */
            if (stride == width)
                prefetch_inputs(w, at, wanted_at(w->ahead, at + GROUP * column), GROUP);
            else if (column * innorm_dtype_bytes(w->from) % LINE_BYTES == 0)
                EACH_VECTOR (row, GROUP)
                    prefetch_inputs(w, at, wanted_at(w->ahead, at + row * stride + column), 1);
            add_to_columns(w, c, at, stride, GROUP, column, LANES, k);
        }
        if (column < width)
            add_to_columns(w, c, at, stride, GROUP, column, width & (LANES - 1), k);
    }
    for (int column = 0; rows > 0 && column < width; column += LANES)
        add_to_columns(w, c, at, stride, rows & (GROUP - 1), column,
                       (int)innorm_min(width - column, LANES), k);
}

INLINE void sum_columns(const struct writer *w, const struct cpu_plan *plan,
                        const struct task *task, const struct coefficients *k,
                        struct gradient_record *sums) {
    struct column_sums c;
    int width = task->slab.width;
    for (int64_t seen = 0; seen < task->pixels.count;) {
        int fold = task->pixels.count - seen >= plan->fold ? plan->fold : 1;
        int rows = (int)innorm_min((task->pixels.count - seen) / fold, 2 * CHUNK_ROWS);
        sum_chunk(w, task->slab.offset + (task->pixels.first + seen) * plan->block,
                  fold * plan->block, rows, fold * width, k, &c);
        for (int at = 0; at < fold * width; at += width)
            for (int i = 0; i < width; i++) {
                sums[i].h += c.h[at + i];
                sums[i].hx += c.hd[at + i];
                sums[i].x += c.d[at + i];
            }
        seen += rows * fold;
    }
}

INLINE void sum_gradients_as(innorm_dtype dtype, enum epilogue_class kind,
                             const struct cpu_plan *plan, const innorm_tensors *t,
                             const struct task *task, struct coefficients *k,
                             struct gradient_record *channels) {
    const struct writer w = writer_of(dtype, dtype, kind, plan, t, task);
    const struct slab *slab = &task->slab;
    struct saved saved;
    recall_forward(plan, t, slab, &saved, k);
    memset(channels, 0, sizeof *channels * slab->width);
    for (int i = 0; plan->block == 1 && i < slab->width; i++)
        sum_plane(&w, slab->offset + i * plan->problem.spatial + task->pixels.first,
                  task->pixels.count, coefficients_of(k, i), t->dpre_bias, &channels[i]);
    if (plan->block > 1)
        sum_columns(&w, plan, task, k, channels);
    for (int i = 0; i < slab->channels; i++) {
        channels[i].hx = (channels[i].hx + saved.remainder[i] * channels[i].h) * saved.rstd[i];
        channels[i].x =
            (channels[i].x + saved.remainder[i] * (double)task->pixels.count) * saved.rstd[i];
    }
}

#endif

/* The second pass: normalize a range of a slab's pixels, apply the epilogue and store. Each vector
 * is read before it is written and no two overlap, so y may be x. */
#ifndef INNORM_CPU_WRITE_H
#define INNORM_CPU_WRITE_H

#include "moments.h"
#include "post_ops.h"
#include "slopes.h"

/* A local copy of what the inner loop needs, which no store to y can be feared to change. The
 * first three are constants wherever it is used. */
struct writer {
    innorm_dtype from, to;
    enum epilogue_class kind;
    const void *x, *residual;
    void *y; /* or dx */
    const void *dy;
    void *dresidual;
    struct lookahead ahead;
    int64_t residual_lead;
    bool streams; /* its whole vectors */
    struct epilogue epilogue;
    const struct chain *chain; /* if CHAINED */
};

struct lane_coefficients {
    vfloat centre, gain, shift;
    vint keep;
    vfloat operands[INNORM_MAX_POST_OPS];
};

INLINE struct lane_coefficients coefficients_at(const struct coefficients *k, int64_t column) {
    struct lane_coefficients lanes = {load_floats(k->centre + column, LANES),
                                      load_floats(k->gain + column, LANES),
                                      load_floats(k->shift + column, LANES),
                                      (vint)load_floats(k->keep + column, LANES),
                                      {{0}}};
#pragma GCC unroll 4
    for (int i = 0; i < INNORM_MAX_POST_OPS; i++)
        lanes.operands[i] = load_floats(k->operands[i] + column, LANES);
    return lanes;
}

/* Up to GROUP vectors of `count` lanes, `apart` elements from one another. Their coefficients are
 * all the `same` or, if that is NULL, k's from `column` on. */
struct vectors {
    int64_t at, apart;
    int number, count;
    const struct lane_coefficients *same;
    const struct coefficients *k;
    int64_t column;
};

INLINE struct lane_coefficients coefficients_in(struct vectors v, int i) {
    return v.same ? *v.same : coefficients_at(v.k, v.column + i * LANES);
}

INLINE vfloat load_from(const struct writer *w, const void *tensor, struct vectors v, int i) {
    return v_load(w->from, tensor, v.at + i * v.apart, v.count);
}

INLINE vfloat distance_in(const struct writer *w, struct vectors v, int i) {
    return load_from(w, w->x, v, i) - coefficients_in(v, i).centre;
}

/* dy * slope */
INLINE void find_gradients(const struct writer *w, struct vectors v, vfloat *h) {
    if (w->kind == BARE_GRADIENT) {
        EACH_VECTOR (i, v.number)
            h[i] = load_from(w, w->dy, v, i);
        return;
    }
    EACH_VECTOR (i, v.number)
        h[i] = v_fma(distance_in(w, v, i), coefficients_in(v, i).gain, coefficients_in(v, i).shift);
    if (w->residual)
        EACH_VECTOR (i, v.number)
            h[i] += load_from(w, w->residual, v, i);
    find_slopes(w->kind, &w->epilogue, h, v.number);
    EACH_VECTOR (i, v.number)
        h[i] *= load_from(w, w->dy, v, i);
}

/* It stores the residual's gradient on the way. */
INLINE void find_dx(const struct writer *w, struct vectors v, vfloat *dx) {
    vfloat h[GROUP];
    find_gradients(w, v, h);
    EACH_VECTOR (i, v.number) {
        struct lane_coefficients k = coefficients_in(v, i);
        dx[i] = v_fma(h[i], k.operands[OF_H],
                      v_fma(distance_in(w, v, i), k.operands[OF_X], k.operands[CONSTANT]));
        dx[i] = w->kind == BARE_GRADIENT ? dx[i] : v_keep(k.keep, dx[i]);
    }
    if (w->kind != BARE_GRADIENT && w->dresidual)
        EACH_VECTOR (i, v.number)
            v_store(w->to, w->dresidual, v.at + i * v.apart, v.count,
                    v_keep(coefficients_in(v, i).keep, h[i]));
}

INLINE void prefetch_inputs(const struct writer *w, int64_t at, int64_t wanted, int vectors) {
    v_prefetch(w->from, w->x, wanted, vectors);
    if (w->kind >= BARE_GRADIENT)
        v_prefetch(w->from, w->dy, wanted, vectors);
    if (w->kind != BARE && w->kind != BARE_GRADIENT && w->residual)
        v_prefetch(w->from, w->residual, w->kind >= BARE_GRADIENT ? wanted : at + w->residual_lead,
                   vectors);
}

INLINE vfloat result_at(const struct writer *w, int64_t at, int count, struct lane_coefficients k) {
    vfloat y = v_fma(v_load(w->from, w->x, at, count) - k.centre, k.gain, k.shift);
    if (w->kind != BARE) {
        if (w->residual)
            y = v_fma(v_load(w->from, w->residual, at, count), v_all(w->epilogue.residual_scale),
                      y);
        vfloat operands[] = {k.operands[0], k.operands[1], k.operands[2], k.operands[3]};
        y = v_keep(k.keep, w->kind == CHAINED ? chain_apply(w->chain, y, at, count, operands)
                                              : activate(w->kind, &w->epilogue, y));
    }
    return innorm_is_8bit(w->to) && w->kind != BARE ? y * w->epilogue.to_output : y;
}

INLINE void find_results(const struct writer *w, struct vectors v, vfloat *results) {
    if (w->kind >= BARE_GRADIENT)
        find_dx(w, v, results);
    else
        EACH_VECTOR (i, v.number)
            results[i] = result_at(w, v.at + i * v.apart, v.count, coefficients_in(v, i));
}

INLINE void write_part_of_vector(const struct writer *w, int64_t at, int64_t count,
                                 struct lane_coefficients k) {
    int lanes = (int)(count & (LANES - 1)); /* which tells the compiler that it is not whole */
    vfloat result;
    find_results(w, (struct vectors){.at = at, .number = 1, .count = lanes, .same = &k}, &result);
    v_store(w->to, w->y, at, lanes, result);
}

INLINE void write_vectors(const struct writer *w, int64_t at, int vectors,
                          const struct lane_coefficients *same, const struct coefficients *k,
                          int64_t column) {
    vfloat y[GROUP];
    prefetch_inputs(w, at, wanted_at(w->ahead, at), vectors);
    find_results(w, (struct vectors){at, LANES, vectors, LANES, same, k, column}, y);
    if (w->streams)
        v_store_vectors(w->to, w->y, at, vectors, STREAMED, y);
    else
        v_store_vectors(w->to, w->y, at, vectors, LANES, y);
}

/* Returns how many of `count` elements it wrote. A smooth activation is long enough as it is. */
INLINE int64_t write_whole_vectors(const struct writer *w, int64_t at, int64_t count,
                                   const struct lane_coefficients *same,
                                   const struct coefficients *k) {
    int64_t done = 0;
    bool is_short = w->kind < SMOOTH || w->kind >= BARE_GRADIENT;
    for (; is_short && done + GROUP * LANES <= count; done += GROUP * LANES)
        write_vectors(w, at + done, GROUP, same, k, done);
    for (; done + LANES <= count; done += LANES)
        write_vectors(w, at + done, 1, same, k, done);
    return done;
}

INLINE struct lane_coefficients coefficients_of(const struct coefficients *k, int channel) {
    struct lane_coefficients lanes = {v_all(k->centre[channel]),
                                      v_all(k->gain[channel]),
                                      v_all(k->shift[channel]),
                                      first_lanes(LANES),
                                      {{0}}};
#pragma GCC unroll 4
    for (int i = 0; i < INNORM_MAX_POST_OPS; i++)
        lanes.operands[i] = v_all(k->operands[i][channel]);
    return lanes;
}

INLINE struct lane_coefficients joined(struct lane_coefficients first, int lanes,
                                       struct lane_coefficients rest) {
    vint mask = first_lanes(lanes);
    struct lane_coefficients both = {v_choose(mask, first.centre, rest.centre),
                                     v_choose(mask, first.gain, rest.gain),
                                     v_choose(mask, first.shift, rest.shift),
                                     first.keep,
                                     {{0}}};
#pragma GCC unroll 4
    for (int i = 0; i < INNORM_MAX_POST_OPS; i++)
        both.operands[i] = v_choose(mask, first.operands[i], rest.operands[i]);
    return both;
}

/* Consecutive instances are one run of aligned vectors, some of which hold the end of one instance
 * and the start of the next. `run` begins and ends with the slab, or on a vector. */
INLINE void write_planes(const struct writer *w, int64_t origin, int64_t spatial,
                         struct pixel_range run, const struct coefficients *k) {
    int instance = run.first < spatial ? 0 : (int)(run.first / spatial);
    int64_t at = origin + run.first, end = origin + (instance + 1) * spatial;
    const int64_t stop = at + run.count;
    if (spatial < LANES) {
        for (; at < stop; at = end, end += spatial)
            write_part_of_vector(w, at, innorm_min(end, stop) - at, coefficients_of(k, instance++));
        return;
    }
    struct lane_coefficients same = coefficients_of(k, instance);
    int64_t head = innorm_min(-at & (LANES - 1), run.count);
    if (head)
        write_part_of_vector(w, at, head, same);
    at += head;
    for (;; end += spatial) {
        at += write_whole_vectors(w, at, innorm_min(end, stop) - at, &same, k);
        if (end >= stop)
            break;
        struct lane_coefficients both =
            joined(same, (int)(end - at), coefficients_of(k, ++instance));
        write_vectors(w, at, 1, &both, k, 0);
        at += LANES;
        same = coefficients_of(k, instance);
    }
    if (at < stop)
        write_part_of_vector(w, at, stop - at, same);
}

INLINE void write_row(const struct writer *w, int64_t at, int width, const struct coefficients *k) {
    int done = (int)write_whole_vectors(w, at, width, NULL, k);
    if (done < width)
        write_part_of_vector(w, at + done, width - done, coefficients_at(k, done));
}

INLINE struct writer writer_of(innorm_dtype from, innorm_dtype to, enum epilogue_class kind,
                               const struct cpu_plan *plan, const innorm_tensors *t,
                               const struct task *task) {
    return (struct writer){
        .from = from,
        .to = to,
        .kind = kind,
        .x = t->x,
        .residual = t->residual,
        .y = kind >= BARE_GRADIENT ? t->dx : t->y,
        .dy = t->dy,
        .dresidual = t->dresidual,
        .ahead = task->ahead,
        .residual_lead = plan->lead,
        .epilogue = epilogue_of(&plan->problem, plan->problem.activation),
    };
}

INLINE void write_as(innorm_dtype from, innorm_dtype to, enum epilogue_class kind,
                     const struct cpu_plan *plan, const innorm_tensors *t, const struct task *task,
                     const struct coefficients *k) {
    int64_t block = plan->block, at = task->slab.offset + task->pixels.first * block;
    int width = task->slab.width, fold = plan->write_fold;
    struct chain chain;
    if (kind == CHAINED)
        chain_open(&chain, &plan->problem, t);
    struct writer w = writer_of(from, to, kind, plan, t, task);
    w.streams = task->streams && (block == 1 || at % LANES == 0);
    w.chain = &chain;
    if (block == 1)
        write_planes(&w, task->slab.offset, plan->problem.spatial, task->pixels, k);
    else
        for (int64_t left = task->pixels.count; left > 0; left -= fold, at += fold * block)
            write_row(&w, at, (int)innorm_min(left, fold) * width, k);
}

#endif

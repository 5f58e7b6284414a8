/* The second pass: normalize a range of a slab's pixels, apply the epilogue and store. Each vector
 * is read before it is written and no two overlap, so y may be x. */
#ifndef INNORM_CPU_WRITE_H
#define INNORM_CPU_WRITE_H

#include "moments.h"
#include "post_ops.h"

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

/* dy * slope, where x lies `distance` from its centre. */
INLINE vfloat gradient_at(const struct writer *w, int64_t at, int count, vfloat distance,
                          struct lane_coefficients k) {
    vfloat dy = v_load(w->from, w->dy, at, count);
    if (w->kind == BARE_GRADIENT)
        return dy;
    vfloat y = v_fma(distance, k.gain, k.shift);
    if (w->residual)
        y += v_load(w->from, w->residual, at, count);
    return v_keep(k.keep, dy * slope_at(w->kind, &w->epilogue, y));
}

/* It stores the residual's gradient on the way. */
INLINE vfloat dx_at(const struct writer *w, int64_t at, int count, struct lane_coefficients k) {
    vfloat distance = v_load(w->from, w->x, at, count) - k.centre;
    vfloat h = gradient_at(w, at, count, distance, k);
    if (w->kind != BARE_GRADIENT && w->dresidual)
        v_store(w->to, w->dresidual, at, count, h);
    vfloat dx = v_fma(h, k.operands[OF_H], v_fma(distance, k.operands[OF_X], k.operands[CONSTANT]));
    return w->kind == BARE_GRADIENT ? dx : v_keep(k.keep, dx);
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
    if (w->kind >= BARE_GRADIENT)
        return dx_at(w, at, count, k);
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

INLINE void write_part_of_vector(const struct writer *w, int64_t at, int64_t count,
                                 struct lane_coefficients k) {
    int lanes = (int)(count & (LANES - 1)); /* which tells the compiler that it is not whole */
    v_store(w->to, w->y, at, lanes, result_at(w, at, lanes, k));
}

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

/* With `*same` in every vector or, if that is NULL, k's columns from `column` on. */
INLINE void write_vectors(const struct writer *w, int64_t at, int vectors,
                          const struct lane_coefficients *same, const struct coefficients *k,
                          int64_t column) {
    vfloat y[GROUP];
    prefetch_inputs(w, at, wanted_at(w->ahead, at), vectors);
#pragma GCC unroll 4
    for (int i = 0; i < vectors; i++)
        y[i] = result_at(w, at + i * LANES, LANES,
                         same ? *same : coefficients_at(k, column + i * LANES));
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
    bool is_short = w->kind < SMOOTH || w->kind == BARE_GRADIENT || w->kind == PIECEWISE_GRADIENT;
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
 * and the start of the next. */
INLINE void write_planes(const struct writer *w, int64_t at, int64_t pixels, int instances,
                         const struct coefficients *k) {
    if (pixels < LANES) {
        for (int i = 0; i < instances; i++)
            write_part_of_vector(w, at + i * pixels, pixels, coefficients_of(k, i));
        return;
    }
    struct lane_coefficients same = coefficients_of(k, 0);
    int64_t end = at + pixels, head = -at & (LANES - 1);
    if (head)
        write_part_of_vector(w, at, head, same);
    at += head;
    for (int next = 1;; next++, end += pixels) {
        at += write_whole_vectors(w, at, end - at, &same, k);
        if (next == instances)
            break;
        struct lane_coefficients both = joined(same, (int)(end - at), coefficients_of(k, next));
        write_vectors(w, at, 1, &both, k, 0);
        at += LANES;
        same = coefficients_of(k, next);
    }
    if (at < end)
        write_part_of_vector(w, at, end - at, same);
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
    w.streams = innorm_cpu_streams(plan, t) && (block == 1 || at % LANES == 0);
    w.chain = &chain;
    if (block == 1)
        write_planes(&w, at, task->pixels.count, width, k);
    else
        for (int64_t left = task->pixels.count; left > 0; left -= fold, at += fold * block)
            write_row(&w, at, (int)innorm_min(left, fold) * width, k);
}

#endif

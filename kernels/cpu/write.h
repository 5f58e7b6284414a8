/* The second pass: normalize a range of a slab's pixels, apply the epilogue and store. Each vector
 * is read before it is written and no two overlap, so y may be x. */
#ifndef INNORM_CPU_WRITE_H
#define INNORM_CPU_WRITE_H

#include "epilogue.h"
#include "moments.h"

/* A local copy of what the inner loop needs, which no store to y can be feared to change. The
 * first three are constants wherever it is used. */
struct writer {
    innorm_dtype from, to;
    enum epilogue_class kind;
    const void *x, *residual;
    void *y;
    struct epilogue epilogue;
};

struct lane_coefficients {
    vfloat centre, gain, shift;
    vint keep;
};

INLINE void write_vector(const struct writer *w, int64_t at, int count,
                         struct lane_coefficients k) {
    vfloat y = v_fma(v_load(w->from, w->x, at, count) - k.centre, k.gain, k.shift);
    if (w->kind != BARE) {
        if (w->residual)
            y = v_fma(v_load(w->from, w->residual, at, count), v_all(w->epilogue.residual_scale),
                      y);
        y = v_keep(k.keep, activate(w->kind, &w->epilogue, y));
    }
    v_store(w->to, w->y, at, count, innorm_is_8bit(w->to) ? y * w->epilogue.to_output : y);
}

INLINE void write_instance(const struct writer *w, int64_t at, int64_t pixels,
                           const struct coefficients *k, int channel) {
    struct lane_coefficients same = {v_all(k->centre[channel]), v_all(k->gain[channel]),
                                     v_all(k->shift[channel]), first_lanes(LANES)};
    int64_t end = at + pixels;
    for (; at + LANES <= end; at += LANES)
        write_vector(w, at, LANES, same);
    if (at < end)
        write_vector(w, at, (int)(pixels & (LANES - 1)), same);
}

INLINE struct lane_coefficients coefficients_at(const struct coefficients *k, int column) {
    return (struct lane_coefficients){
        load_floats(k->centre + column, LANES), load_floats(k->gain + column, LANES),
        load_floats(k->shift + column, LANES), (vint)load_floats(k->keep + column, LANES)};
}

INLINE void write_row(const struct writer *w, int64_t at, int width, const struct coefficients *k) {
    int column = 0;
    for (; column + LANES <= width; column += LANES)
        write_vector(w, at + column, LANES, coefficients_at(k, column));
    if (column < width)
        write_vector(w, at + column, width & (LANES - 1), coefficients_at(k, column));
}

INLINE void write_as(innorm_dtype from, innorm_dtype to, enum epilogue_class kind,
                     const struct cpu_plan *plan, const innorm_tensors *t, const struct slab *slab,
                     struct pixel_range pixels, const struct coefficients *k) {
    const struct writer w = {from, to, kind, t->x, t->residual, t->y, epilogue_of(&plan->problem)};
    int64_t block = plan->block, at = slab->offset + pixels.first * block;
    int width = slab->width, fold = plan->fold;
    if (block == 1)
        for (int i = 0; i < width; i++, at += plan->problem.spatial)
            write_instance(&w, at, pixels.count, k, i);
    else
        for (int64_t left = pixels.count; left > 0; left -= fold, at += fold * block)
            write_row(&w, at, (int)innorm_min(left, fold) * width, k);
}

#endif

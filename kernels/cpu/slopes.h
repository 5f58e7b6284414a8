/* From dy to h = dy * slope, for up to GROUP vectors. Each step is taken for all of them before the
 * next: one vector's steps are too long a chain for a core to overlap with another's by itself. */
#ifndef INNORM_CPU_SLOPES_H
#define INNORM_CPU_SLOPES_H

#include "epilogue.h"

#define SIGMOID_REACH 30 /* past it, no slope moves by 1e-11 */

/* Of y within SIGMOID_REACH. Over +-0.5, 2^f is (f^2 + p f + q) / (f^2 - p f + q), whose division
 * is the sigmoid's own. That minimax fit leaves the sigmoid within 2 * 2^-24. */
INLINE void find_sigmoids(const vfloat *y, vfloat *sigmoid, int vectors) {
    const float p = 8.67784595F, q = 25.0391273F;
    vfloat whole[GROUP], f[GROUP], even[GROUP], above[GROUP], below[GROUP];
    EACH_VECTOR (i, vectors)
        whole[i] = v_fma(y[i], v_all(-LOG2_E), v_all(ROUNDER));
    EACH_VECTOR (i, vectors)
        f[i] = v_fma(y[i], v_all(-LOG2_E), ROUNDER - whole[i]);
    EACH_VECTOR (i, vectors)
        even[i] = v_fma(f[i], f[i], v_all(q));
    EACH_VECTOR (i, vectors) {
        below[i] = v_fma(f[i], v_all(-p), even[i]);
        above[i] = (vfloat)((vbits)v_fma(f[i], v_all(p), even[i]) + ((vbits)whole[i] << 23));
    }
    EACH_VECTOR (i, vectors)
        sigmoid[i] = below[i] / (below[i] + above[i]);
}

/* Overwrites y, which is what the activation was given, with its slope there. */
INLINE void find_slopes(enum epilogue_class kind, const struct epilogue *e, vfloat *y,
                        int vectors) {
    const float peak_density = 0.398942280F;
    if (kind == PIECEWISE_GRADIENT) {
        EACH_VECTOR (i, vectors)
            y[i] = v_keep((y[i] > e->low) & (y[i] < e->high),
                          v_choose(y[i] > 0, v_all(1), v_all(e->slope)));
        return;
    }
    if (e->activation == INNORM_GELU) {
        EACH_VECTOR (i, vectors)
            y[i] = v_fma(y[i] * peak_density, v_exp2(y[i] * y[i] * (-LOG2_E / 2)),
                         v_distribution(y[i]));
        return;
    }
    vfloat sigmoid[GROUP];
    if (e->activation == INNORM_WSILU)
        EACH_VECTOR (i, vectors)
            y[i] *= 4;
    EACH_VECTOR (i, vectors)
        y[i] = v_clamp(y[i], v_all(-SIGMOID_REACH), v_all(SIGMOID_REACH));
    find_sigmoids(y, sigmoid, vectors);
    if (e->activation == INNORM_SIGMOID)
        EACH_VECTOR (i, vectors)
            y[i] = v_fma(-sigmoid[i], sigmoid[i], sigmoid[i]);
    else
        EACH_VECTOR (i, vectors)
            y[i] = v_fma(y[i], v_fma(-sigmoid[i], sigmoid[i], sigmoid[i]), sigmoid[i]);
}

#endif

/* What the kernels produce and consume, and the float64 arithmetic between the two. */
#ifndef INNORM_CPU_MOMENTS_H
#define INNORM_CPU_MOMENTS_H

#include "pace.h"

/* Of stored values: an 8-bit input's scale comes in with the coefficients. */
struct moments {
    double mean;
    double m2; /* the sum of squared distances from the mean */
};

/* A channel's sums in the backward pass, with h = dy * slope. */
struct gradient_record {
    double h, hx, x;        /* of h, h * x^ and x^; the last only if there is a pre_bias */
    double mean_g, mean_gx; /* over its group */
};

/* y = (x - centre) * gain + shift, for each column of a row. Subtracting first is what gives a
 * constant instance exactly its bias. */
struct coefficients {
    _Alignas(64) float centre[MAX_WIDTH];
    float gain[MAX_WIDTH], shift[MAX_WIDTH];
    int32_t keep[MAX_WIDTH];                        /* -1, or 0 in padding */
    float operands[INNORM_MAX_POST_OPS][MAX_WIDTH]; /* of each post-op, unless it is like x */
};

/* In the backward pass y is what the activation is given, and the operands are those of
 * dx = h * of_h + (x - centre) * of_x + constant. */
enum { OF_H, OF_X, CONSTANT };

/* What changes the second pass's inner loop. */
enum epilogue_class {
    BARE,      /* no activation, residual or padding; an output scale is in the coefficients */
    PIECEWISE, /* a slope below zero, then a clamp */
    SMOOTH,
    CHAINED,       /* any activation, then post-ops */
    BARE_GRADIENT, /* the first three, in the backward pass */
    PIECEWISE_GRADIENT,
    SMOOTH_GRADIENT,
    CLASSES
};

/* What one call of a pass covers. The second pass takes a planar slab as one run of pixels. */
struct task {
    struct slab slab;
    struct pixel_range pixels;
    struct lookahead ahead;
    struct job *job; /* for the first pass, which stops for it from element `first_stop` on */
    int64_t first_stop;
    bool streams;
};

typedef void measure_pass(const struct cpu_plan *plan, const void *x, const struct task *task,
                          struct moments *channels);
typedef void write_pass(const struct cpu_plan *plan, const innorm_tensors *tensors,
                        const struct task *task, const struct coefficients *k);

/* It uses `k` for its own ends. */
typedef void gradient_pass(const struct cpu_plan *plan, const innorm_tensors *tensors,
                           const struct task *task, struct coefficients *k,
                           struct gradient_record *channels);

/* The two passes and what lies between them, as compiled for one instruction set. */
struct cpu_kernels {
    int lanes;
    measure_pass *measure[INNORM_UINT8 + 1];
    void (*merge)(struct moments *total, int64_t seen, const struct moments *more, int64_t added,
                  int width);
    /* Also writes the slab's saved statistics, if `save` and the tensors ask for them. */
    void (*coefficients)(const struct cpu_plan *plan, const innorm_tensors *tensors,
                         const struct slab *slab, const struct moments *channels,
                         enum epilogue_class kind, bool save, struct coefficients *k);
    write_pass *write[INNORM_UINT8 + 1][INNORM_UINT8 + 1][CLASSES]; /* from, to, class */
    gradient_pass *sum_gradients[INNORM_BF16 + 1][CLASSES - BARE_GRADIENT];
    /* Also writes the slab's dpre_bias, if `save` and the tensors ask for it. */
    void (*gradient_coefficients)(const struct cpu_plan *plan, const innorm_tensors *tensors,
                                  const struct slab *slab, const struct gradient_record *channels,
                                  bool save, struct coefficients *k);
    void (*finish)(void); /* after a thread's last write */
};

extern const struct cpu_kernels innorm_cpu_portable, innorm_cpu_avx2, innorm_cpu_avx512;

/* What a stored 1 means. */
static inline double input_unit(const innorm_problem *p) {
    return innorm_is_8bit(p->dtype) ? p->input_scale : 1;
}

static inline double pre_bias_of(const innorm_tensors *tensors, int64_t instance) {
    return tensors->pre_bias ? tensors->pre_bias[instance] : 0;
}

/* From the sums of (x - centre) and of its square over 1 / `per_value` values. */
static inline struct moments moments_about(double centre, double sum, double squares,
                                           double per_value) {
    double offset = sum * per_value;
    return (struct moments){centre + offset, squares - sum * offset};
}

/* Adds `added` more values to `width` channels that have `seen` so far; none, if that is 0. */
static inline void merge_moments(struct moments *total, int64_t seen, const struct moments *more,
                                 int64_t added, int width) {
    if (seen == 0) {
        for (int i = 0; i < width; i++)
            total[i] = more[i];
        return;
    }
    double share = (double)added / (double)(seen + added);
    double weight = share * (double)seen;
#pragma omp simd
    for (int i = 0; i < width; i++) {
        double distance = more[i].mean - total[i].mean;
        total[i].mean += distance * share;
        total[i].m2 += more[i].m2 + distance * distance * weight;
    }
}

#endif

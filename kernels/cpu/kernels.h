/* Compiles both passes for each dtype and class of epilogue over the including file's vector layer,
 * as the struct cpu_kernels that KERNELS names. */
#include "gradients.h"
#include "measure_columns.h"
#include "measure_planes.h"

#define EACH_FLOAT(X) X(FP32) X(FP16) X(BF16)
#define EACH_INPUT(X) EACH_FLOAT(X) X(INT8) X(UINT8)

/* clang-format off */
#define EACH_CONVERSION(X)                                                                         \
    X(FP32, FP32) X(FP16, FP16) X(BF16, BF16) X(INT8, INT8) X(UINT8, UINT8)                        \
    X(FP16, INT8) X(FP16, UINT8) X(INT8, FP16) X(UINT8, FP16)
/* clang-format on */

#define DEFINE_MEASURE(FROM)                                                                       \
    static void measure_##FROM(const struct cpu_plan *plan, const void *x,                         \
                               const struct task *task, struct moments *channels) {                \
        if (plan->block == 1)                                                                      \
            measure_planes(INNORM_##FROM, plan, x, task, channels);                                \
        else                                                                                       \
            measure_columns(INNORM_##FROM, plan, x, task, channels);                               \
    }

#define DEFINE_WRITE(FROM, TO, CLASS)                                                              \
    static void write_##FROM##_##TO##_##CLASS(const struct cpu_plan *plan,                         \
                                              const innorm_tensors *t, const struct task *task,    \
                                              const struct coefficients *k) {                      \
        write_as(INNORM_##FROM, INNORM_##TO, CLASS, plan, t, task, k);                             \
    }

#define DEFINE_WRITES(FROM, TO)                                                                    \
    DEFINE_WRITE(FROM, TO, BARE)                                                                   \
    DEFINE_WRITE(FROM, TO, PIECEWISE) DEFINE_WRITE(FROM, TO, SMOOTH) DEFINE_WRITE(FROM, TO, CHAINED)

#define DEFINE_GRADIENT(DTYPE, CLASS)                                                              \
    DEFINE_WRITE(DTYPE, DTYPE, CLASS)                                                              \
    static void sum_##DTYPE##_##CLASS(const struct cpu_plan *plan, const innorm_tensors *t,        \
                                      const struct task *task, struct coefficients *k,             \
                                      struct gradient_record *channels) {                          \
        sum_gradients_as(INNORM_##DTYPE, CLASS, plan, t, task, k, channels);                       \
    }

#define DEFINE_GRADIENTS(DTYPE)                                                                    \
    DEFINE_GRADIENT(DTYPE, BARE_GRADIENT)                                                          \
    DEFINE_GRADIENT(DTYPE, PIECEWISE_GRADIENT) DEFINE_GRADIENT(DTYPE, SMOOTH_GRADIENT)

#define SUM_ENTRY(DTYPE)                                                                           \
    [INNORM_##DTYPE] = {sum_##DTYPE##_BARE_GRADIENT, sum_##DTYPE##_PIECEWISE_GRADIENT,             \
                        sum_##DTYPE##_SMOOTH_GRADIENT},
#define DX_ENTRY(DTYPE)                                                                            \
    [INNORM_##DTYPE][INNORM_##DTYPE][BARE_GRADIENT] = write_##DTYPE##_##DTYPE##_BARE_GRADIENT,     \
    write_##DTYPE##_##DTYPE##_PIECEWISE_GRADIENT, write_##DTYPE##_##DTYPE##_SMOOTH_GRADIENT,
#define MEASURE_ENTRY(FROM) [INNORM_##FROM] = measure_##FROM,
#define WRITE_ENTRY(FROM, TO)                                                                      \
    [INNORM_##FROM][INNORM_##TO] = {write_##FROM##_##TO##_BARE, write_##FROM##_##TO##_PIECEWISE,   \
                                    write_##FROM##_##TO##_SMOOTH, write_##FROM##_##TO##_CHAINED},

EACH_INPUT(DEFINE_MEASURE)
EACH_CONVERSION(DEFINE_WRITES)
EACH_FLOAT(DEFINE_GRADIENTS)

const struct cpu_kernels KERNELS = {
    .lanes = LANES,
    .measure = {EACH_INPUT(MEASURE_ENTRY)},
    .merge = merge_moments,
    .coefficients = find_coefficients,
    .write = {EACH_CONVERSION(WRITE_ENTRY) EACH_FLOAT(DX_ENTRY)},
    .sum_gradients = {EACH_FLOAT(SUM_ENTRY)},
    .gradient_coefficients = find_gradient_coefficients,
    .finish = order_streamed_stores,
};

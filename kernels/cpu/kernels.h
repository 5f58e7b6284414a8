/* Compiles both passes for each dtype and class of epilogue over the including file's vector layer,
 * as the struct cpu_kernels that KERNELS names. */
#include "coefficients.h"
#include "measure_columns.h"
#include "measure_planes.h"
#include "write.h"

#define EACH_INPUT(X) X(FP32) X(FP16) X(BF16) X(INT8) X(UINT8)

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

#define MEASURE_ENTRY(FROM) [INNORM_##FROM] = measure_##FROM,
#define WRITE_ENTRY(FROM, TO)                                                                      \
    [INNORM_##FROM][INNORM_##TO] = {write_##FROM##_##TO##_BARE, write_##FROM##_##TO##_PIECEWISE,   \
                                    write_##FROM##_##TO##_SMOOTH, write_##FROM##_##TO##_CHAINED},

EACH_INPUT(DEFINE_MEASURE)
EACH_CONVERSION(DEFINE_WRITES)

const struct cpu_kernels KERNELS = {
    .lanes = LANES,
    .measure = {EACH_INPUT(MEASURE_ENTRY)},
    .merge = merge_moments,
    .coefficients = find_coefficients,
    .write = {EACH_CONVERSION(WRITE_ENTRY)},
    .finish = order_streamed_stores,
};

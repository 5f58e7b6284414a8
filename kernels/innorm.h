/* libinnorm: instance and group normalization, fused with what comes before and after.
 *
 * Describe a problem, make a plan, give it a workspace, run it. This header is C99 and C++.
 *
 * Every struct that you fill in begins with its own size: set `size` to sizeof the struct and leave
 * what you do not use as zero. Later versions only add at the end of a struct or an enum, and a new
 * field's zero means what its absence did, so a program keeps working without being rebuilt. */
#ifndef INNORM_H
#define INNORM_H

#include <stddef.h>
#include <stdint.h>

#define INNORM_VERSION_MAJOR 0 /* the soname's; it changes only if old programs would break */
#define INNORM_VERSION_MINOR 2
#define INNORM_VERSION_PATCH 0
#define INNORM_VERSION_NUMBER                                                                      \
    (INNORM_VERSION_MAJOR * 10000 + INNORM_VERSION_MINOR * 100 + INNORM_VERSION_PATCH)

#ifdef __cplusplus
extern "C" {
#endif

typedef enum innorm_status {
    INNORM_OK,
    INNORM_INVALID,     /* an argument is impossible */
    INNORM_UNSUPPORTED, /* this build or this device cannot do it */
    INNORM_NO_MEMORY,
    INNORM_DEVICE_ERROR
} innorm_status;

typedef enum innorm_device { INNORM_CPU, INNORM_CUDA } innorm_device;

typedef enum innorm_dtype {
    INNORM_FP32,
    INNORM_FP16,
    INNORM_BF16,
    INNORM_INT8,
    INNORM_UINT8
} innorm_dtype;

/* With B channels to a block, element (n, c, s) lies at
 * ((n * ceil(C / B) + c / B) * S + s) * B + c % B. */
typedef enum innorm_format {
    INNORM_NCHW, /* B = 1 */
    INNORM_NHWC, /* B = C */
    INNORM_HWC8, /* B = C rounded up to 8 */
    INNORM_CHW32 /* B = 32 */
} innorm_format;

typedef enum innorm_activation {
    INNORM_IDENTITY,
    INNORM_RELU,
    INNORM_LEAKY_RELU,
    INNORM_CLAMP,
    INNORM_SIGMOID,
    INNORM_SILU,
    INNORM_WSILU, /* y * sigmoid(4 y) */
    INNORM_GELU   /* the erf form */
} innorm_activation;

typedef enum innorm_step {
    INNORM_STEP_NONE,
    INNORM_STEP_ACTIVATION,
    INNORM_STEP_ADD, /* y + operand, and so on. A NaN on either side gives NaN */
    INNORM_STEP_SUB,
    INNORM_STEP_MUL,
    INNORM_STEP_DIV,
    INNORM_STEP_MIN,
    INNORM_STEP_MAX
} innorm_step;

typedef enum innorm_operand {
    INNORM_OPERAND_NUMBER,
    INNORM_OPERAND_CHANNEL, /* C fp32 values */
    INNORM_OPERAND_TENSOR   /* like x */
} innorm_operand;

#define INNORM_MAX_POST_OPS 4

typedef struct innorm_post_op {
    innorm_step step;
    innorm_activation activation; /* with the problem's alpha, min and max */
    innorm_operand operand;
    float number;
} innorm_post_op;

/* Bits of a problem's `flags`. */
#define INNORM_SAMPLE_WEIGHTS 0x1U   /* scale and bias have N * C values */
#define INNORM_PRE_BIAS 0x2U         /* every call has a pre_bias */
#define INNORM_GIVEN_STATISTICS 0x4U /* every call has given_mean and given_variance */
#define INNORM_BACKWARD 0x8U /* the gradients; not with 8 bits, given statistics or post-ops */

/* u = x + pre_bias[n, c]
 * y = post_ops(activation(scale * (u - mean) / sqrt(variance + epsilon) + bias + residual))
 *
 * The mean and variance are those of u over one sample's C / groups adjacent channels. With x^
 * the normalized u, slope the activation's, and g = dy * slope * scale, the backward pass makes
 *
 * dx = rstd * (g - mean(g) - x^ * mean(g * x^)),  dscale = sum(dy * slope * x^),  dbias = sum(dy *
 * slope) */
typedef struct innorm_problem {
    size_t size;
    int64_t n, c;
    int64_t spatial; /* S = D * H * W */
    double epsilon;
    innorm_dtype dtype;
    innorm_dtype output_dtype; /* dtype; or 8-bit from fp16; or fp16 from 8-bit */
    innorm_format format;
    innorm_activation activation;
    float alpha;        /* leaky ReLU's slope, within +-1 */
    float min, max;     /* clamp's bounds; either may be infinite */
    float input_scale;  /* an 8-bit x or residual means q * input_scale */
    float output_scale; /* an 8-bit y is rounded from y / output_scale */
    uint32_t reserved;  /* 0 */
    int64_t groups;     /* a divisor of C; 0 for C, which is instance norm */
    uint64_t flags;
    innorm_post_op post_ops[INNORM_MAX_POST_OPS]; /* those in use come first */
} innorm_problem;

/* Pointers into the memory of the plan's device, each aligned to its element. */
typedef struct innorm_tensors {
    size_t size;
    const void *x;
    void *y;              /* may be x, where both dtypes have one width */
    const float *scale;   /* C values, or NULL for ones */
    const float *bias;    /* C values, or NULL for zeros */
    const void *residual; /* like x, or NULL; not y */
    float *mean;          /* N * groups values to write, or NULL */
    float *rstd;          /* likewise, of 1 / sqrt(variance + epsilon) */
    /* innorm_workspace_size() bytes, aligned to 16 and filled with zeros once. It serves one plan,
     * one call at a time, and each call leaves it ready for the next. */
    void *workspace;
    const float *pre_bias;                    /* N * C values */
    const float *given_mean, *given_variance; /* N * groups values */
    const void
        *operands[INNORM_MAX_POST_OPS]; /* the post-ops' arrays, in order and with no gaps; not y */

    /* The backward pass has these in place of y. It reads mean and rstd, as a forward pass saved
     * them. */
    const void *dy;
    void *dx;              /* may be dy */
    float *dscale, *dbias; /* shaped like scale and bias, or NULL */
    void *dresidual;       /* like x, or NULL */
    float *dpre_bias;      /* N * C values, or NULL */
} innorm_tensors;

typedef struct innorm_options {
    size_t size;
    innorm_device device; /* INNORM_CUDA means the calling thread's current device */
    int threads;          /* CPU only; 0 for as many as the process may use */
    const char *tuning;   /* "KEY=VALUE:KEY=VALUE" to overrule the planner, or NULL */
} innorm_options;

/* Why a call failed, in a sentence. Any function that takes one also takes NULL. */
typedef struct innorm_message {
    char text[256];
} innorm_message;

typedef struct innorm_plan innorm_plan;

/* The INNORM_VERSION_NUMBER of the library that is running. */
int innorm_version(void);

/* Allocates, and on a GPU loads the kernels, so call it before a graph capture begins. It keeps no
 * pointer to its arguments. On a failure, *plan is NULL. */
innorm_status innorm_plan_create(const innorm_problem *problem, const innorm_options *options,
                                 innorm_plan **plan, innorm_message *why);

/* Work that is enqueued or captured does not need the plan any more. It takes NULL. */
void innorm_plan_destroy(innorm_plan *plan);

/* In bytes; often 0. */
size_t innorm_workspace_size(const innorm_plan *plan);

/* Enqueues the work on `stream` (a cudaStream_t of the plan's device, which must be current), or on
 * the CPU does it before returning. It does not allocate, synchronize or print, though on the CPU
 * OpenMP allocates for its team of threads. Several threads may run one plan at once, each with its
 * own workspace. For an empty tensor it succeeds without reading `tensors`. */
innorm_status innorm_run(const innorm_plan *plan, const innorm_tensors *tensors, void *stream,
                         innorm_message *why);

/* One line on how the plan would run `tensors`, or well-aligned ones if that is NULL. It ends with
 * INNORM_TUNING_UNSUITED where the planner's choice runs in place of the plan's `tuning`. */
void innorm_plan_describe(const innorm_plan *plan, const innorm_tensors *tensors, char *text,
                          size_t size);
#define INNORM_TUNING_UNSUITED "the pinned shape does not suit these tensors"

/* Calls `visit` with each `tuning` string that is worth timing for the plan's problem. */
typedef void innorm_tuning_visitor(const char *tuning, void *context);
void innorm_plan_tunings(const innorm_plan *plan, innorm_tuning_visitor *visit, void *context);

/* INNORM_INVALID if `tuning` is misspelt for that kind of device. It touches no device, so it
 * cannot tell whether a problem or a machine can follow it. */
innorm_status innorm_tuning_check(innorm_device device, const char *tuning, innorm_message *why);

#ifdef __cplusplus
}
#endif

#endif

/* Every tensor of any operation. op.h says what each is to an operation. */
#ifndef OP_TENSORS_H
#define OP_TENSORS_H

#include "innorm.h"

/* A row: the index, the member's name here, the field in innorm_tensors, and the file in a dump. A
 * LARGE one may be of any dtype, and a SMALL one is fp32. The order is part of the ids of cases
 * with files. */
// clang-format off
#define TENSORS(LARGE, SMALL, ...) \
    LARGE(X,              x,              x,              "x",        __VA_ARGS__) \
    SMALL(SCALE,          scale,          scale,          "scale",    __VA_ARGS__) \
    SMALL(BIAS,           bias,           bias,           "bias",     __VA_ARGS__) \
    LARGE(RESIDUAL,       residual,       residual,       "residual", __VA_ARGS__) \
    LARGE(Y,              y,              y,              "y",        __VA_ARGS__) \
    SMALL(MEAN,           mean,           mean,           "mean",     __VA_ARGS__) \
    SMALL(RSTD,           rstd,           rstd,           "rstd",     __VA_ARGS__) \
    SMALL(PRE_BIAS,       pre_bias,       pre_bias,       "pre_bias", __VA_ARGS__) \
    SMALL(GIVEN_MEAN,     given_mean,     given_mean,     "mean",     __VA_ARGS__) \
    SMALL(GIVEN_VARIANCE, given_variance, given_variance, "variance", __VA_ARGS__) \
    LARGE(OPERAND0,       operand0,       operands[0],    "operand0", __VA_ARGS__) \
    LARGE(OPERAND1,       operand1,       operands[1],    "operand1", __VA_ARGS__) \
    LARGE(OPERAND2,       operand2,       operands[2],    "operand2", __VA_ARGS__) \
    LARGE(OPERAND3,       operand3,       operands[3],    "operand3", __VA_ARGS__) \
    LARGE(DY,             dy,             dy,             "dy",       __VA_ARGS__) \
    LARGE(DX,             dx,             dx,             "dx",       __VA_ARGS__) \
    SMALL(DSCALE,         dscale,         dscale,         "dscale",   __VA_ARGS__) \
    SMALL(DBIAS,          dbias,          dbias,          "dbias",    __VA_ARGS__) \
    LARGE(DRESIDUAL,      dresidual,      dresidual,      "dresidual", __VA_ARGS__) \
    SMALL(DPRE_BIAS,      dpre_bias,      dpre_bias,      "dpre_bias", __VA_ARGS__)
// clang-format on

#define TENSOR_ENUMERATOR(NAME, ...) TENSOR_##NAME,
enum tensor { TENSORS(TENSOR_ENUMERATOR, TENSOR_ENUMERATOR, ) TENSOR_COUNT };

#define FOR_EACH_TENSOR(t) for (enum tensor t = 0; (t) < TENSOR_COUNT; (t)++)

/* Members of a struct: a pointer for each tensor, both by name and as `tensor[index]`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define TENSOR_POINTERS(large_type, small_type)                                                    \
    union {                                                                                        \
        struct {                                                                                   \
            TENSORS(TENSOR_LARGE_POINTER, TENSOR_SMALL_POINTER, large_type, small_type)            \
        };                                                                                         \
        large_type *tensor[TENSOR_COUNT];                                                          \
    }
#define TENSOR_LARGE_POINTER(NAME, name, field, file, large_type, small_type) large_type *name;
#define TENSOR_SMALL_POINTER(NAME, name, field, file, large_type, small_type) small_type *name;
/* NOLINTEND(bugprone-macro-parentheses) */

const char *tensor_file_name(enum tensor tensor);

/* Sets the tensor's field. */
void tensor_bind(innorm_tensors *tensors, enum tensor tensor, const void *data);

#endif

/* Every tensor of any operation. op.h says what each is to an operation. */
#ifndef OP_TENSORS_H
#define OP_TENSORS_H

#include "innorm.h"

/* LARGE ones may be of any dtype, and SMALL ones are fp32. A name is that of the field in
 * innorm_tensors, and of the file in a dump. The order is part of the ids of cases with files. */
#define TENSORS(LARGE, SMALL, ...)                                                                 \
    LARGE(X, x, __VA_ARGS__)                                                                       \
    SMALL(SCALE, scale, __VA_ARGS__)                                                               \
    SMALL(BIAS, bias, __VA_ARGS__)                                                                 \
    LARGE(RESIDUAL, residual, __VA_ARGS__)                                                         \
    LARGE(Y, y, __VA_ARGS__)                                                                       \
    SMALL(MEAN, mean, __VA_ARGS__)                                                                 \
    SMALL(RSTD, rstd, __VA_ARGS__)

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
#define TENSOR_LARGE_POINTER(NAME, name, large_type, small_type) large_type *name;
#define TENSOR_SMALL_POINTER(NAME, name, large_type, small_type) small_type *name;
/* NOLINTEND(bugprone-macro-parentheses) */

const char *tensor_name(enum tensor tensor);

/* Sets the tensor's field. */
void tensor_bind(innorm_tensors *tensors, enum tensor tensor, const void *data);

#endif

/* A run of stored values to doubles and back: what dtype_load() and dtype_store() do to one
 * element, in a form that vectorizes well. */
#ifndef TENSOR_PACK_H
#define TENSOR_PACK_H

#include "innorm.h"

/* `step` is what an 8-bit 1 means; the float types ignore it. */
void unpack_values(innorm_dtype dtype, double step, const void *stored, double *values, int count);

/* int8 is held to `lowest`, -127 or -128. */
void pack_values(innorm_dtype dtype, double step, int lowest, const double *values, void *stored,
                 int count);

#endif

/* The table of variants, as each .cu file compiles it for its pair of dtypes. */
#ifndef CLASSIC_COMPILED_H
#define CLASSIC_COMPILED_H

#include "backward/plan.h"
#include "classic/plan.h"

#ifdef __cplusplus
extern "C" {
#endif

const struct classic_variant *classic_fp32(void);
const struct classic_variant *classic_fp16(void);
const struct classic_variant *classic_bf16(void);
const struct classic_variant *classic_8bit(void);
const struct classic_variant *classic_fp16_to_8bit(void);
const struct classic_variant *classic_8bit_to_fp16(void);

/* Its `find` is NULL unless the variant runs by default. */
struct backward_kernels classic_backward_kernels(const char *variant);

#ifdef __cplusplus
}
#endif

#endif

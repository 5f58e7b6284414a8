#include "classic/compile.cuh"

const classic_variant *classic_bf16(void) {
    return classic::variants<__nv_bfloat16, __nv_bfloat16>();
}

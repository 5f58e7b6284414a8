#include "classic/compile.cuh"

const classic_variant *classic_fp16(void) {
    return classic::variants<__half, __half>();
}

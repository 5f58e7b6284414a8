#include "classic/compile.cuh"

const classic_variant *classic_fp32(void) {
    return classic::variants<float, float>();
}

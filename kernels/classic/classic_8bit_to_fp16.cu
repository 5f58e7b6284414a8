#include "classic/compile.cuh"

const classic_variant *classic_8bit_to_fp16(void) {
    return classic::variants<uint8_t, __half>();
}

#include "classic/compile.cuh"

const classic_variant *classic_fp16_to_8bit(void) {
    return classic::variants<__half, uint8_t>();
}

#include "classic/compile.cuh"

const classic_variant *classic_8bit(void) {
    return classic::variants<uint8_t, uint8_t>();
}

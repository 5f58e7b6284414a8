#include "tuned/catalog.cuh"

const void *tuned_kernel_dequantize(kernel_key key) {
    return find_kernel<uint8_t, __half>(key);
}

#include "tuned/catalog.cuh"

const void *tuned_kernel_quantize(kernel_key key) {
    return find_kernel<__half, uint8_t>(key);
}

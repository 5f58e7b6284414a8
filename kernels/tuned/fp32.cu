#include "tuned/catalog.cuh"

const void *tuned_kernel_fp32(kernel_key key) {
    return find_kernel<float, float>(key);
}

#include "tuned/catalog.cuh"

const void *tuned_kernel_fp16(kernel_key key) {
    return find_kernel<__half, __half>(key);
}

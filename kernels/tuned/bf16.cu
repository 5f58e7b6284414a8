#include "tuned/catalog.cuh"

const void *tuned_kernel_bf16(kernel_key key) {
    return find_kernel<__nv_bfloat16, __nv_bfloat16>(key);
}

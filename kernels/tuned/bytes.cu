#include "tuned/catalog.cuh"

const void *tuned_kernel_bytes(kernel_key key) {
    return find_kernel<uint8_t, uint8_t>(key);
}

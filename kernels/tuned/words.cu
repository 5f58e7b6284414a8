#include "tuned/paths/words.cuh"

const void *tuned_kernel_words(kernel_key key, bool is_signed) {
    void (*const kernels[2][2])(words_parameters) = {
        {words_kernel<false, false>, words_kernel<false, true>},
        {words_kernel<true, false>, words_kernel<true, true>}};
    return reinterpret_cast<const void *>(kernels[is_signed][key.general]);
}

#include "tuned/paths/words.cuh"

template <bool SIGNED, bool FLAT, bool WIDE> static auto kernel_for(kernel_key key) {
    const activation which = key.activation;
    if (key.general)
        return which == ACTIVATION_SILU   ? words_kernel<SIGNED, FLAT, WIDE, ACTIVATION_SILU, true>
               : which == ACTIVATION_GELU ? words_kernel<SIGNED, FLAT, WIDE, ACTIVATION_GELU, true>
                                          : words_kernel<SIGNED, FLAT, WIDE, ANY_ACTIVATION, true>;
    return which == ACTIVATION_NONE    ? words_kernel<SIGNED, FLAT, WIDE, ACTIVATION_NONE, false>
           : which == ACTIVATION_RELU  ? words_kernel<SIGNED, FLAT, WIDE, ACTIVATION_RELU, false>
           : which == ACTIVATION_LEAKY ? words_kernel<SIGNED, FLAT, WIDE, ACTIVATION_LEAKY, false>
           : which == ACTIVATION_SILU  ? words_kernel<SIGNED, FLAT, WIDE, ACTIVATION_SILU, false>
                                       : words_kernel<SIGNED, FLAT, WIDE, ACTIVATION_GELU, false>;
}

template <bool SIGNED> static auto kernel_for(kernel_key key) {
    return key.layout == WORDS_WIDE   ? kernel_for<SIGNED, true, true>(key)
           : key.layout != WORDS_RUNS ? kernel_for<SIGNED, true, false>(key)
                                      : kernel_for<SIGNED, false, false>(key);
}

const void *tuned_kernel_words(kernel_key key, bool is_signed) {
    return reinterpret_cast<const void *>(is_signed ? kernel_for<true>(key)
                                                    : kernel_for<false>(key));
}

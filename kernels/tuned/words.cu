#include "tuned/paths/words.cuh"

template <bool SIGNED> static auto kernel_for(int activation) {
    return activation == ACTIVATION_NONE    ? words_kernel<SIGNED, ACTIVATION_NONE>
           : activation == ACTIVATION_RELU  ? words_kernel<SIGNED, ACTIVATION_RELU>
           : activation == ACTIVATION_LEAKY ? words_kernel<SIGNED, ACTIVATION_LEAKY>
           : activation == ACTIVATION_SILU  ? words_kernel<SIGNED, ACTIVATION_SILU>
           : activation == ACTIVATION_GELU  ? words_kernel<SIGNED, ACTIVATION_GELU>
                                            : words_kernel<SIGNED, ANY_ACTIVATION>;
}

const void *tuned_kernel_words(kernel_key key, bool is_signed) {
    const int activation = key.general ? ANY_ACTIVATION : key.activation;
    return reinterpret_cast<const void *>(is_signed ? kernel_for<true>(activation)
                                                    : kernel_for<false>(activation));
}

#include "tuned/paths/words.cuh"

template <class Byte, words_layout LAYOUT> static auto same_dtype(kernel_key key) {
    const activation which = key.activation;
    if (key.general)
        return which == ACTIVATION_SILU   ? words_kernel<Byte, Byte, LAYOUT, ACTIVATION_SILU, true>
               : which == ACTIVATION_GELU ? words_kernel<Byte, Byte, LAYOUT, ACTIVATION_GELU, true>
                                          : words_kernel<Byte, Byte, LAYOUT, ANY_ACTIVATION, true>;
    return which == ACTIVATION_NONE    ? words_kernel<Byte, Byte, LAYOUT, ACTIVATION_NONE, false>
           : which == ACTIVATION_RELU  ? words_kernel<Byte, Byte, LAYOUT, ACTIVATION_RELU, false>
           : which == ACTIVATION_LEAKY ? words_kernel<Byte, Byte, LAYOUT, ACTIVATION_LEAKY, false>
           : which == ACTIVATION_SILU  ? words_kernel<Byte, Byte, LAYOUT, ACTIVATION_SILU, false>
           : which == ACTIVATION_GELU  ? words_kernel<Byte, Byte, LAYOUT, ACTIVATION_GELU, false>
                                      : words_kernel<Byte, Byte, LAYOUT, ACTIVATION_SIGMOID, false>;
}

template <class Byte, words_layout LAYOUT>
static auto of_layout(kernel_key key, const innorm_problem *problem) {
    if constexpr (LAYOUT != WORDS_WIDE)
        if (problem->dtype == INNORM_FP16)
            return key.general ? words_kernel<__half, Byte, LAYOUT, ANY_ACTIVATION, true>
                               : words_kernel<__half, Byte, LAYOUT, ANY_ACTIVATION, false>;
    return problem->output_dtype == INNORM_FP16
               ? words_kernel<Byte, __half, LAYOUT, ANY_ACTIVATION, true>
               : same_dtype<Byte, LAYOUT>(key);
}

template <class Byte> static auto kernel_for(kernel_key key, const innorm_problem *problem) {
    return key.layout == WORDS_WIDE   ? of_layout<Byte, WORDS_WIDE>(key, problem)
           : key.layout == WORDS_FLAT ? of_layout<Byte, WORDS_FLAT>(key, problem)
                                      : of_layout<Byte, WORDS_RUNS>(key, problem);
}

const void *tuned_kernel_words(kernel_key key, const innorm_problem *problem) {
    const bool is_signed = problem->dtype == INNORM_INT8 || problem->output_dtype == INNORM_INT8;
    return reinterpret_cast<const void *>(is_signed ? kernel_for<int8_t>(key, problem)
                                                    : kernel_for<uint8_t>(key, problem));
}

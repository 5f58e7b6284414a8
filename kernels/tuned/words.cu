#include "tuned/paths/words.cuh"

template <class In, class Out, words_layout LAYOUT> static auto to_bytes(kernel_key key) {
    const activation which = key.activation;
    if constexpr (sizeof(In) == 1)
        if (key.general && (which == ACTIVATION_SILU || which == ACTIVATION_GELU))
            return which == ACTIVATION_SILU ? words_kernel<In, Out, LAYOUT, ACTIVATION_SILU, true>
                                            : words_kernel<In, Out, LAYOUT, ACTIVATION_GELU, true>;
    return key.general                 ? words_kernel<In, Out, LAYOUT, ANY_ACTIVATION, true>
           : which == ACTIVATION_NONE  ? words_kernel<In, Out, LAYOUT, ACTIVATION_NONE, false>
           : which == ACTIVATION_RELU  ? words_kernel<In, Out, LAYOUT, ACTIVATION_RELU, false>
           : which == ACTIVATION_LEAKY ? words_kernel<In, Out, LAYOUT, ACTIVATION_LEAKY, false>
           : which == ACTIVATION_SILU  ? words_kernel<In, Out, LAYOUT, ACTIVATION_SILU, false>
           : which == ACTIVATION_GELU  ? words_kernel<In, Out, LAYOUT, ACTIVATION_GELU, false>
                                       : words_kernel<In, Out, LAYOUT, ACTIVATION_SIGMOID, false>;
}

template <class Byte, words_layout LAYOUT>
static auto of_layout(kernel_key key, const innorm_problem *problem) {
    if constexpr (LAYOUT != WORDS_WIDE)
        if (problem->dtype == INNORM_FP16)
            return to_bytes<__half, Byte, LAYOUT>(key);
    return problem->output_dtype == INNORM_FP16
               ? words_kernel<Byte, __half, LAYOUT, ANY_ACTIVATION, true>
               : to_bytes<Byte, Byte, LAYOUT>(key);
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

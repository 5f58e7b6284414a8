#include "tensor/dtype.h"

const struct word dtype_words[] = {
    [INNORM_FP32] = {"fp32", {"float32", "float", "f32", "single"}},
    [INNORM_FP16] = {"fp16", {"float16", "half", "f16"}},
    [INNORM_BF16] = {"bf16", {"bfloat16", "bfloat"}},
    [INNORM_INT8] = {"int8", {"s8", "i8", "qint8"}},
    [INNORM_UINT8] = {"uint8", {"u8", "quint8"}},
    {0},
};

const struct word format_words[] = {
    [INNORM_NCHW] = {"nchw", {"ncdhw", "ncl", "linear", "channels_first"}},
    [INNORM_NHWC] = {"nhwc", {"ndhwc", "nlc", "channels_last", "channels_last_3d", "hwc", "dhwc"}},
    [INNORM_HWC8] = {"hwc8", {"dhwc8"}},
    [INNORM_CHW32] = {"chw32", {"cdhw32"}},
    {0},
};

const struct word activation_words[] = {
    [INNORM_IDENTITY] = {"none", {"identity"}},
    [INNORM_RELU] = {"relu", {0}},
    [INNORM_LEAKY_RELU] = {"leaky_relu", {"leakyrelu"}},
    [INNORM_CLAMP] = {"clamp", {"clip"}},
    [INNORM_SIGMOID] = {"sigmoid", {0}},
    [INNORM_SILU] = {"silu", {"swish"}},
    [INNORM_WSILU] = {"wsilu", {0}},
    [INNORM_GELU] = {"gelu", {0}},
    {0},
};

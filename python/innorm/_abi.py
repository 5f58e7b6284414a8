"""innorm.h, innorm_provider.h and the tool's python/host.h, for ctypes."""

from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_float,
    c_int,
    c_int64,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any

OK, INVALID, UNSUPPORTED, NO_MEMORY, DEVICE_ERROR = range(5)
PLUGIN_VERSION = 1
MAX_POST_OPS = 4
BACKWARD = 0x8

# Each enum's names, in order.
DEVICES = ("cpu", "cuda")
DTYPES = ("fp32", "fp16", "bf16", "int8", "uint8")
FORMATS = ("nchw", "nhwc", "hwc8", "chw32")
ACTIVATIONS = ("none", "relu", "leaky_relu", "clamp", "sigmoid", "silu", "wsilu", "gelu")
STEPS = ("none", "activation", "add", "sub", "mul", "div", "min", "max")
OPERANDS = ("number", "channel", "tensor")
# The bits of `understands`.
ADDITIONS = (
    "groups",
    "lone_weight",
    "sample_weights",
    "pre_bias",
    "given_statistics",
    "post_ops",
    "backward",
)


def _all(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class Message(Structure):
    _fields_ = (("text", c_char * 256),)

    def set(self, text: str) -> None:
        """As many whole characters as fit."""
        self.text = text.encode(errors="replace")[:255].decode(errors="ignore").encode()


class PostOp(Structure):
    _fields_ = (*_all(c_int, "step activation operand"), ("number", c_float))


class Problem(Structure):
    _fields_ = (
        ("size", c_size_t),
        *_all(c_int64, "n c spatial"),
        ("epsilon", c_double),
        *_all(c_int, "dtype output_dtype format activation"),
        *_all(c_float, "alpha min max input_scale output_scale"),
        ("reserved", c_uint32),
        ("groups", c_int64),
        ("flags", c_uint64),
        ("post_ops", PostOp * MAX_POST_OPS),
    )


class Tensors(Structure):
    _fields_ = (
        ("size", c_size_t),
        *_all(c_void_p, "x y scale bias residual mean rstd workspace"),
        *_all(c_void_p, "pre_bias given_mean given_variance"),
        ("operands", c_void_p * MAX_POST_OPS),
        *_all(c_void_p, "dy dx dscale dbias dresidual dpre_bias"),
    )


class Options(Structure):
    _fields_ = (("size", c_size_t), *_all(c_int, "device threads"), ("tuning", c_char_p))


class Provider(Structure):
    pass


class Job(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("provider", POINTER(Provider)),
        ("problem", POINTER(Problem)),
        ("tensors", POINTER(Tensors)),
        ("stream", c_void_p),
        ("threads", c_int),
        *_all(c_char_p, "options candidate keys"),
    )


class Setup(Structure):
    _fields_ = (
        ("size", c_size_t),
        ("state", c_void_p),
        ("workspace_size", c_size_t),
        ("stores_intermediate", c_bool),
        ("stored_dtype", c_int),
    )


# Those of each launch take plain addresses, which cost ctypes the least.
Offer = CFUNCTYPE(None, c_char_p, c_void_p)
Candidates = CFUNCTYPE(None, POINTER(Job), Offer, c_void_p)
Prepare = CFUNCTYPE(c_int, POINTER(Job), POINTER(Setup), c_void_p)
Run = CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p, c_void_p)
Collect = CFUNCTYPE(c_int, c_void_p, c_void_p, c_bool, c_void_p)
Release = CFUNCTYPE(None, c_void_p)

Provider._fields_ = (
    ("size", c_size_t),
    ("name", c_char_p),
    ("device", c_int),
    ("prepare", Prepare),
    ("run", Run),
    ("release", Release),
    ("summary", c_char_p),
    ("describe", c_void_p),
    ("candidates", Candidates),
    *_all(c_bool, "peer opt_in takes_options"),
    *_all(c_void_p, "check_options tunings"),
    ("unavailable", c_char_p),
    *_all(c_void_p, "load library library_version"),
    ("understands", c_uint32),
    ("role", c_int),
    ("collect", Collect),
    ("any_device", c_bool),
)


class Plugin(Structure):
    _fields_ = (("version", c_int), ("providers", POINTER(POINTER(Provider))))


OpenPlugin = CFUNCTYPE(c_void_p, c_char_p, POINTER(Message))
FindTorch = CFUNCTYPE(c_bool, POINTER(Message))


class Host(Structure):
    _fields_ = (("open", OpenPlugin), ("find_torch", FindTorch))

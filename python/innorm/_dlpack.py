"""A DLPack capsule for memory that outlasts whoever takes it."""

import ctypes
from ctypes import c_char_p, c_int32, c_int64, c_size_t, c_uint8, c_uint16, c_uint64, c_void_p

from ._forms import Form

CPU, CUDA = 1, 2
_CODES_AND_BITS = {
    "fp32": (2, 32),
    "fp16": (2, 16),
    "bf16": (4, 16),
    "int8": (0, 8),
    "uint8": (1, 8),
}
_MAX_RANK = 5
_NAME = b"dltensor"


class _Managed(ctypes.Structure):
    """DLManagedTensor, and then the arrays that it points to."""

    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_index", c_int32),
        ("rank", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", c_void_p),
        ("strides", c_void_p),
        ("byte_offset", c_uint64),
        ("context", c_void_p),
        ("deleter", c_void_p),
        ("own_shape", c_int64 * _MAX_RANK),
        ("own_strides", c_int64 * _MAX_RANK),
    )


_libc = ctypes.CDLL(None)
_calloc = ctypes.CFUNCTYPE(c_void_p, c_size_t, c_size_t)(("calloc", _libc))
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


def capsule(address: int, form: Form, device_type: int, device_index: int) -> object:
    """It must be consumed. Its taker frees the description, which is why C allocates that."""
    at = _calloc(1, ctypes.sizeof(_Managed))
    managed, rank = _Managed.from_address(at), len(form.shape)
    managed.data, managed.device_type, managed.device_index = address, device_type, device_index
    managed.code, managed.bits = _CODES_AND_BITS[form.dtype]
    managed.rank, managed.lanes = rank, 1
    managed.own_shape[:rank], managed.own_strides[:rank] = form.shape, form.strides
    managed.shape, managed.strides = (
        at + _Managed.own_shape.offset,
        at + _Managed.own_strides.offset,
    )
    managed.deleter = ctypes.cast(_libc.free, c_void_p)
    return _new_capsule(at, _NAME, None)

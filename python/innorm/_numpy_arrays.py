"""NumPy's side of Arrays. Before 2.2 it makes what DLPack brings read-only, so this uses its own
protocol, which copies nothing either."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy

from ._forms import Form
from ._provider import Unsupported

_DTYPES = {"fp32": "f4", "fp16": "f2", "int8": "i1", "uint8": "u1"}


class NumpyArrays:
    kind: type = numpy.ndarray

    def view(self, address: int, form: Form) -> Any:
        if form.dtype not in _DTYPES:
            raise Unsupported(f"NumPy has no {form.dtype}")
        dtype = numpy.dtype(_DTYPES[form.dtype])
        interface = {
            "version": 3,
            "data": (address, False),
            "typestr": dtype.str,
            "shape": form.shape,
            "strides": tuple(stride * dtype.itemsize for stride in form.strides),
        }
        return numpy.asarray(SimpleNamespace(__array_interface__=interface))

    def address(self, array: Any) -> int:
        return int(array.ctypes.data)

    def strides(self, array: Any) -> tuple[int, ...]:
        return tuple(stride // array.itemsize for stride in array.strides)

    def copy(self, to: Any, source: Any) -> None:
        numpy.copyto(to, source)

    def is_capturing(self) -> bool:
        return False

    def close(self) -> None:
        pass

    def call(self, function: Callable[[Any], Any], argument: Any) -> Any:
        return function(argument)

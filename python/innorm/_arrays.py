"""What the tool needs of an array library. Each is imported only by a provider that asks for it."""

from collections.abc import Callable
from typing import Any, Protocol

from ._forms import Form


class Arrays(Protocol):
    """One candidate's use of a library."""

    kind: type

    def view(self, address: int, form: Form) -> Any:
        """The tool's memory, without a copy."""

    def address(self, array: Any) -> int: ...

    def strides(self, array: Any) -> tuple[int, ...]: ...

    def copy(self, to: Any, source: Any) -> None: ...

    def is_capturing(self) -> bool: ...

    def close(self) -> None: ...

    def call(self, function: Callable[[Any], Any], argument: Any) -> Any:
        """A function of the provider's, on the job's stream."""


def open_arrays(name: str, stream: int | None, threads: int) -> Arrays:
    if name == "numpy":
        from ._numpy_arrays import NumpyArrays

        return NumpyArrays()
    from ._torch_arrays import CudaArrays, TorchArrays

    return CudaArrays(stream) if stream else TorchArrays(threads)

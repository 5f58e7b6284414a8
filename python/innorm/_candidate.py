"""A Python provider, prepared for a case."""

from collections.abc import Callable
from typing import Any

from . import _abi
from ._arrays import open_arrays
from ._forms import forms_of, operand_forms_of
from ._problem import Problem, Tensors
from ._provider import Provider

_FORWARD_OUTPUTS = ("y", "mean", "rstd")
_BACKWARD_OUTPUTS = ("dx", "dscale", "dbias", "dresidual", "dpre_bias")


class Candidate:
    """The tool rotates its launches over sets of tensors, each known here by its main output.

    What a call returns is kept until the next call on that set. The allocator then has to rotate
    the results too, so they are as cold as the tool's own outputs would be.
    """

    def __init__(self, provider: Provider, job: _abi.Job) -> None:
        self.problem = problem = Problem(job)
        self.forms, self.operand_forms = forms_of(problem), operand_forms_of(problem)
        self.outputs = _BACKWARD_OUTPUTS if problem.backward else _FORWARD_OUTPUTS
        self.arrays = open_arrays(provider.arrays, job.stream, job.threads)
        self.sets: dict[int, Tensors] = {}
        self.results: dict[tuple[int, bool], Any] = {}  # by set, and whether it was captured
        self.capturing = False
        self.folder = provider.folder()

    def prepare(self, provider: Provider, first: _abi.Tensors) -> None:
        self.set_of(first)
        self.function: Callable[[Tensors], Any] = self.arrays.call(provider.prepare, self.problem)
        if not callable(self.function):
            raise TypeError(f"{provider.prepare.__name__} must return the function to time")
        if self.problem.intermediate not in (None, *_abi.DTYPES):
            raise ValueError(f"intermediate is a dtype's name, not {self.problem.intermediate!r}")
        # Compiling and autotuning happen here, where repeated launches can spoil nothing.
        self.run(first)

    def close(self) -> None:
        """Now, and not by the garbage collector in the middle of another candidate's call."""
        arrays = self.arrays
        vars(self).clear()
        arrays.close()

    def set_of(self, raw: _abi.Tensors) -> Tensors:
        key = raw.y or raw.dx
        if key not in self.sets:
            view = self.arrays.view
            arrays = {
                name: view(address, form) if (address := getattr(raw, name)) else None
                for name, form in self.forms.items()
            }
            arrays["operands"] = list(map(view, raw.operands, self.operand_forms))
            self.sets[key] = Tensors(arrays)
        return self.sets[key]

    def run(self, raw: _abi.Tensors) -> None:
        if self.folder:
            self.folder.enter()
        self.capturing = self.arrays.is_capturing()
        key = (raw.y or raw.dx, self.capturing)
        self.results[key] = None
        self.results[key] = self.arrays.call(self.function, self.set_of(raw))

    def collect(self, raw: _abi.Tensors, replayed: bool) -> None:
        self.capturing = False
        result = self.results.get((raw.y or raw.dx, replayed))
        named = result if isinstance(result, dict) else {self.outputs[0]: result}
        for name, array in named.items():
            if array is not None:
                self.store(raw, name, array)

    def store(self, raw: _abi.Tensors, name: str, array: Any) -> None:
        """The copy is not timed, so it must have nothing left to do but move the values."""
        arrays = self.arrays
        if name not in self.outputs:
            raise ValueError(f"it returned {name!r}; the outputs are {', '.join(self.outputs)}")
        if not isinstance(array, arrays.kind):
            raise TypeError(
                f"it returned a {type(array).__name__} for {name}; return None, one "
                f"{arrays.kind.__name__}, or a dict of them by name"
            )
        to: Any = getattr(self.set_of(raw), name)
        if to is None:
            return
        for what in ("shape", "dtype", "device"):
            got, wanted = getattr(array, what, None), getattr(to, what, None)
            if got != wanted:
                raise ValueError(f"it returned {name} with {what} {got}, not {wanted}")
        strides = arrays.strides(array), arrays.strides(to)
        if any(size > 1 and a != b for size, a, b in zip(to.shape, *strides, strict=True)):
            raise ValueError(
                f"it returned {name} with strides {strides[0]}; in {self.problem.format} they are "
                f"{strides[1]}"
            )
        address = arrays.address(array)
        if address == getattr(raw, name):
            return
        if address in (raw.x, raw.dy, raw.residual):
            raise ValueError(f"it returned one of its inputs as {name}")
        arrays.copy(to, array)

"""The decorator that makes a function a provider."""

import inspect
import os
import traceback
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar, overload

from . import _abi
from ._folder import Folder, folder_at
from ._problem import Problem, Tensors

Prepare = Callable[[Problem], Callable[[Tensors], Any]]
_Function = TypeVar("_Function", bound=Prepare)


class Unsupported(Exception):
    """Raise it for a case that the provider does not take. The row gives its text as the reason."""


class Provider(NamedTuple):
    name: str
    prepare: Prepare
    device: str
    arrays: str
    understands: int
    candidates: Callable[[Problem], Iterable[str]] | None
    origin: str = ""  # the file that was being imported when it was declared

    def folder(self) -> Folder | None:
        return folder_at(os.path.dirname(self.origin)) if self.origin else None


registered: list[Provider] = []


def _check(what: str, value: object, allowed: tuple[str, ...]) -> None:
    if value not in allowed:
        raise ValueError(f"{what} is one of {', '.join(allowed)}, not {value!r}")


@overload
def provider(function: _Function, /) -> _Function: ...


@overload
def provider(
    *,
    device: str = ...,
    arrays: str | None = ...,
    name: str | None = ...,
    understands: str | Iterable[str] = ...,
    candidates: Callable[[Problem], Iterable[str]] | None = ...,
) -> Callable[[_Function], _Function]: ...


def provider(
    bare: Prepare | None = None,
    /,
    *,
    device: str = "cpu",
    arrays: str | None = None,
    name: str | None = None,
    understands: str | Iterable[str] = (),
    candidates: Callable[[Problem], Iterable[str]] | None = None,
) -> Any:
    """Gives a function a row. It is called once for a case, and returns the function to time.

    device: "cpu", "cuda" or "any".
    arrays: "numpy", the default on the CPU, or "torch".
    name: of the row; by default the function's, with hyphens for underscores.
    understands: "all", or those that it knows of among groups, lone_weight, sample_weights,
        pre_bias, given_statistics, post_ops and backward. It is given no case with another.
    candidates: lists names for a case. Each is prepared, and the fastest correct one stands.
    """
    kind = arrays or ("numpy" if device == "cpu" else "torch")
    _check("device", device, (*_abi.DEVICES, "any"))
    _check("arrays", kind, ("numpy", "torch"))
    if kind == "numpy" and device != "cpu":
        raise ValueError('NumPy cannot see a GPU\'s memory; use arrays="torch"')
    known = {understands} if isinstance(understands, str) else set(understands)
    for addition in known:
        _check("understands", addition, (*_abi.ADDITIONS, "all"))
    bits = sum(1 << bit for bit, word in enumerate(_abi.ADDITIONS) if known & {word, "all"})

    def register(function: _Function) -> _Function:
        row = name or function.__name__.strip("_").replace("_", "-")
        codes = (frame.f_code for frame, _ in traceback.walk_stack(inspect.currentframe()))
        origin = next((code.co_filename for code in codes if code.co_name == "<module>"), "")
        registered.append(Provider(row, function, device, kind, bits, candidates, origin))
        return function

    if bare is not None and not callable(bare):
        raise TypeError(f"name the argument, as in device={bare!r}")
    return register(bare) if bare else register

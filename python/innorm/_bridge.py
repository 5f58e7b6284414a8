"""Python providers as the tables of innorm_provider.h. An exception becomes a row's reason."""

import ctypes
import itertools
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import _abi
from ._candidate import Candidate
from ._problem import Problem
from ._provider import Provider, Unsupported

_PACKAGE = str(Path(__file__).parent)
_by_name: dict[bytes, Provider] = {}
_prepared: dict[int, Candidate] = {}
_handles = itertools.count(1)
_shown: set[str] = set()


def explain(error: BaseException, source: str | None, quiet: bool = False) -> str:
    """One line, with the place in `source`. The traceback is printed, the first time."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(_PACKAGE)]
    text = "".join(report.format())
    if not quiet and text not in _shown and (report.stack or isinstance(error, SyntaxError)):
        _shown.add(text)
        sys.stderr.write(text)
    own = [frame for frame in report.stack if frame.filename == source]
    place = f"{Path(own[-1].filename).name}:{own[-1].lineno}: " if own else ""
    return f"{place}{type(error).__name__}: {' '.join(str(error).split())}"


def _fail(error: BaseException, why: int, function: object, quiet: bool = False) -> int:
    message = _abi.Message.from_address(why)
    if isinstance(error, Unsupported):
        message.set(str(error))
        return _abi.UNSUPPORTED
    memory = isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"
    source = getattr(getattr(function, "__code__", None), "co_filename", None)
    message.set(explain(error, source, quiet or memory))
    return _abi.NO_MEMORY if memory else _abi.DEVICE_ERROR


def _names_for(provider: Provider, job: _abi.Job) -> list[str]:
    if folder := provider.folder():
        folder.enter()
    return list(map(str, provider.candidates(Problem(job)))) if provider.candidates else []


def _candidates(job: Any, offer: Callable[[bytes, int], None], context: int) -> None:
    try:
        for name in _names_for(_by_name[job.contents.provider.contents.name], job.contents):
            offer(name.encode(), context)
    except BaseException:  # noqa: BLE001 - _prepare asks again, and can report it
        return


def _prepare(job: Any, setup: Any, why: int) -> int:
    provider = _by_name[job.contents.provider.contents.name]
    candidate = None
    try:
        _names_for(provider, job.contents)
        candidate = Candidate(provider, job.contents)
        candidate.prepare(provider, job.contents.tensors.contents)
    except BaseException as error:  # noqa: BLE001 - nothing may pass into C
        if candidate:
            candidate.close()
        return _fail(error, why, provider.prepare)
    setup.contents.state = handle = next(_handles)
    _prepared[handle] = candidate
    if candidate.problem.intermediate:
        setup.contents.stores_intermediate = True
        setup.contents.stored_dtype = _abi.DTYPES.index(candidate.problem.intermediate)
    return _abi.OK


def _run(state: int, tensors: int, _stream: int, why: int) -> int:
    candidate = _prepared[state]
    try:
        candidate.run(_abi.Tensors.from_address(tensors))
    except BaseException as error:  # noqa: BLE001
        # The tool forgives a failed capture, and times the launches another way.
        return _fail(error, why, candidate.function, quiet=candidate.capturing)
    return _abi.OK


def _collect(state: int, tensors: int, replayed: bool, why: int) -> int:
    try:
        _prepared[state].collect(_abi.Tensors.from_address(tensors), replayed)
    except BaseException as error:  # noqa: BLE001
        return _fail(error, why, None)
    return _abi.OK


def _release(state: int) -> None:
    _prepared.pop(state).close()


_FUNCTIONS = {
    "candidates": _abi.Candidates(_candidates),
    "prepare": _abi.Prepare(_prepare),
    "run": _abi.Run(_run),
    "collect": _abi.Collect(_collect),
    "release": _abi.Release(_release),
}


def _table_of(provider: Provider) -> _abi.Provider:
    name = provider.name.encode()
    _by_name[name] = provider
    summary = (provider.prepare.__doc__ or f"a Python function on {provider.arrays} arrays").strip()
    return _abi.Provider(
        size=ctypes.sizeof(_abi.Provider),
        name=name,
        summary=summary.partition("\n")[0].encode(),
        device=provider.device == "cuda",
        any_device=provider.device == "any",
        understands=provider.understands,
        takes_options=True,
        **_FUNCTIONS,
    )


def plugin_of(providers: list[Provider]) -> _abi.Plugin:
    """It keeps its tables alive."""
    tables = [ctypes.pointer(_table_of(provider)) for provider in providers]
    listed = (ctypes.POINTER(_abi.Provider) * (len(tables) + 1))(*tables)
    return _abi.Plugin(_abi.PLUGIN_VERSION, listed)

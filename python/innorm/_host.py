"""Runs innorm-bench in this interpreter. The tool forks its workers from here, so this process
imports no array library and starts no thread; a worker imports the user's file."""

import ctypes
import io
import os
import signal
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from . import _abi, _bridge, _library
from ._folder import folder_at
from ._provider import Provider, registered

EXIT_MACHINE = 3
_opened: dict[str | None, _abi.Plugin] = {}


def _execute(path: str) -> list[Provider]:
    """As a script beside its own modules, though not as __main__. Nothing is cached."""
    module = ModuleType(f"innorm_plugin_{len(_opened)}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    folder_at(os.path.dirname(path)).enter()
    sys.argv = [path]
    earlier = len(registered)
    exec(compile(Path(path).read_bytes(), path, "exec"), vars(module))  # noqa: S102
    imported = {id(value) for value in vars(module).values()}
    own = [p for p in registered[earlier:] if p.origin == path]
    return own + [
        p._replace(origin=path) for p in registered if p not in own and id(p.prepare) in imported
    ]


def _peers() -> list[Provider]:
    from ._peers import PEERS

    return PEERS


def _open(given: bytes | None, why: Any) -> int | None:
    path = os.path.abspath(os.fsdecode(given)) if given else None
    try:
        if path not in _opened:
            providers = _execute(path) if path else _peers()
            if not providers:
                why.contents.set("it has no provider; put @innorm.provider(...) before a function")
                return None
            _opened[path] = _bridge.plugin_of(providers)
    except BaseException as error:  # noqa: BLE001 - nothing may pass into C
        python = f", in {sys.executable}" if isinstance(error, ModuleNotFoundError) else ""
        why.contents.set(_bridge.explain(error, path) + python)
        return None
    return ctypes.addressof(_opened[path])


def _find_torch(answer: Any) -> bool:
    from importlib import metadata

    try:
        answer.contents.set(metadata.version("torch"))
    except metadata.PackageNotFoundError:
        answer.contents.set(f"{sys.executable} has no PyTorch; install it, or use another Python")
        return False
    return True


def run_tool(core: str, home: str, arguments: list[str]) -> int:
    _library.chosen = core
    try:
        library = _library.load()
    except OSError as error:
        print(f"innorm-bench: {sys.executable} cannot load the tool: {error}", file=sys.stderr)
        return EXIT_MACHINE
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # a worker ends without flushing
    host = _abi.Host(_abi.OpenPlugin(_open), _abi.FindTorch(_find_torch))
    argv = (ctypes.c_char_p * (len(arguments) + 1))(*map(os.fsencode, arguments))
    folder = os.fsencode(home)
    return int(library.innorm_bench_main(len(arguments), argv, folder, ctypes.byref(host)))


def main() -> int:
    """The `innorm-bench` that pip installs."""
    core, home = _library.locate()
    return run_tool(str(core), str(home), sys.argv)

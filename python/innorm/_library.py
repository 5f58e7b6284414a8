"""The tool's core, which has libinnorm's functions too."""

import ctypes
import functools
import sys
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_NAME = "libinnorm-bench.so"


def locate() -> tuple[Path, Path]:
    """The core, and the folder that the tool is at home in: a wheel's, a checkout or a prefix's."""
    top = _PACKAGE.parents[1]
    prefix = top.parent.parent
    places = (
        (_PACKAGE / "lib" / _NAME, _PACKAGE),
        (top / "build" / "lib" / _NAME, top),
        (prefix / "lib" / "innorm-bench" / _NAME, prefix / "bin"),
    )
    for core, home in places:
        if core.exists():
            return core, home
    raise ImportError(f"{_NAME} is not built; run make in {top}, or install with pip")


# The tool names its own, when it is what started Python.
chosen: str | None = None


@functools.cache
def load() -> ctypes.CDLL:
    # A process has one libstdc++, and a conda environment's packages need their own, newer one.
    for own in Path(sys.base_prefix, "lib").glob("libstdc++.so.6"):
        ctypes.CDLL(str(own))
    return ctypes.CDLL(chosen or str(locate()[0]))

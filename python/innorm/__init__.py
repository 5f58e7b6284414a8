"""Python kernels for innorm-bench, and with `innorm.torch` libinnorm's kernels for PyTorch."""

import importlib
from types import ModuleType

from ._problem import Problem, Tensors
from ._provider import Unsupported, provider

__all__ = ["Problem", "Tensors", "Unsupported", "provider"]


def __getattr__(name: str) -> ModuleType:
    if name == "torch":
        return importlib.import_module(f"{__name__}.torch")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

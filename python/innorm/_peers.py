"""`torch-eager` and `torch-compile`."""

import os
from collections.abc import Callable
from typing import Any

import torch

from . import _abi
from ._problem import Problem, Tensors
from ._provider import Provider, Unsupported
from ._torch_layer import Layer

# Where a model's own roundings are more than the check allows, a slower way is the peer's time.
_AS_MODELS_DO, _THEN_FP32, _ALL_FP32 = "in x's dtype", "fp32 after the norm", "in fp32"


def _check(problem: Problem) -> None:
    lacks = {
        "has no norm for plain 8-bit tensors": "int8" in problem.dtype + problem.output_dtype,
        "allocates its own output": problem.in_place or problem.offset,
        "refuses instances of one value": problem.stats != "given"
        and problem.S * problem.C == problem.groups,
    }
    for why, holds in lacks.items():
        if holds:
            raise Unsupported(f"PyTorch {why}")


def _precisions(problem: Problem) -> list[str]:
    if problem.dtype == "fp32":
        return []
    follows = problem.residual or problem.activation != "none" or problem.steps
    return [_AS_MODELS_DO, *[_THEN_FP32] * bool(follows and not problem.backward), _ALL_FP32]


def _eager(problem: Problem) -> Callable[[Tensors], Any]:
    _check(problem)
    way = problem.candidate or _ALL_FP32
    if way != _ALL_FP32:
        problem.intermediate = problem.dtype
    layer = Layer(problem, widens_x=way == _ALL_FP32, widens_y=way != _AS_MODELS_DO)
    return layer.binding(layer.function)


def _compiled(problem: Problem) -> Callable[[Tensors], Any]:
    """Conversions fuse into its kernels, so fp32 costs it nothing."""
    _check(problem)
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")  # idle workers disturb the timing
    torch.compiler.reset()  # all cases share one function, which would reach the limit on versions
    layer = Layer(problem, widens_x=True, widens_y=True)
    return layer.binding(torch.compile(layer.function, dynamic=False, fullgraph=True))


_EVERYTHING = (1 << len(_abi.ADDITIONS)) - 1
PEERS = [
    Provider("torch-eager", _eager, "any", "torch", _EVERYTHING, _precisions),
    Provider("torch-compile", _compiled, "any", "torch", _EVERYTHING, None),
]

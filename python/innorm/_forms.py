"""The shape, strides and dtype of each of a case's tensors."""

import math
from typing import NamedTuple

from ._problem import Problem
from ._provider import Unsupported


class Form(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in elements


def _dense(dtype: str, *shape: int) -> Form:
    return Form(dtype, shape, tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape))))


def _like_x(problem: Problem, dtype: str) -> Form:
    channels = problem.C
    if not {"hwc8": channels % 8 == 0, "chw32": channels == 32}.get(problem.format, True):
        raise Unsupported(f"{problem.format} with {channels} channels is not a plain array")
    if problem.format == "nchw":
        return _dense(dtype, *problem.shape)
    sample, *space, _ = _dense(dtype, problem.N, *problem.shape[2:], channels).strides
    return Form(dtype, problem.shape, (sample, 1, *space))


def forms_of(problem: Problem) -> dict[str, Form]:
    """By the names of innorm_tensors, whether or not the case has them."""
    instances = _dense("fp32", problem.N, problem.C)
    weights = instances if problem.affine == "sample" else _dense("fp32", problem.C)
    names = {
        "x residual dy dx dresidual": _like_x(problem, problem.dtype),
        "y": _like_x(problem, problem.output_dtype),
        "scale bias dscale dbias": weights,
        "mean rstd given_mean given_variance": _dense("fp32", problem.N, problem.groups),
        "pre_bias dpre_bias": instances,
    }
    return {name: form for words, form in names.items() for name in words.split()}


def operand_forms_of(problem: Problem) -> list[Form]:
    forms = {"channel": _dense("fp32", problem.C), "tensor": _like_x(problem, problem.dtype)}
    return [forms[step.operand] for step in problem.steps if step.operand in forms]

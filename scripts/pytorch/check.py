"""The error rule of docs/check.md, with PyTorch in float64 as the truth."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from .case import Case, Inputs

CHUNK_ELEMENTS = 1 << 24
STORED_HALF_STEPS = 1.13
STEPS = {torch.int8: (-127, 127), torch.uint8: (0, 255)}


class Output(NamedTuple):
    y: Tensor  # 8-bit values as their steps
    dtype: torch.dtype
    tolerance: float
    # The types in which it stored scale * x^ + bias, and that plus the residual, on the way.
    stored: tuple[torch.dtype, ...] = ()


class Truth(NamedTuple):
    stages: tuple[Tensor, Tensor]  # what Output.stored rounds
    y: Tensor
    terms: Tensor  # the error unit's sum, less |y|
    judged: Tensor


@dataclass
class Verdict:
    error_units: float = 0
    max_abs_error: float = 0
    wrong: int = 0
    worst: str = ""

    def reason(self) -> str:
        return f"{self.wrong} elements are wrong; the worst is {self.worst}"


def chunks(shape: list[int]) -> Iterator[tuple[slice, slice]]:
    """Runs of whole instances, small enough for a dozen float64 temporaries."""
    channels = max(CHUNK_ELEMENTS // math.prod(shape[2:]), 1)
    samples = max(channels // shape[1], 1)
    for n in range(0, shape[0], samples):
        for c in range(0, shape[1], channels):
            yield slice(n, n + samples), slice(c, c + channels)


def take(tensor: Tensor, chunk: tuple[slice, slice]) -> Tensor:
    return tensor[chunk].to(torch.float64, memory_format=torch.contiguous_format).flatten(2)


def truth_of(case: Case, inputs: Inputs, chunk: tuple[slice, slice]) -> Truth:
    step = case.single("input_scale", 1)
    x = take(inputs.x, chunk) * step
    zero = x.new_zeros(())
    scale = zero + 1 if inputs.scale is None else inputs.scale[chunk[1], None].double()
    bias = zero if inputs.bias is None else inputs.bias[chunk[1], None].double()
    residual = zero if inputs.residual is None else take(inputs.residual, chunk) * step

    # Unlike functional.instance_norm, this takes instances of one value.
    normalized = torch.instance_norm(x, None, None, None, None, True, 0, case.epsilon, False)
    variance, mean = torch.var_mean(x, dim=2, correction=0, keepdim=True)
    spread = variance + case.epsilon
    affine = scale * normalized + bias
    total = affine + residual
    size = 1 + normalized.abs() + mean.abs() * spread.rsqrt()
    return Truth(
        stages=(affine, total),
        y=case.activation()(total),
        terms=scale.abs() * size + bias.abs() + residual.abs(),
        judged=~((x.shape[2] * variance > 1e37) | (spread < 1e-37)),
    )


def half_step(values: Tensor, dtype: torch.dtype) -> Tensor:
    info = torch.finfo(dtype)
    size = values.abs().clamp(info.tiny, info.max)
    return size / torch.frexp(size)[0] * (info.eps / 4)


def compare(case: Case, truth: Truth, output: Output, got: Tensor) -> tuple[Tensor, Tensor]:
    """Each element's absolute error, and its error in units."""
    expected = truth.y
    carried = torch.zeros_like(expected)
    for stage, dtype in zip(truth.stages, output.stored, strict=False):
        carried += STORED_HALF_STEPS * half_step(stage, dtype)
    if output.dtype in STEPS:
        step = case.single("output_scale", 1)
        low, high = STEPS[output.dtype]
        expected = expected.nan_to_num(0).clamp(low * step, high * step)
        error = (got.clamp(min=low) * step - expected).abs()
        excess = error - step / 2
    else:
        error = (got - expected).abs()
        # An infinity is as far off as the reference is short of rounding to it.
        info = torch.finfo(output.dtype)
        short = info.max * (1 + info.eps / 2) - got.sign() * expected
        excess = torch.where(got.isinf(), short, error)
        excess = excess - half_step(expected.abs() + carried, output.dtype)
    units = (excess - carried) / (2.0**-24 * (truth.terms + expected.abs()) + 2.0**-126)
    passes = (error == 0) | (got == expected) | (got.isnan() & expected.isnan()) | ~truth.judged
    units = units.nan_to_num(math.inf, math.inf).clamp(min=0).masked_fill(passes, 0)
    return error.nan_to_num(0, 0).masked_fill(passes, 0), units


def judge(case: Case, inputs: Inputs, outputs: list[Output]) -> list[Verdict]:
    verdicts = [Verdict() for _ in outputs]
    for chunk in chunks(case.shape) if outputs else ():
        truth = truth_of(case, inputs, chunk)
        for output, verdict in zip(outputs, verdicts, strict=True):
            got = take(output.y, chunk)
            error, units = compare(case, truth, output, got)
            verdict.max_abs_error = max(verdict.max_abs_error, float(error.max()))
            verdict.wrong += int((units > output.tolerance).sum())
            if (worst := float(units.max())) > verdict.error_units:
                row, s = divmod(int(units.argmax()), units.shape[2])
                n, c = divmod(row, units.shape[1])
                verdict.error_units = worst
                verdict.worst = (
                    f"n={chunk[0].start + n} c={chunk[1].start + c} s={s}: "
                    f"got {float(got[n, c, s]):.9g}, expected {float(truth.y[n, c, s]):.9g}"
                )
    return verdicts

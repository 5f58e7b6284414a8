"""The error rule of docs/check.md, with PyTorch in float64 as the truth."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from .case import OPERATORS, Case, Inputs

CHUNK_ELEMENTS = 1 << 24
STEEPEST_ACTIVATION = 1.13
STEPS = {torch.int8: (-127, 127), torch.uint8: (0, 255)}


class Output(NamedTuple):
    y: Tensor  # 8-bit values as their steps
    dtype: torch.dtype
    tolerance: float
    # The types in which it stored scale * x^ + bias and each later stage before the post-ops.
    stored: tuple[torch.dtype, ...] = ()


class Truth(NamedTuple):
    stages: tuple[Tensor, ...]  # what Output.stored rounds
    steepness: Tensor  # the most by which an error there is then multiplied
    y: Tensor
    terms: Tensor  # the error unit's sum, less |y|
    judged: Tensor


@dataclass
class Verdict:
    error_units: float = 0
    wrong: int = 0
    worst: str = ""

    def reason(self) -> str:
        return f"{self.wrong} elements are wrong; the worst is {self.worst}"


def chunks(case: Case) -> Iterator[tuple[slice, slice]]:
    """Runs of whole groups, small enough for a dozen float64 temporaries."""
    shape, size = case.shape, case.group_channels
    channels = max(CHUNK_ELEMENTS // math.prod(shape[2:]) // size, 1) * size
    samples = max(channels // shape[1], 1)
    for n in range(0, shape[0], samples):
        for c in range(0, shape[1], channels):
            yield slice(n, n + samples), slice(c, c + channels)


def take(tensor: Tensor, chunk: tuple[slice, slice]) -> Tensor:
    return tensor[chunk].to(torch.float64, memory_format=torch.contiguous_format).flatten(2)


def truth_of(case: Case, inputs: Inputs, chunk: tuple[slice, slice]) -> Truth:
    def part(values: Tensor | None, absent: float = 0) -> Tensor:
        """An input in real units, in a shape that broadcasts over the chunk."""
        if values is None:
            return torch.tensor(absent, dtype=torch.float64, device=inputs.x.device)
        if values.dim() > 2:
            return take(values, chunk) * case.single("input_scale", 1)
        values = values.repeat_interleave(case.shape[1] // values.shape[-1], -1)
        return values.expand(case.shape[:2])[chunk].double().unsqueeze(2)

    def over_groups(values: Tensor) -> Tensor:
        return values.reshape(len(values), -1, case.group_channels * values.shape[2])

    def over_channels(values: Tensor) -> Tensor:
        return values.repeat_interleave(case.group_channels, 1)

    scale, bias, residual = part(inputs.scale, 1), part(inputs.bias), part(inputs.residual)
    u = part(inputs.x) + part(inputs.pre_bias)
    if case.given:
        mean, variance, count = part(inputs.mean), part(inputs.variance), 1
        normalized = (u - mean) / (variance + case.epsilon).sqrt()
    else:
        grouped, count = over_groups(u), case.group_channels * u.shape[2]
        # Unlike functional.instance_norm, this takes instances of one value.
        normalized = torch.instance_norm(
            grouped, None, None, None, None, True, 0, case.epsilon, False
        ).reshape(u.shape)
        variance, mean = map(over_channels, torch.var_mean(grouped, 2, correction=0, keepdim=True))
    shifts = over_groups(part(inputs.pre_bias).abs().expand(*u.shape[:2], 1))
    spread = variance + case.epsilon
    size = (
        1 + normalized.abs() + (mean.abs() + over_channels(shifts.amax(2, True))) * spread.rsqrt()
    )
    affine = scale * normalized + bias
    y = case.activation(case.keys["activation"])(affine + residual)
    # With groups, what is stored may be x^ itself.
    unscaled = (2 if case.group_channels > 1 else 0) * (scale * normalized).abs()
    stages = (
        torch.maximum(affine.abs(), unscaled),
        affine + residual if case.has_residual else y,
        y,
    )
    terms, steepness = (
        scale.abs() * size + bias.abs() + residual.abs(),
        part(None, STEEPEST_ACTIVATION),
    )
    for name, operand, _ in case.steps:
        terms = terms + y.abs()
        if name not in OPERATORS:
            y, steepness = case.activation(name)(y), steepness * STEEPEST_ACTIVATION
            continue
        other = part(getattr(inputs, operand)) if isinstance(operand, str) else part(None, operand)
        factor = other.abs() ** {"mul": 1, "div": -1}.get(name, 0)
        terms = terms * factor + (other.abs() if name in ("add", "sub") else 0)
        y, steepness = OPERATORS[name](y, other), steepness * factor
    return Truth(stages, steepness, y, terms, ~((count * variance > 1e37) | (spread < 1e-37)))


def half_step(values: Tensor, dtype: torch.dtype) -> Tensor:
    info = torch.finfo(dtype)
    size = values.abs().clamp(info.tiny, info.max)
    return size / torch.frexp(size)[0] * (info.eps / 4)


def compare(case: Case, truth: Truth, output: Output, got: Tensor) -> Tensor:
    """Each element's error, in units."""
    expected = truth.y
    carried = torch.zeros_like(expected)
    for stage, dtype in zip(truth.stages, output.stored, strict=False):
        carried += truth.steepness * half_step(stage, dtype)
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
    return units.nan_to_num(math.inf, math.inf).clamp(min=0).masked_fill(passes, 0)


def judge(case: Case, inputs: Inputs, outputs: list[Output]) -> list[Verdict]:
    verdicts = [Verdict() for _ in outputs]
    for chunk in chunks(case) if outputs else ():
        truth = truth_of(case, inputs, chunk)
        for output, verdict in zip(outputs, verdicts, strict=True):
            got = take(output.y, chunk)
            units = compare(case, truth, output, got)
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

"""The backward pass's error rule of docs/check.md, with autograd in float64 as the truth."""

import math

import torch
from torch import Tensor

from .case import Case, Inputs
from .check import Output, Verdict, half_step

STORED_ROUNDINGS = 4
CURVATURES = {"sigmoid": 0.1, "silu": 0.5, "wsilu": 2, "gelu": 0.8}


def truths_of(case: Case, inputs: Inputs, dy: Tensor) -> dict[str, tuple[Tensor, Tensor]]:
    """By its name in a dump, each gradient and the sum of its error unit's terms."""
    samples, channels = case.shape[:2]

    def leaf(values: Tensor | None, absent: float = 0) -> Tensor:
        values = dy.new_full((1, channels, 1), absent) if values is None else values
        return values.reshape(-1, channels, values.shape[2:].numel()).requires_grad_()

    def group_mean(values: Tensor) -> Tensor:
        means = values.reshape(samples, case.groups, -1).mean(2, keepdim=True)
        return means.repeat_interleave(case.group_channels, 1)

    x, scale, bias = leaf(inputs.x), leaf(inputs.scale, 1), leaf(inputs.bias)
    residual, pre_bias, dy = leaf(inputs.residual), leaf(inputs.pre_bias), dy.flatten(2)
    u = x + pre_bias
    normalized = torch.instance_norm(
        u.reshape(samples, case.groups, -1), None, None, None, None, True, 0, case.epsilon, False
    ).reshape(u.shape)
    z = normalized * scale + bias + residual
    y = case.activation(case.keys["activation"])(z)
    h, dx, *small = torch.autograd.grad(y, (z, x, scale, bias, pre_bias), dy)

    with torch.no_grad():
        mean = group_mean(u)
        rstd = (group_mean((u - mean) ** 2) + case.epsilon).rsqrt()
        shifts = pre_bias.abs().expand(samples, -1, -1).reshape(samples, case.groups, -1)
        distance = mean.abs() + shifts.amax(2, True).repeat_interleave(case.group_channels, 1)
        x_unit = 1 + normalized.abs() + distance * rstd
        z_unit = scale.abs() * x_unit + bias.abs() + residual.abs()
        curvature = CURVATURES.get(case.keys["activation"])
        h_unit = dy.abs() * (1 + curvature * z_unit) if curvature else h.abs()
        hx_unit = h_unit * normalized.abs() + h.abs() * x_unit
        gx_unit = group_mean(scale.abs() * hx_unit)
        gx_size = group_mean(scale * h * normalized).abs() + 2.0**-24 * gx_unit
        g_unit = scale.abs() * h_unit
        dx_unit = rstd * (
            g_unit + group_mean(g_unit) + normalized.abs() * gx_unit + x_unit * gx_size
        )
    truths = {"": (dx, dx_unit + dx.abs()), "dresidual": (h, h_unit + h.abs())}
    for name, value, terms in zip(
        ("dscale", "dbias", "dpre_bias"), small, (hx_unit, h_unit, dx_unit), strict=True
    ):
        truths[name] = (value, terms.sum_to_size(value.shape))
    return truths


def judge_gradient(expected: Tensor, terms: Tensor, output: Output) -> Verdict:
    got = output.y.reshape(expected.shape)
    error = (got - expected).abs()
    carried = sum(STORED_ROUNDINGS * torch.finfo(dtype).eps / 2 * terms for dtype in output.stored)
    excess = error - carried - half_step(expected.abs() + carried, output.dtype)
    units = (excess / (2.0**-24 * terms + 2.0**-126)).nan_to_num(math.inf).clamp(min=0)
    units = units.masked_fill((error == 0) | expected.isnan(), 0).flatten()
    at = int(units.argmax())
    return Verdict(
        float(units[at]),
        int((units > output.tolerance).sum()),
        f"element {at}: got {float(got.flatten()[at]):.9g}, "
        f"expected {float(expected.flatten()[at]):.9g}",
    )

"""Both passes on tensors of any strides. Without `run` they only allocate, as fake tensors need."""

from typing import NamedTuple

import torch
from torch import Tensor

from ._activation import Activation
from ._plans import plan_for


class Kind(NamedTuple):
    channels_last: bool
    groups: int
    epsilon: float
    activation: Activation


def is_channels_last(x: Tensor) -> bool:
    """Also for a slice of such a tensor."""
    return not x.is_contiguous() and any(0 < x.stride(1) < step for step in x.stride()[2:])


def laid_out(x: Tensor, channels_last: bool) -> Tensor:
    if not channels_last:
        return x.contiguous()
    if x.dim() == 4:
        return x.contiguous(memory_format=torch.channels_last)
    if x.dim() == 5:
        return x.contiguous(memory_format=torch.channels_last_3d)
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def _as_floats(weights: Tensor | None) -> Tensor | None:
    if weights is None or (weights.dtype is torch.float32 and weights.is_contiguous()):
        return weights
    return weights.float().contiguous()


def forward(
    inputs: tuple[Tensor, Tensor | None, Tensor | None, Tensor | None],
    kind: Kind,
    saves: bool,
    *,
    run: bool = True,
    eager: bool = False,
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """y, mean and rstd, from x, weight, bias and the residual."""
    x, weight, bias, residual = inputs
    x = laid_out(x, kind.channels_last)
    y, mean, rstd = torch.empty_like(x), None, None
    if saves:
        mean = x.new_empty((x.shape[0], kind.groups), dtype=torch.float32)
        rstd = torch.empty_like(mean)
    if run:
        residual = None if residual is None else laid_out(residual, kind.channels_last)
        tensors = (x, y, _as_floats(weight), _as_floats(bias), residual, mean, rstd)
        plan_for(x, kind, False).run(tensors, (), eager)
    return y, mean, rstd


def backward(
    dy: Tensor,
    inputs: tuple[Tensor, Tensor | None, Tensor | None, Tensor | None],
    statistics: tuple[Tensor, Tensor],
    kind: Kind,
    *,
    run: bool = True,
    eager: bool = False,
) -> tuple[Tensor, Tensor | None, Tensor | None, Tensor | None]:
    """The gradient of each input. With no activation the residual's is dy, and is not made."""
    x, weight, bias, residual = inputs
    x = laid_out(x, kind.channels_last)
    residual = None if kind.activation.name == "none" else residual
    dx = torch.empty_like(x)
    dweight = None if weight is None else x.new_empty(weight.shape, dtype=torch.float32)
    dbias = None if bias is None else x.new_empty(bias.shape, dtype=torch.float32)
    dresidual = None if residual is None else torch.empty_like(x)
    if run:
        residual = None if residual is None else laid_out(residual, kind.channels_last)
        saved = (values.contiguous() for values in statistics)
        tensors = (x, None, _as_floats(weight), _as_floats(bias), residual, *saved)
        gradients = (laid_out(dy, kind.channels_last), dx, dweight, dbias, dresidual)
        plan_for(x, kind, True).run(tensors, gradients, eager)
    return dx, dweight, dbias, dresidual

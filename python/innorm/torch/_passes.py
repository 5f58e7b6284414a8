"""Both passes on tensors of any strides."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ._activation import Activation
from ._plans import plan_for

Inputs = tuple[Tensor, Tensor | None, Tensor | None, Tensor | None]  # x, weight, bias, residual

# A fake call only allocates. An operator keeps no workspace, since a compiled graph may own the
# pool that it would come from.
EAGER, OPERATOR, FAKE = "eager", "operator", "fake"


class Kind(NamedTuple):
    channels_last: bool
    groups: int
    epsilon: float
    activation: Activation


def is_channels_last(shape: Sequence[int], strides: Sequence[int]) -> bool:
    """Also for a slice of such a tensor."""
    space = range(2, len(shape))
    return shape[1] > 1 and any(shape[i] > 1 and 0 < strides[1] < strides[i] for i in space)


def laid_out(x: Tensor, channels_last: bool) -> Tensor:
    if not channels_last:
        return x.contiguous()
    last = torch.channels_last if x.dim() == 4 else torch.channels_last_3d
    return x.contiguous(memory_format=last)


def _as_floats(weights: Tensor | None) -> Tensor | None:
    if weights is None or (weights.dtype is torch.float32 and weights.is_contiguous()):
        return weights
    return weights.float().contiguous()


def forward(inputs: Inputs, kind: Kind, saves: bool, mode: str) -> tuple[Tensor, Tensor | None]:
    """y and, with `saves`, the mean above rstd."""
    x, weight, bias, residual = inputs
    x = laid_out(x, kind.channels_last)
    y, shape, device = torch.empty_like(x), x.shape, x.device
    statistics = (
        torch.empty(2, shape[0], kind.groups, dtype=torch.float32, device=device) if saves else None
    )
    if mode != FAKE:
        residual = None if residual is None else laid_out(residual, kind.channels_last)
        plan = plan_for(shape, x.dtype, device, torch.get_num_threads(), kind, False)
        plan.run(
            (x, y, _as_floats(weight), _as_floats(bias), residual), statistics, (), mode == EAGER
        )
    return y, statistics


def backward(dy: Tensor, inputs: Inputs, statistics: Tensor, kind: Kind, mode: str) -> Inputs:
    """The gradient of each input."""
    x, weight, bias, residual = inputs
    x = laid_out(x, kind.channels_last)
    dx = torch.empty_like(x)
    dweight = None if weight is None else x.new_empty(weight.shape, dtype=torch.float32)
    dbias = None if bias is None else x.new_empty(bias.shape, dtype=torch.float32)
    dresidual = None if residual is None else torch.empty_like(x)
    if mode != FAKE:
        residual = None if residual is None else laid_out(residual, kind.channels_last)
        tensors = (x, None, _as_floats(weight), _as_floats(bias), residual)
        gradients = (laid_out(dy, kind.channels_last), dx, dweight, dbias, dresidual)
        plan = plan_for(x.shape, x.dtype, x.device, torch.get_num_threads(), kind, True)
        plan.run(tensors, statistics.contiguous(), gradients, mode == EAGER)
    return dx, dweight, dbias, dresidual

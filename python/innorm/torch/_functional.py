"""PyTorch's functions, with `activation` and `residual` besides. Whatever the kernels do not cover
goes to PyTorch's own, which then also raises its own errors."""

import functools
import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from ._activation import NONE, Activation, Given, finish, parse
from ._autograd import is_eager, is_transformed, normalize
from ._passes import Inputs, Kind, is_channels_last
from ._plans import DTYPES, MAX_PLANS


def _kind_of(
    shape: Sequence[int],
    strides: Sequence[int],
    dtype: torch.dtype,
    device: torch.device,
    groups: int,
    eps: float,
    activation: Activation,
) -> Kind | None:
    if dtype not in DTYPES or device.type not in ("cpu", "cuda") or len(shape) < 2:
        return None
    # A group needs two values or more.
    if groups < 1 or shape[1] % groups or math.prod(shape) <= shape[0] * groups:
        return None
    return Kind(len(shape) in (4, 5) and is_channels_last(shape, strides), groups, eps, activation)


_known_kind_of = functools.lru_cache(MAX_PLANS)(_kind_of)


def _run(inputs: Inputs, groups: int, eps: float, activation: Activation) -> Tensor | None:
    """None if the kernels do not cover it."""
    x, weight, bias, residual = inputs
    eager, shape, dtype, device = is_eager(inputs), x.shape, x.dtype, x.device
    if x.layout != torch.strided or is_transformed():
        return None
    kind_of = _known_kind_of if eager else _kind_of
    kind = kind_of(shape, x.stride(), dtype, device, groups, eps, activation)
    if kind is None:
        return None
    for w in weight, bias:
        if w is not None and (
            w.shape != (shape[1],) or w.device != device or w.dtype not in DTYPES
        ):
            return None
    if residual is None or (residual.shape, residual.dtype, residual.device) == (
        shape,
        dtype,
        device,
    ):
        return normalize(inputs, kind, eager)
    # It broadcasts, or promotes the dtype.
    bare = Kind(kind.channels_last, groups, eps, NONE)
    return finish(normalize((x, weight, bias, None), bare, eager), activation, residual)


def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
    *,
    activation: Given = None,
    residual: Tensor | None = None,
) -> Tensor:
    """activation(torch.nn.functional.instance_norm(...) + residual)"""
    fused = parse(activation)
    if use_input_stats and running_mean is None and running_var is None and input.dim() > 2:
        y = _run((input, weight, bias, residual), input.shape[1], eps, fused)
        if y is not None:
            return y
    y = functional.instance_norm(
        input, running_mean, running_var, weight, bias, use_input_stats, momentum, eps
    )
    return finish(y, fused, residual)


def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    *,
    activation: Given = None,
    residual: Tensor | None = None,
) -> Tensor:
    """activation(torch.nn.functional.group_norm(...) + residual)"""
    fused = parse(activation)
    if input.is_cuda and torch.is_autocast_enabled() and input.dtype in DTYPES:
        # Autocast runs PyTorch's own in fp32.
        input, residual = input.float(), None if residual is None else residual.float()
    y = _run((input, weight, bias, residual), num_groups, eps, fused)
    if y is None:
        y = finish(functional.group_norm(input, num_groups, weight, bias, eps), fused, residual)
    return y

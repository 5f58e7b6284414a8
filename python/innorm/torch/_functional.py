"""PyTorch's functions, with `activation` and `residual` besides. Whatever the kernels do not cover
goes to PyTorch's own, which then also raises its own errors."""

import torch
from torch import Tensor
from torch.nn import functional

from ._activation import NONE, Activation, Given, finish, parse
from ._autograd import is_transformed, normalize
from ._passes import Kind, is_channels_last
from ._plans import DTYPES


def _is_covered(x: Tensor, weight: Tensor | None, bias: Tensor | None, groups: int) -> bool:
    if x.dtype not in DTYPES or not (x.is_cuda or x.is_cpu) or x.layout != torch.strided:
        return False
    if x.is_nested or x.dim() < 2 or groups < 1 or x.shape[1] % groups:
        return False
    for w in (weight, bias):
        if w is not None and (
            w.shape != x.shape[1:2] or w.device != x.device or w.dtype not in DTYPES
        ):
            return False
    # A group needs two values or more.
    return x.numel() > x.shape[0] * groups and (
        torch.compiler.is_compiling() or not is_transformed()
    )


def _apply(
    x: Tensor,
    weights: tuple[Tensor | None, Tensor | None],
    groups: int,
    eps: float,
    activation: Activation,
    residual: Tensor | None,
) -> Tensor:
    last = is_channels_last(x)
    if residual is None or (residual.shape, residual.dtype, residual.device) == (
        x.shape,
        x.dtype,
        x.device,
    ):
        return normalize((x, *weights, residual), Kind(last, groups, eps, activation))
    # It broadcasts, or promotes the dtype.
    return finish(
        normalize((x, *weights, None), Kind(last, groups, eps, NONE)), activation, residual
    )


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
    own_statistics = use_input_stats and running_mean is None and running_var is None
    if own_statistics and input.dim() > 2 and _is_covered(input, weight, bias, input.shape[1]):
        return _apply(input, (weight, bias), input.shape[1], eps, fused, residual)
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
    if not _is_covered(input, weight, bias, num_groups):
        return finish(functional.group_norm(input, num_groups, weight, bias, eps), fused, residual)
    if input.is_cuda and torch.is_autocast_enabled():  # which runs PyTorch's own in fp32
        input, residual = input.float(), None if residual is None else residual.float()
    return _apply(input, (weight, bias), num_groups, eps, fused, residual)

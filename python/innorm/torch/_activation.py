"""The activations that the kernels fuse."""

from typing import Any, NamedTuple, TypeAlias

from torch import Tensor, nn
from torch.nn import functional


class Activation(NamedTuple):
    name: str  # as in a config
    alpha: float = 0.0
    low: float = 0.0
    high: float = 0.0


NONE = Activation("none")
_BY_NAME = {
    **{name: Activation(name) for name in ("none", "relu", "sigmoid", "silu", "wsilu", "gelu")},
    "swish": Activation("silu"),
    "leaky_relu": Activation("leaky_relu", alpha=0.01),
    "relu6": Activation("clamp", low=0.0, high=6.0),
}
_BY_CLASS = {nn.ReLU: "relu", nn.Sigmoid: "sigmoid", nn.SiLU: "silu", nn.Identity: "none"}

Given: TypeAlias = str | nn.Module | Activation | None


def of_module(module: Any) -> Activation | None:
    """None unless it is exactly one that the kernels have. A subclass may do anything."""
    kind = type(module)
    if kind is nn.LeakyReLU and abs(module.negative_slope) <= 1:
        return Activation("leaky_relu", alpha=float(module.negative_slope))
    if kind in (nn.Hardtanh, nn.ReLU6):
        return Activation("clamp", low=float(module.min_val), high=float(module.max_val))
    if kind is nn.GELU and module.approximate == "none":
        return _BY_NAME["gelu"]
    return _BY_NAME[_BY_CLASS[kind]] if kind in _BY_CLASS else None


def parse(given: Given) -> Activation:
    if given is None:
        return NONE
    if isinstance(given, Activation):
        return given
    found = _BY_NAME.get(given) if isinstance(given, str) else of_module(given)
    if found is None:
        raise ValueError(
            f"cannot fuse the activation {given!r}; give one of {', '.join(_BY_NAME)}, or a module "
            "such as nn.LeakyReLU(0.2) or nn.Hardtanh(-1, 1)"
        )
    return found


def finish(y: Tensor, activation: Activation, residual: Tensor | None) -> Tensor:
    """What follows a norm, in PyTorch's own operators."""
    y = y if residual is None else y + residual
    if activation.name == "none":
        return y
    if activation.name == "leaky_relu":
        return functional.leaky_relu(y, activation.alpha)
    if activation.name == "clamp":
        return functional.hardtanh(y, activation.low, activation.high)
    if activation.name == "wsilu":
        return y * (4 * y).sigmoid()
    activated: Tensor = getattr(functional, activation.name)(y)
    return activated

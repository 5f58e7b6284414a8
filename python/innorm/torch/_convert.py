"""Swapping a model's layers."""

import collections
import itertools
from typing import Any, TypeVar

from torch import nn

from . import _modules
from ._activation import NONE, of_module

_Model = TypeVar("_Model", bound=nn.Module)
_OURS = {
    nn.InstanceNorm1d: _modules.InstanceNorm1d,
    nn.InstanceNorm2d: _modules.InstanceNorm2d,
    nn.InstanceNorm3d: _modules.InstanceNorm3d,
    nn.GroupNorm: _modules.GroupNorm,
}


def _is_watched(module: nn.Module) -> bool:
    """A hook, or a forward of its own, would see other values after a fusion."""
    hooks = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
    return "forward" in vars(module) or any(getattr(module, name) for name in hooks)


def _fuse(sequence: nn.Module, uses: collections.Counter[int]) -> None:
    children: list[tuple[str, Any]] = list(sequence._modules.items())
    for (_, norm), (name, following) in itertools.pairwise(children):
        activation = of_module(following)
        if type(norm) not in _OURS.values() or activation in (None, NONE):
            continue
        watched = _is_watched(norm) or _is_watched(following)
        if uses[id(norm)] == 1 and norm.activation == NONE and not watched:
            norm.activation = activation
            sequence._modules[name] = nn.Identity().train(following.training)


def convert(model: _Model) -> _Model:
    """Gives a model's instance and group norms these kernels, in place, and returns it.

    Each layer keeps its identity, parameters and hooks. Subclasses are left alone. Where a layer
    stands only in a Sequential, the activation after it is fused, and nn.Identity takes its place.
    """
    modules = list(model.modules())
    uses = collections.Counter(id(child) for m in modules for child in m._modules.values())
    for module in modules:
        if type(module) in _OURS:
            module.__class__ = _OURS[type(module)]
    for module in modules:
        if type(module).forward is nn.Sequential.forward and "forward" not in vars(module):
            _fuse(module, uses)
    return model

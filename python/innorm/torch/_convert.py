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
_LAZY = (nn.LazyInstanceNorm1d, nn.LazyInstanceNorm2d, nn.LazyInstanceNorm3d)


def _runs_in_order(module: nn.Module) -> bool:
    return "forward" not in vars(module) and all(
        getattr(type(module), name, None) is getattr(nn.Sequential, name)
        for name in ("forward", "__iter__")
    )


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


def convert(model: _Model, *, fuse: bool = True) -> _Model:
    """Gives a model's instance and group norms these kernels, in place, and returns it.

    Each layer keeps its identity, parameters and hooks. Subclasses are left alone. Where a layer
    stands only in a Sequential, the activation after it is fused, and nn.Identity takes its place.
    A model that reads the value between those two, as by slicing, needs `fuse=False`.
    """
    modules: list[Any] = list(model.modules())
    uses = collections.Counter(id(child) for m in modules for child in m._modules.values())
    for module in modules:
        if type(module) in _OURS:
            module.__class__ = _OURS[type(module)]
        elif type(module) in _LAZY:
            module.cls_to_become = _OURS[type(module).cls_to_become]
    for module in modules if fuse else ():
        if _runs_in_order(module):
            _fuse(module, uses)
    return model

"""PyTorch's instance norm and group norm on libinnorm's kernels, with what follows them fused."""

from ._config import config_from
from ._convert import convert
from ._functional import group_norm, instance_norm
from ._modules import GroupNorm, InstanceNorm1d, InstanceNorm2d, InstanceNorm3d

__all__ = [
    "GroupNorm",
    "InstanceNorm1d",
    "InstanceNorm2d",
    "InstanceNorm3d",
    "config_from",
    "convert",
    "group_norm",
    "instance_norm",
]

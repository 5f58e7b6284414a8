"""PyTorch's modules: the same arguments and state dict, with `activation` and `residual` besides."""

from typing import Any

from torch import Tensor, nn

from ._activation import NONE, Activation, Given, finish, parse
from ._functional import group_norm, instance_norm


class _Fused(nn.Module):
    activation: Activation = NONE

    def __init__(self, *arguments: Any, activation: Given = None, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.activation = parse(activation)

    def extra_repr(self) -> str:
        fused = "" if self.activation == NONE else f", activation={self.activation.name}"
        return f"{super().extra_repr()}{fused}"


class _InstanceNorm(_Fused):
    rank: int  # with a batch

    def forward(self: Any, input: Tensor, residual: Tensor | None = None) -> Tensor:
        if input.dim() == self.rank - 1:
            unbatched: Tensor = self.forward(input.unsqueeze(0), residual).squeeze(0)
            return unbatched
        if (
            input.dim() != self.rank
            or input.shape[1] != self.num_features
            or self.track_running_stats
        ):
            return finish(super().forward(input), self.activation, residual)
        return instance_norm(
            input,
            weight=self.weight,
            bias=self.bias,
            eps=self.eps,
            activation=self.activation,
            residual=residual,
        )


class InstanceNorm1d(_InstanceNorm, nn.InstanceNorm1d):
    rank = 3


class InstanceNorm2d(_InstanceNorm, nn.InstanceNorm2d):
    rank = 4


class InstanceNorm3d(_InstanceNorm, nn.InstanceNorm3d):
    rank = 5


class GroupNorm(_Fused, nn.GroupNorm):
    def forward(self, input: Tensor, residual: Tensor | None = None) -> Tensor:
        return group_norm(
            input,
            self.num_groups,
            self.weight,
            self.bias,
            self.eps,
            activation=self.activation,
            residual=residual,
        )

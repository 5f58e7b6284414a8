"""A case in PyTorch's own operators. Its backward pass calls those that autograd would."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ._problem import Problem, Tensors

aten = torch.ops.aten
Outputs = dict[str, Tensor | None]

_OPERATORS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "add": torch.add,
    "sub": torch.sub,
    "mul": torch.mul,
    "div": torch.div,
    "min": torch.minimum,
    "max": torch.maximum,
}


def _spanning(values: Tensor, x: Tensor) -> Tensor:
    """C or N x C values, or a tensor like x, in a shape that broadcasts over x."""
    return values if values.dim() > 2 else values.reshape(-1, x.shape[1], *[1] * (x.dim() - 2))


class Layer:
    """With `widens_x` the norm is in fp32, and with `widens_y` what follows it."""

    def __init__(self, problem: Problem, widens_x: bool, widens_y: bool) -> None:
        self.widens_x, self.widens_y = widens_x, widens_y
        self.activation, self.steps = problem.activation, problem.steps
        self.alpha, self.low, self.high = problem.alpha, problem.min, problem.max
        self.epsilon, self.group_channels = problem.epsilon, problem.C // problem.groups
        self.saves, self.channels_last = problem.save_stats, problem.format != "nchw"
        self.sample_weights = problem.affine == "sample"
        # On a GPU, group_norm takes weights only in the dtype of its input.
        self.rounds_weights = self.group_channels > 1 and not (
            widens_x or problem.pre_bias or problem.stats == "given"
        )
        self.function = self.backward if problem.backward else self.forward

    def binding(self, function: Callable[..., Outputs]) -> Callable[[Tensors], Outputs]:
        """A model keeps its weights in the dtype that it needs, so they are converted once."""
        weights: list[Tensor | None] = []

        def run(t: Tensors) -> Outputs:
            if not weights:
                dtype = t.x.dtype if self.rounds_weights else torch.float32
                weights.extend(None if w is None else w.to(dtype) for w in (t.scale, t.bias))
            return function(t, *weights)

        return run

    def activate(self, name: str, z: Tensor) -> Tensor:
        if name == "leaky_relu":
            return functional.leaky_relu(z, self.alpha)
        if name == "clamp":
            return z.clamp(self.low, self.high)
        if name == "wsilu":  # scaling by 4 is exact, so this rounds once
            return functional.silu(4 * z) / 4
        return z if name == "none" else getattr(aten, name)(z)

    def times_slope(self, dy: Tensor, z: Tensor) -> Any:
        if self.activation == "relu":
            return aten.threshold_backward(dy, z, 0)
        if self.activation == "leaky_relu":
            return aten.leaky_relu_backward(dy, z, self.alpha, False)
        if self.activation == "clamp":
            return aten.hardtanh_backward(dy, z, self.low, self.high)
        if self.activation == "sigmoid":
            return aten.sigmoid_backward(dy, z.sigmoid())
        if self.activation == "gelu":
            return aten.gelu_backward(dy, z)
        return aten.silu_backward(dy, 4 * z if self.activation == "wsilu" else z)

    def like_x(self, values: Tensor, x: Tensor) -> Tensor:
        values = values.reshape(x.shape).to(x.dtype)
        if self.channels_last:
            return values.movedim(1, -1).contiguous().movedim(-1, 1)
        return values.contiguous()

    def input_of(self, t: Tensors) -> Tensor:
        x: Tensor = t.x.float() if self.widens_x else t.x
        return x if t.pre_bias is None else x + _spanning(t.pre_bias, x)

    def affine_of(
        self, t: Tensors, mean: Tensor, rstd: Tensor, dtype: torch.dtype, weights: list[Any]
    ) -> Tensor:
        """scale * x^ + bias from known statistics, in one pass."""
        mean, gain = (v.repeat_interleave(self.group_channels, 1) for v in (mean, rstd))
        gain = gain if weights[0] is None else gain * weights[0]
        offset = (-mean if t.pre_bias is None else t.pre_bias - mean) * gain
        offset = offset if weights[1] is None else offset + weights[1]
        terms = _spanning(offset, t.x), t.x, _spanning(gain, t.x)
        if dtype == torch.float32:
            return torch.addcmul(*terms)
        return torch.addcmul(*terms, out=torch.empty_like(t.x))

    def one_row(self, x: Tensor, weights: list[Any]) -> tuple[Tensor, list[Any]]:
        """Weights are one row, so for each sample's own, the samples are taken as channels."""
        if self.group_channels > 1 and not self.sample_weights:
            return x if x.is_cpu and x.dim() > 3 else x.contiguous(), weights
        repeats = 1 if self.sample_weights else len(x)
        flat = [None if w is None else w.flatten().repeat(repeats) for w in weights]
        return x.contiguous().view(1, -1, *x.shape[2:]), flat

    def sizes_of(self, x: Tensor) -> tuple[int, ...]:
        return len(x), x.shape[1], x[0, 0].numel(), x.shape[1] // self.group_channels

    def normalize(self, t: Tensors, weights: list[Any]) -> Any:
        """y, and the mean and rstd where they are wanted."""
        if t.given_mean is not None:
            rstd = (t.given_variance + self.epsilon).rsqrt()
            dtype = torch.float32 if self.widens_y else t.x.dtype
            y = self.affine_of(t, t.given_mean, rstd, dtype, weights)
            return y, t.given_mean.clone() if self.saves else None, rstd
        x, (scale, bias) = self.one_row(self.input_of(t), weights)
        if self.group_channels > 1:
            return aten.native_group_norm(x, scale, bias, *self.sizes_of(x), self.epsilon)
        if self.saves:
            return aten.native_batch_norm(x, scale, bias, None, None, True, 0, self.epsilon)
        # What instance_norm calls, which on a GPU is cuDNN's.
        return torch.batch_norm(x, scale, bias, None, None, True, 0, self.epsilon, True), None, None

    def forward(self, t: Tensors, scale: Tensor | None, bias: Tensor | None) -> Outputs:
        y, mean, rstd = self.normalize(t, [scale, bias])
        y = y.reshape(t.x.shape)
        y = y.float() if self.widens_y else y
        y = self.activate(self.activation, y if t.residual is None else y + t.residual)
        operands = list(t.operands)
        for name, operand, number in self.steps:
            if operand is None:
                y = self.activate(name, y)
            elif operand == "number":
                y = _OPERATORS[name](y, torch.scalar_tensor(number, device=y.device))
            else:
                y = _OPERATORS[name](y, _spanning(operands.pop(0), y))
        outputs: Outputs = {"y": self.like_x(y, t.x)}
        if self.saves:
            outputs["mean"], outputs["rstd"] = (v.float().reshape(len(y), -1) for v in (mean, rstd))
        return outputs

    def backward(self, t: Tensors, scale: Tensor | None, bias: Tensor | None) -> Outputs:
        u = self.input_of(t)
        h = t.dy.to(u.dtype)
        if self.activation != "none":
            z = self.affine_of(t, t.mean, t.rstd, u.dtype, [scale, bias])
            h = self.times_slope(h, z if t.residual is None else z + t.residual)
        # These operators give dbias only beside a scale.
        gain = torch.ones_like(bias) if scale is None and bias is not None else scale
        x, (gain,) = self.one_row(u, [gain])
        dy = self.one_row(h, [])[0]
        wanted = [True, gain is not None, gain is not None]
        if self.group_channels > 1:
            mean, rstd = (v.reshape(len(x), -1).to(x.dtype) for v in (t.mean, t.rstd))
            sizes = self.sizes_of(x)
            dx, *sums = aten.native_group_norm_backward(dy, x, mean, rstd, gain, *sizes, wanted)
        else:
            saved = t.mean.flatten(), t.rstd.flatten()
            dx, *sums = aten.native_batch_norm_backward(
                dy, x, gain, None, None, *saved, True, self.epsilon, wanted
            )
        outputs: Outputs = {"dx": self.like_x(dx, t.x)}
        for name, weight, total in zip(("dscale", "dbias"), (scale, bias), sums, strict=True):
            if weight is not None:
                outputs[name] = total.float().reshape(-1, *weight.shape).sum(0)
        if t.residual is not None:
            outputs["dresidual"] = self.like_x(h.clone() if self.activation == "none" else h, t.x)
        if t.pre_bias is not None:
            outputs["dpre_bias"] = dx.reshape(t.x.shape).flatten(2).sum(2)
        return outputs

"""A case as the tool expands it, and its operation in PyTorch's terms."""

import math
import re
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

DTYPES = {
    "fp32": torch.float32,
    "fp16": torch.float16,
    "bf16": torch.bfloat16,
    "int8": torch.int8,
    "uint8": torch.uint8,
}
OPERATORS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "add": torch.add,
    "sub": torch.sub,
    "mul": torch.mul,
    "div": torch.div,
    "min": torch.minimum,
    "max": torch.maximum,
}


class Inputs(NamedTuple):
    x: Tensor
    scale: Tensor | None = None
    bias: Tensor | None = None
    residual: Tensor | None = None
    pre_bias: Tensor | None = None
    mean: Tensor | None = None
    variance: Tensor | None = None
    operand0: Tensor | None = None
    operand1: Tensor | None = None
    operand2: Tensor | None = None
    operand3: Tensor | None = None


class Step(NamedTuple):
    """A post-op. Its operand is a number, or the name of a field of Inputs."""

    name: str
    operand: float | str = 0.0
    source: str = ""  # "channel", "tensor" or a path


def single(value: float) -> float:
    return float(struct.unpack("f", struct.pack("f", value))[0])


def steps_of(text: str) -> list[Step]:
    steps: list[Step] = []
    pattern = r"(\w+)(?::(?:([-\d.e]+)|(channel|tensor|.*?\.npy))(?= |$))?"
    for name, number, source in re.findall(pattern, text):
        arrays = sum(bool(step.source) for step in steps)
        steps.append(
            Step(name, f"operand{arrays}" if source else single(float(number or 0)), source)
        )
    return steps


def spanning(values: Tensor, x: Tensor) -> Tensor:
    """C or N x C values, or a tensor like x, in a shape that broadcasts over x."""
    if values.dim() > 2:
        return values
    return values.reshape(-1, x.shape[1], *[1] * (x.dim() - 2))


class Case:
    def __init__(self, keys: dict[str, Any]) -> None:
        self.keys = keys
        self.dtype = DTYPES[keys["dtype"]]
        self.output_dtype = DTYPES[keys["output_dtype"]]
        self.epsilon = float(keys["epsilon"])
        self.has_residual = bool(keys["residual"])
        self.has_activation = keys["activation"] != "none"
        deep = keys["D"] > 1
        self.shape: list[int] = [keys[axis] for axis in ("NCDHW" if deep else "NCHW")]
        self.groups: int = keys.get("groups", keys["C"])
        self.group_channels: int = keys["C"] // self.groups
        self.given = keys.get("stats") == "given"
        self.steps = steps_of(keys.get("post_ops", ""))
        last = torch.channels_last_3d if deep else torch.channels_last
        self.layout = torch.contiguous_format if keys["format"] == "nchw" else last

    def single(self, key: str, default: float) -> float:
        """A key that the tool holds as a float32."""
        return single(float(self.keys.get(key, default)))

    def tolerance(self, provider: str) -> float:
        units = self.keys["tolerance"]
        if isinstance(units, dict):
            units = units.get(provider.partition(":")[0], units.get("default", 128))
        return float(units)

    def refusal(self) -> str | None:
        """Why PyTorch cannot run it."""
        keys, channels = self.keys, self.shape[1]
        dense = {"hwc8": channels % 8 == 0, "chw32": channels == 32}
        lacks = {
            "has no instance norm for plain 8-bit tensors": not (
                self.dtype.is_floating_point and self.output_dtype.is_floating_point
            ),
            "has no padded or blocked format": not dense.get(keys["format"], True),
            "allocates its own output": keys["in_place"] or keys["offset"],
            "does not return the statistics": keys["save_stats"],
            "refuses instances of one value": not self.given
            and self.group_channels * math.prod(self.shape[2:]) == 1,
        }
        return next((f"PyTorch {why}" for why, holds in lacks.items() if holds), None)

    def activation(self, name: str) -> Callable[[Tensor], Tensor]:
        alpha = self.single("alpha", 0)
        low, high = self.single("min", -math.inf), self.single("max", math.inf)
        functions: dict[str, Callable[[Tensor], Tensor]] = {
            "none": lambda y: y,
            "relu": torch.relu,
            "leaky_relu": lambda y: functional.leaky_relu(y, alpha),
            "clamp": lambda y: y.clamp(low, high),
            "sigmoid": torch.sigmoid,
            "silu": functional.silu,
            # Scaling by 4 is exact, so this rounds once.
            "wsilu": lambda y: functional.silu(4 * y) / 4,
            "gelu": functional.gelu,
        }
        return functions[name]

    def normalized(self, t: Inputs) -> Tensor:
        """scale * x^ + bias. It is in fp32 wherever rounding the input to it would be wrong."""
        x = t.x
        if t.mean is not None and t.variance is not None:
            mean, rstd = (
                values.repeat_interleave(self.group_channels, 1)
                for values in (t.mean, (t.variance + self.epsilon).rsqrt())
            )
            gain = rstd if t.scale is None else rstd * t.scale
            offset = (-mean if t.pre_bias is None else t.pre_bias - mean) * gain
            offset = offset if t.bias is None else offset + t.bias
            return torch.addcmul(spanning(offset, x), x, spanning(gain, x))
        if t.pre_bias is not None:
            x = x + spanning(t.pre_bias, x)
        if self.keys["affine"] == "sample":
            x = x.reshape(1, -1, *x.shape[2:])
        scale, bias = (None if weights is None else weights.flatten() for weights in t[1:3])
        if self.group_channels == 1:
            y = functional.instance_norm(x, weight=scale, bias=bias, eps=self.epsilon)
        else:
            y = functional.group_norm(
                x, x.shape[1] // self.group_channels, scale, bias, self.epsilon
            )
        return y.reshape(t.x.shape)

    def operation(self) -> Callable[..., Tensor]:
        """Takes the fields of Inputs. Like any provider, it returns y in the layout of x."""
        activations = {
            step.name: self.activation(step.name)
            for step in self.steps
            if step.name not in OPERATORS
        }
        activate = self.activation(self.keys["activation"])

        def layer(*tensors: Any) -> Tensor:
            t = Inputs(*tensors)
            y = self.normalized(t)
            y = activate(y if t.residual is None else y + t.residual)
            for name, operand, _ in self.steps:
                if name in activations:
                    y = activations[name](y.float())
                elif isinstance(operand, str):
                    y = OPERATORS[name](y.float(), spanning(getattr(t, operand), y))
                else:
                    y = OPERATORS[name](y.float(), torch.scalar_tensor(operand, device=y.device))
            return y.to(self.dtype).contiguous(memory_format=self.layout)

        return layer

"""A case as the tool expands it, its inputs, and its operation in PyTorch's terms."""

import math
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy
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


class Inputs(NamedTuple):
    x: Tensor
    scale: Tensor | None
    bias: Tensor | None
    residual: Tensor | None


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
        last = torch.channels_last_3d if deep else torch.channels_last
        self.layout = torch.contiguous_format if keys["format"] == "nchw" else last

    def single(self, key: str, default: float) -> float:
        """A key that the tool holds as a float32."""
        stored = struct.pack("f", float(self.keys.get(key, default)))
        return float(struct.unpack("f", stored)[0])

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
            "refuses instances of one value": math.prod(self.shape[2:]) == 1,
        }
        return next((f"PyTorch {why}" for why, holds in lacks.items() if holds), None)

    def activation(self) -> Callable[[Tensor], Tensor]:
        alpha = self.single("alpha", 0)
        low, high = self.single("min", -math.inf), self.single("max", math.inf)
        curves: dict[str, Callable[[Tensor], Tensor]] = {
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
        return curves[self.keys["activation"]]

    def operation(self) -> Callable[..., Tensor]:
        """Takes the fields of Inputs. Like any provider, it returns y in the layout of x."""
        epsilon, activate, layout = self.epsilon, self.activation(), self.layout

        def layer(
            x: Tensor, scale: Tensor | None, bias: Tensor | None, residual: Tensor | None
        ) -> Tensor:
            y = functional.instance_norm(x, weight=scale, bias=bias, eps=epsilon)
            if residual is not None:
                y = y + residual
            return activate(y).contiguous(memory_format=layout)

        return layer

    def empty_inputs(self, device: str) -> Inputs:
        def tensor() -> Tensor:
            return torch.empty(
                self.shape, dtype=self.dtype, device=device, memory_format=self.layout
            )

        def channels() -> Tensor | None:
            return torch.empty(self.shape[1], device=device) if self.keys["affine"] else None

        return Inputs(tensor(), channels(), channels(), tensor() if self.has_residual else None)

    def inputs(self, device: str) -> Inputs:
        """The case's files, or else values from the tool's distributions."""
        torch.manual_seed(int(self.keys.get("seed", 0)))
        makers: dict[str, Callable[[Tensor], Tensor]] = {
            "x": lambda _: generate(self.shape, self.keys["data"], device),
            "scale": lambda t: (
                t.uniform_(0.5, 1.5)
                * torch.where(torch.arange(len(t), device=device) % 4 == 2, -1, 1)
            ),
            "bias": lambda t: t.uniform_(-1, 1),
            "residual": lambda t: t.normal_(),
        }
        inputs = self.empty_inputs(device)
        for name, tensor in inputs._asdict().items():
            path = self.keys.get(name)
            if tensor is not None:
                values = load(path) if isinstance(path, str) else makers[name](tensor)
                tensor.copy_(values.reshape(tensor.shape))
        return inputs


def load(path: str) -> Tensor:
    """A .npy file's values, as float64."""
    return torch.from_numpy(numpy.load(path).astype(numpy.float64))


def generate(shape: list[int], data: dict[str, Any], device: str) -> Tensor:
    z = torch.randn(shape, device=device)
    kind = data["kind"]
    if kind == "varied":
        spread, shift = torch.rand([2, *shape[:2]] + [1] * len(shape[2:]), device=device)
        z.add_(3 * shift - 1).mul_(0.5 + 1.5 * spread)
    elif kind == "uniform":
        z.uniform_(-math.sqrt(3), math.sqrt(3))
    elif kind == "constant":
        z.zero_()
    elif kind == "checkerboard":
        z.fill_(1)
        for axis in range(2, len(shape)):
            z.movedim(axis, 0)[1::2].neg_()
    elif kind == "outlier":
        z.flatten(2)[:, :, 0] = 1000
    elif kind == "sparse":
        return torch.where(z > 1, data["mean"] + data["std"] * (z - 1), 0)
    return z.mul_(data["std"]).add_(data["mean"])

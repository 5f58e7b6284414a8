"""A dump's case.json, in PyTorch's terms."""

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

    def single(self, key: str, default: float) -> float:
        """A key that the tool holds as a float32."""
        return single(float(self.keys.get(key, default)))

    def tolerance(self, provider: str) -> float:
        units = self.keys["tolerance"]
        if isinstance(units, dict):
            units = units.get(provider.partition(":")[0], units.get("default", 128))
        return float(units)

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

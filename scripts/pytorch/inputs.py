"""A case's inputs: its files, or else values from the tool's distributions."""

import math
from typing import Any

import numpy
import torch
from torch import Tensor

from .case import Case, Inputs


def shapes(case: Case) -> dict[str, list[int]]:
    """Of the inputs that the case has."""
    keys, (samples, channels) = case.keys, case.shape[:2]
    found = {"x": case.shape}
    for name in ("scale", "bias"):
        if keys["affine"] in (True, name, "sample"):
            found[name] = [samples, channels] if keys["affine"] == "sample" else [channels]
    if case.has_residual:
        found["residual"] = case.shape
    if keys.get("pre_bias"):
        found["pre_bias"] = [samples, channels]
    if case.given:
        found["mean"] = found["variance"] = [samples, case.groups]
    return found


def operand_shape(case: Case, source: str) -> list[int]:
    if source in ("channel", "tensor"):
        return case.shape if source == "tensor" else case.shape[1:2]
    return (
        case.shape[1:2] if numpy.load(source, mmap_mode="r").size == case.shape[1] else case.shape
    )


def empty_inputs(case: Case, device: str) -> Inputs:
    # On a GPU, group_norm takes weights only in the dtype of its input.
    rounds_weights = case.group_channels > 1 and not case.given and not case.keys.get("pre_bias")

    def empty(name: str, shape: list[int]) -> Tensor:
        if len(shape) > 2:
            return torch.empty(shape, dtype=case.dtype, device=device, memory_format=case.layout)
        rounded = rounds_weights and name in ("scale", "bias")
        return torch.empty(shape, dtype=case.dtype if rounded else torch.float32, device=device)

    operands = {
        str(step.operand): operand_shape(case, step.source) for step in case.steps if step.source
    }
    return Inputs(**{name: empty(name, shape) for name, shape in (shapes(case) | operands).items()})


def drawn(case: Case, name: str, like: Tensor) -> Tensor:
    data = case.keys.get("data", {"mean": 0, "std": 1})
    if name == "x":
        return generate(case.shape, data, str(like.device))
    operator = next((step.name for step in case.steps if step.operand == name), "")
    term = torch.rand(like.shape, device=like.device) * 2 - 1
    if like.dim() > 2:
        z = torch.randn(like.shape, device=like.device)
        return z + z.sign() / 2 if operator == "div" else z
    if name == "scale" or operator in ("mul", "div"):
        fourth = torch.arange(like.shape[-1], device=like.device) % 4 == 2
        return (1 + term / 2) * torch.where(fourth, -1, 1)
    centre, deviation = case.keys.get("pre_bias_mean", 0), data["std"] or 1
    others: dict[str, Tensor] = {
        "pre_bias": centre + data["std"] * term,
        "mean": centre + data["mean"] + deviation * term,
        "variance": (deviation * (1 + term / 2)) ** 2,
    }
    return others.get(name, term)


def inputs_of(case: Case, device: str) -> Inputs:
    torch.manual_seed(int(case.keys.get("seed", 0)))
    paths = case.keys | {
        str(step.operand): step.source for step in case.steps if "." in step.source
    }
    inputs = empty_inputs(case, device)
    for name, tensor in inputs._asdict().items():
        path = paths.get(name)
        if tensor is not None:
            values = load(path) if isinstance(path, str) else drawn(case, name, tensor)
            tensor.copy_(values.reshape(-1, *tensor.shape[1:]))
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
    elif kind == "apart":
        z.add_(torch.rand(shape[:2] + [1] * len(shape[2:]), device=device) * 200 - 100)
    elif kind == "sparse":
        return torch.where(z > 1, data["mean"] + data["std"] * (z - 1), 0)
    return z.mul_(data["std"]).add_(data["mean"])

"""Finds the norms among a model's operations, however the exporter wrote them."""

from dataclasses import dataclass, replace
from typing import Any

from . import ModelError
from .reductions import spelt_out
from .tensors import Op, Tensor, sole_reader, spelled
from .weights import Affine, scales_last_axis, weights_after

OPERATORS = ("InstanceNormalization", "GroupNormalization")


@dataclass(eq=False)
class Layer:
    op: Op  # the one that names it
    x: Tensor | None
    entries: set[Op]  # those of its operations that may read x
    y: Tensor  # before any Mul and Add of weights
    epsilon: Any
    affine: bool  # it has a scale and a bias before those
    groups: int | None = None  # None for an instance norm

    def weights(self) -> Affine:
        return weights_after(self.y, self.op.region, self.affine)


def _operator(op: Op) -> Layer:
    layer = Layer(op, op.input(0), {op}, op.outputs[0], op.attributes.get("epsilon", 1e-5), True)
    if op.kind == "GroupNormalization":
        groups, shape = op.attributes.get("num_groups"), layer.y.shape
        if not isinstance(groups, int) or groups < 1:
            raise ModelError(f'"{op.name}" has a num_groups of {groups!r}; expected 1 or more')
        if shape is not None and (len(shape) < 2 or (shape[1] or 0) % groups):
            raise ModelError(
                f'"{op.name}" has {groups} groups, which do not divide the channels of '
                f"{spelled(shape)}"
            )
        layer.groups = groups
    return layer


def _filled(tensor: Tensor | None, number: float) -> bool:
    return tensor is not None and tensor.value is not None and bool((tensor.value == number).all())


def _regrouped(layer: Layer) -> Layer:
    """An instance norm of N x groups x the rest, between two Reshapes, is a group norm."""
    into, back = layer.x.writer if layer.x else None, sole_reader(layer.y, layer.op.region)
    if layer.groups or not into or not back or {into.kind, back.kind} != {"Reshape"}:
        return layer
    inner, outer = layer.y.extents or (), back.outputs[0].extents or ()
    if len(inner) < 3 or len(outer) < 2 or 0 in inner:
        return layer
    if inner[0] != outer[0] or outer[1] % inner[1]:
        return layer
    idle = _filled(layer.op.input(1), 1) and _filled(layer.op.input(2), 0)
    whole = replace(layer, y=back.outputs[0], groups=inner[1], affine=layer.affine and not idle)
    if layer.x and layer.entries.issuperset(layer.x.readers):
        whole.x, whole.entries = into.input(0), {into}
    return whole if inner[1] != outer[1] or whole.weights().steps else layer


def _is_layer_norm(y: Tensor) -> bool:
    """It has weights along the last axis, or any number of rows of one width."""
    shape = y.shape or ()
    return scales_last_axis(y) or (len(shape) == 3 and shape[1] is None and shape[2] is not None)


def may_be_layer_norm(layer: Layer) -> bool:
    """A layer norm over tokens has the same reductions as an instance norm over one axis."""
    if layer.op.kind in OPERATORS or layer.groups or len(layer.y.shape or ()) != 3:
        return False
    source = layer.x.writer if layer.x else None
    return not layer.weights().steps and not (source and source.kind.startswith("Conv"))


def find_layers(ops: list[Op]) -> list[Layer]:
    layers = []
    for op in ops:
        if op.kind in OPERATORS and op.outputs:
            layers.append(_operator(op))
        elif (norm := spelt_out(op)) and not _is_layer_norm(op.outputs[0]):
            layers.append(Layer(op, norm.x, norm.parts, op.outputs[0], norm.epsilon, False))
    return [_regrouped(layer) for layer in layers]

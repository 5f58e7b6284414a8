"""A model as a flat list of operations, with what is known of each tensor."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from onnx import TypeProto, helper

Shape = tuple[int | None, ...]

# Values are kept up to this many elements: enough for arithmetic on shapes, too few for weights.
SMALL = 256


@dataclass(eq=False)
class Tensor:
    type: TypeProto = field(default_factory=TypeProto)
    value: Any = None  # a NumPy array, for a small constant
    doubts: tuple[str, ...] = ()  # why the shape or the value may be unknown, and what to do
    readers: list["Op"] = field(default_factory=list)
    writer: "Op | None" = None
    fixed: bool = False  # its values do not depend on those of the model's inputs
    escapes: bool = False  # it is an output of its graph, so it must be written as it is

    @property
    def element(self) -> int:
        return int(self.type.tensor_type.elem_type)

    @property
    def shape(self) -> Shape | None:
        if not self.type.tensor_type.HasField("shape"):
            return None
        dims = self.type.tensor_type.shape.dim
        return tuple(
            d.dim_value if d.HasField("dim_value") and d.dim_value >= 0 else None for d in dims
        )

    @property
    def extents(self) -> tuple[int, ...] | None:
        """The shape, if all of it is known."""
        shape = self.shape
        if shape is None or None in shape:
            return None
        return tuple(extent for extent in shape if extent is not None)

    @property
    def large(self) -> bool:
        return math.prod(self.extents or ()) > SMALL

    @property
    def scalar(self) -> float | None:
        if self.value is None or self.value.size != 1 or self.value.dtype.kind in "OSUc":
            return None
        return float(self.value.ravel()[0])


@dataclass(eq=False)
class Region:
    """Operations that always run together: the main graph, a branch, or the body of a loop."""

    parent: "Region | None" = None
    trips: int = 1
    caveat: str = ""  # why trips is a guess

    def chain(self) -> list["Region"]:
        return [self, *(self.parent.chain() if self.parent else [])]


@dataclass(eq=False)
class Op:
    kind: str  # with its domain in front, unless that is ONNX's own
    name: str
    attributes: dict[str, Any]
    inputs: list[Tensor | None]
    outputs: list[Tensor]
    region: Region

    def input(self, index: int) -> Tensor | None:
        return self.inputs[index] if index < len(self.inputs) else None


def tensor_of(element: int, shape: Sequence[int | None] | None) -> Tensor:
    return Tensor(helper.make_tensor_type_proto(element, shape))


def constant(value: Any) -> Tensor:
    tensor = tensor_of(helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
    tensor.value, tensor.fixed = value, True
    return tensor


def sole_reader(y: Tensor, region: Region) -> Op | None:
    if y.escapes or len(y.readers) != 1:
        return None
    op = y.readers[0]
    return op if op.region is region and op.outputs else None


def doubts_of(tensors: Iterable[Tensor | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(doubt for tensor in tensors if tensor for doubt in tensor.doubts))


def spelled(shape: Shape | None) -> str:
    return "SHAPE" if shape is None else "x".join("?" if e is None else str(e) for e in shape)

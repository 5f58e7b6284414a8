"""The outputs of one operation: their types from ONNX's rules, and the values of small ones.

ONNX's inference over a whole graph loses track of sizes that pass through Div, Floor, Cast and
the like, as those of Resize do. Computing them on the way keeps every shape whole.
"""

import math
from collections.abc import Sequence

import numpy as np
import onnx
from onnx import AttributeProto, GraphProto, helper, numpy_helper

from . import shown
from .tensors import Op, Tensor, constant, tensor_of

RANDOM = ("Random", "Bernoulli", "Multinomial")
# ONNX has no rule for these, or none in some operator sets.
SHAPE_KEEPING = {"InstanceNormalization", "GroupNormalization", "com.microsoft.Gelu"}


class MisfitError(Exception):
    """The operation does not accept inputs of these shapes."""


def _alone(op: Op, attributes: Sequence[AttributeProto], count: int) -> GraphProto:
    domain, _, kind = op.kind.rpartition(".")
    inputs = [f"in{i}" if tensor else "" for i, tensor in enumerate(op.inputs)]
    node = helper.make_node(kind, inputs, [f"out{i}" for i in range(count)], domain=domain)
    node.attribute.extend(attributes)
    graph = helper.make_graph([node], "alone", [], [])
    graph.output.extend(helper.make_empty_tensor_value_info(name) for name in node.output)
    for name, tensor in zip(inputs, op.inputs, strict=True):
        if tensor:
            graph.input.append(helper.make_value_info(name, tensor.type))
            if tensor.value is not None:
                graph.initializer.append(numpy_helper.from_array(tensor.value, name))
    return graph


def _types(graph: GraphProto, opsets: dict[str, int]) -> list[Tensor]:
    imports = [helper.make_opsetid(*item) for item in opsets.items()]
    model = helper.make_model(graph, opset_imports=imports)
    try:
        graph = onnx.shape_inference.infer_shapes(model, strict_mode=True).graph
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError) as error:
        raise MisfitError(shown(str(error).strip().rpartition("Error] ")[2])) from None
    tensors = [Tensor(info.type) for info in graph.output]
    # Without the names made up for unknown extents, which are the same for every operation.
    return [tensor_of(t.element, t.shape) if t.shape else t for t in tensors]


def _values(graph: GraphProto, opsets: dict[str, int]) -> list[Tensor] | None:
    from onnx.reference import ReferenceEvaluator  # slow to load, and most models need none

    try:
        with np.errstate(all="ignore"):
            values = ReferenceEvaluator(graph, opsets=opsets).run(None, {})
        if any(isinstance(value, list) for value in values):
            return None
        return [constant(np.asarray(value)) for value in values]
    except Exception:  # noqa: BLE001 (the evaluator lacks some operations, and raises anything)
        return None


def _measured(op: Op, x: Tensor) -> Tensor | None:
    if x.shape is None:
        return None
    extents = x.shape[op.attributes.get("start") : op.attributes.get("end")]
    if None in extents:
        return None
    value = np.array(extents, np.int64)
    return constant(value if op.kind == "Shape" else np.array(math.prod(value), np.int64))


def infer(
    op: Op, attributes: Sequence[AttributeProto], count: int, opsets: dict[str, int]
) -> list[Tensor]:
    first = op.input(0)
    if first and count == 1:
        if op.kind in SHAPE_KEEPING:
            return [Tensor(first.type)]
        if op.kind in ("Shape", "Size") and (measured := _measured(op, first)):
            return [measured]
        if op.kind == "CastLike" and (like := op.input(1)) and like.element:
            cast = Op("Cast", op.name, {}, [first], [], op.region)
            return infer(cast, [helper.make_attribute("to", like.element)], 1, opsets)
    given = [tensor for tensor in op.inputs if tensor]
    if any(t.type.WhichOneof("value") in (None, "tensor_type") and not t.element for t in given):
        return [Tensor() for _ in range(count)]
    graph = _alone(op, attributes, count)
    outputs = _types(graph, opsets)
    foldable = all(tensor.value is not None for tensor in given) and not op.kind.startswith(RANDOM)
    if foldable and not any(tensor.large for tensor in outputs):
        return _values(graph, opsets) or outputs
    return outputs

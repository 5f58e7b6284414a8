"""Walks a model in the order in which it runs, through its functions, branches and loops."""

import re
from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from onnx import AttributeProto, FunctionProto, GraphProto, ModelProto, NodeProto, helper

from . import ModelError, shown
from .inference import RANDOM, MisfitError, infer
from .reading import read_tensor
from .sizes import Sizes, shape_flag
from .tensors import Op, Region, Tensor, constant, doubts_of, tensor_of

# These read a tensor's description, not its elements: the input from which that holds.
DESCRIBED_FROM = {"Shape": 0, "Size": 0, "CastLike": 1}
CONTROL_FLOW = {"If", "Loop", "Scan", "SequenceMap"}


@dataclass
class Scope:
    opsets: dict[str, int]
    region: Region
    prefix: str = ""  # the calls that lead here
    arguments: dict[str, AttributeProto] = field(default_factory=dict)
    tensors: ChainMap[str, Tensor] = field(default_factory=ChainMap)
    recorded: dict[str, Tensor] = field(default_factory=dict)


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else shown(name)


def _opsets(owner: ModelProto | FunctionProto) -> dict[str, int]:
    return {_domain(entry.domain): entry.version for entry in owner.opset_import}


def _label(node: NodeProto) -> str:
    """The name of the PyTorch module, where the exporter records it, or else of the node."""
    for entry in node.metadata_props:
        if entry.key == "pkg.torch.onnx.name_scopes":
            modules = re.findall(r"'([^']*)'", shown(entry.value))[:-1]
            if modules and modules[-1]:
                return str(modules[-1])
    return shown(node.name or next(iter(node.output), ""))


def _attributes(node: NodeProto, scope: Scope) -> list[AttributeProto]:
    """The node's attributes, with a function's arguments in place of references to them."""
    found = [attribute for attribute in node.attribute if not attribute.ref_attr_name]
    for attribute in node.attribute:
        if attribute.ref_attr_name in scope.arguments:
            found.append(AttributeProto())
            found[-1].CopyFrom(scope.arguments[attribute.ref_attr_name])
            found[-1].name = attribute.name
    return found


def _varying(tensor: Tensor | None) -> Tensor:
    """A tensor of the same type, with other values."""
    return Tensor(tensor.type, doubts=tensor.doubts) if tensor else Tensor()


def _agreed(a: Tensor, b: Tensor) -> Tensor:
    """What is known of a tensor that may be either."""
    shape = None
    if a.shape is not None and b.shape is not None and len(a.shape) == len(b.shape):
        shape = [x if x == y else None for x, y in zip(a.shape, b.shape, strict=True)]
    either = Tensor(a.type) if a.type == b.type else tensor_of(a.element, shape)
    either.doubts = doubts_of([a, b])
    return either


def _link(op: Op) -> None:
    """Tells the operation's tensors of it."""
    sources = [
        source for source in dict.fromkeys(op.inputs[: DESCRIBED_FROM.get(op.kind)]) if source
    ]
    if all(region.trips for region in op.region.chain()):
        for source in sources:
            source.readers.append(op)
    if op.kind not in CONTROL_FLOW:
        fixed = all(source.fixed for source in sources) and not op.kind.startswith(RANDOM)
        for tensor in op.outputs:
            tensor.writer, tensor.fixed = op, fixed


class Tracer:
    def __init__(self, model: ModelProto, folder: Path, sizes: Sizes) -> None:
        self.folder, self.sizes = folder, sizes
        self.functions = {(f.domain, f.name, f.overload): f for f in model.functions}
        self.ops: list[Op] = []
        self.open = set(doubts_of(sizes.input(info) for info in model.graph.input))
        self.unsettled: list[str] = []  # tensors of the main graph whose shapes a run would tell
        scope = Scope(_opsets(model), Region())
        for tensor in self._graph(model.graph, scope, scope.region, []):
            tensor.escapes = True
        for op in self.ops:
            _link(op)

    def _graph(
        self, graph: GraphProto, outer: Scope, region: Region, inputs: Sequence[Tensor]
    ) -> list[Tensor]:
        recorded = {i.name: self.sizes.declared(i) for i in (*graph.value_info, *graph.output)}
        scope = replace(outer, region=region, tensors=outer.tensors.new_child(), recorded=recorded)
        for index, info in enumerate(graph.input):
            given = inputs[index] if index < len(inputs) else None
            scope.tensors[info.name] = given or self.sizes.input(info)
        for stored in graph.initializer:
            scope.tensors[stored.name] = read_tensor(stored, self.folder)
        for sparse in graph.sparse_initializer:
            scope.tensors[sparse.values.name] = tensor_of(sparse.values.data_type, sparse.dims)
        outputs = self._nodes(graph.node, scope, [info.name for info in graph.output])
        for tensor in outputs:
            tensor.escapes |= region is not outer.region and region.trips > 0
        return outputs

    def _nodes(
        self, nodes: Sequence[NodeProto], scope: Scope, results: Sequence[str]
    ) -> list[Tensor]:
        for node in nodes:
            self._node(node, scope)
        return [scope.tensors.get(name) or Tensor() for name in results]

    def _node(self, node: NodeProto, scope: Scope) -> None:
        kind = f"{_domain(node.domain)}.{shown(node.op_type)}".lstrip(".")
        label = scope.prefix + _label(node)
        for name in node.input:
            if name and name not in scope.tensors and not scope.prefix:
                raise ModelError(f'"{label}" reads "{shown(name)}", which nothing before it writes')
        attributes = _attributes(node, scope)
        values = {attribute.name: helper.get_attribute_value(attribute) for attribute in attributes}
        op = Op(kind, label, values, [scope.tensors.get(n) for n in node.input], [], scope.region)
        try:
            outputs = self._outputs(node, op, attributes, scope)
        except MisfitError as error:
            doubts = doubts_of(t for t in op.inputs if t and t.extents is None)
            misfit = f'{kind} "{label}" does not accept these sizes: {error}'
            op.outputs = [Tensor(doubts=doubts or (misfit,)) for _ in node.output]
        else:
            outputs += [Tensor() for _ in node.output[len(outputs) :]]
            pairs = zip(node.output, outputs, strict=False)
            op.outputs = [self._settled(name, tensor, op, scope) for name, tensor in pairs]
        scope.tensors.update({n: t for n, t in zip(node.output, op.outputs, strict=True) if n})

    def _outputs(
        self, node: NodeProto, op: Op, attributes: list[AttributeProto], scope: Scope
    ) -> list[Tensor]:
        if function := self.functions.get((node.domain, node.op_type, node.overload)):
            return self._call(function, op, attributes, scope)
        if op.kind == "Constant" and attributes and attributes[0].HasField("t"):
            return [read_tensor(attributes[0].t, self.folder)]
        x = op.input(0)
        if x and (
            op.kind == "Identity" or (op.kind, op.attributes.get("to")) == ("Cast", x.element)
        ):
            return [x]
        self.ops.append(op)
        graphs = {
            attribute.name: attribute.g for attribute in attributes if attribute.HasField("g")
        }
        if op.kind == "If" and x and graphs.keys() == {"then_branch", "else_branch"}:
            return self._if(op, x.scalar, scope)
        if op.kind == "Loop" and "body" in graphs:
            return self._loop(op, scope)
        for graph in graphs.values():
            caveat = f'inside {op.kind} "{op.name}", so counted once'
            self._graph(graph, scope, Region(scope.region, caveat=caveat), [])
        return infer(op, attributes, len(node.output), scope.opsets)

    def _settled(self, name: str, tensor: Tensor, op: Op, scope: Scope) -> Tensor:
        """Completes an output from the model's record and from --shape, or says what it lacks."""
        # The main graph's names lie directly over the empty scope that the walk began with.
        main = not scope.prefix and len(scope.tensors.maps) == 2
        first = op.input(0)
        element = first.element if first else 0
        recorded = scope.recorded.get(name)
        # A record may date from before an input was made dynamic.
        if recorded and tensor.extents is None and self.open.isdisjoint(doubts_of(op.inputs)):
            better = recorded.extents is not None or not tensor.type.WhichOneof("value")
            tensor = _varying(recorded) if better else tensor
        if not scope.prefix:
            tensor = self.sizes.imposed(name, tensor, element)
        if main and name and tensor.extents is None:
            if name in self.sizes.measured:
                tensor = tensor_of(tensor.element or element, self.sizes.measured[name])
            elif tensor.type.HasField("tensor_type") or not (
                tensor.type.WhichOneof("value") or "Sequence" in op.kind
            ):
                self.unsettled.append(name)
        if tensor.value is not None or tensor.large:
            return tensor
        tensor.doubts = tensor.doubts or doubts_of(op.inputs)
        if (
            tensor.extents is None
            and not tensor.doubts
            and not tensor.type.HasField("sequence_type")
        ):
            remedy = "" if scope.prefix else f": give {shape_flag(name, tensor.shape)}"
            remedy += ", or --run" if main else ""
            tensor.doubts = (f'the output of {op.kind} "{op.name}" cannot be inferred{remedy}',)
        return tensor

    def _call(
        self, function: FunctionProto, op: Op, attributes: list[AttributeProto], outer: Scope
    ) -> list[Tensor]:
        arguments = {a.name: a for a in (*function.attribute_proto, *attributes)}
        scope = Scope(outer.opsets | _opsets(function), outer.region, op.name + "/", arguments)
        scope.tensors.update({n: t for n, t in zip(function.input, op.inputs, strict=False) if t})
        return self._nodes(function.node, scope, function.output)

    def _if(self, op: Op, condition: float | None, scope: Scope) -> list[Tensor]:
        then, otherwise = op.attributes["then_branch"], op.attributes["else_branch"]
        if condition is not None:
            taken, other = (then, otherwise) if condition else (otherwise, then)
            self._graph(other, scope, Region(scope.region, trips=0), [])
            return self._graph(taken, scope, scope.region, [])
        caveat = f'in a branch of "{op.name}", which the data decide, so counted as if taken'
        a, b = (
            self._graph(graph, scope, Region(scope.region, caveat=caveat), [])
            for graph in (then, otherwise)
        )
        return [_agreed(*pair) for pair in zip(a, b, strict=False)]

    def _loop(self, op: Op, scope: Scope) -> list[Tensor]:
        region, start = Region(scope.region), len(self.ops)
        counters = [_varying(constant(np.array(0, np.int64))), constant(np.array(True))]
        carried = [_varying(tensor) for tensor in op.inputs[2:]]
        outputs = self._graph(op.attributes["body"], scope, region, counters + carried)
        after = [_agreed(*pair) for pair in zip(carried, outputs[1:], strict=False)]
        if any(a.shape != b.shape for a, b in zip(carried, after, strict=False)):
            # The first trip's shapes do not hold for the others.
            for tensor in after:
                if tensor.extents is None and not tensor.doubts:
                    tensor.doubts = (f'a shape changes from trip to trip of Loop "{op.name}"',)
            del self.ops[start:]
            outputs = self._graph(op.attributes["body"], scope, region, counters + after)
        limit, condition = op.input(0), op.input(1)
        trips = limit.scalar if limit else None
        if trips is not None and all(
            c.scalar for c in (condition, *outputs[:1]) if condition and c
        ):
            region.trips = max(int(trips), 0)
        else:
            region.caveat = f'in Loop "{op.name}", whose trips the data decide, so counted once'
        rows = None if region.caveat else region.trips
        stacks = [
            tensor_of(t.element, None if t.shape is None else (rows, *t.shape))
            for t in outputs[1 + len(carried) :]
        ]
        return [_varying(tensor) for tensor in after] + stacks

"""The sizes that the user gives for what the model leaves open."""

import shlex

from onnx import GraphProto, ValueInfoProto

from . import ModelError, shown
from .reading import all_nodes, subgraphs
from .tensors import Shape, Tensor, spelled, tensor_of


def dimension_names(info: ValueInfoProto) -> list[str]:
    return [shown(dim.dim_param) for dim in info.type.tensor_type.shape.dim]


def shape_flag(name: str, shape: Shape | None) -> str:
    return "--shape " + shlex.quote(f"{shown(name)}={spelled(shape)}")


class Sizes:
    def __init__(
        self, graph: GraphProto, dims: dict[str, int], shapes: dict[str, tuple[int, ...]]
    ) -> None:
        self.dims, self.shapes = dict(dims), dict(shapes)
        self.measured: dict[str, tuple[int, ...]] = {}  # by a run
        weights = {stored.name for stored in graph.initializer}
        inputs = [info for info in graph.input if info.name not in weights]
        if "" in self.shapes:
            if len(inputs) != 1:
                names = ", ".join(shown(info.name) for info in inputs)
                raise ModelError(f"give --shape as NAME=SHAPE; the model's inputs are: {names}")
            self.shapes[shown(inputs[0].name)] = self.shapes.pop("")
        self._check_names(graph, inputs)
        for info in inputs:
            self._bind(info)

    def _check_names(self, main: GraphProto, inputs: list[ValueInfoProto]) -> None:
        nodes = list(all_nodes(main.node))
        graphs = [main, *(graph for node in nodes for graph in subgraphs(node).values())]
        infos = [info for g in graphs for info in (*g.input, *g.value_info, *g.output)]
        dims = {name for info in infos for name in dimension_names(info)}
        for name in self.dims.keys() - dims:
            known = sorted({name for info in inputs for name in dimension_names(info)} - {""})
            listed = ", ".join(known) or "none"
            raise ModelError(f'--dim: no dimension is named "{name}"; the inputs have: {listed}')
        tensors = {shown(name) for node in nodes for name in node.output}
        for name in self.shapes.keys() - tensors - {shown(info.name) for info in infos}:
            listed = ", ".join(shown(info.name) for info in inputs)
            raise ModelError(f'--shape: no tensor is named "{name}"; the inputs are: {listed}')

    def _bind(self, info: ValueInfoProto) -> None:
        """An input's shape also settles its named dimensions, wherever else they occur."""
        given = self.shapes.get(shown(info.name), ())
        self.imposed(info.name, Tensor(info.type))
        for name, extent in zip(dimension_names(info), given, strict=False):
            if name.strip("?") and self.dims.setdefault(name, extent) != extent:
                raise ModelError(f'dimension "{name}" is given as {self.dims[name]} and {extent}')

    def imposed(self, name: str, tensor: Tensor, element: int = 0) -> Tensor:
        """The tensor, with the shape that --shape gives it, and this element type if it has none."""
        given, known = self.shapes.get(shown(name)), tensor.shape
        if given is None:
            return tensor
        if known is not None and (
            len(known) != len(given)
            or any(k not in (None, g) for k, g in zip(known, given, strict=True))
        ):
            raise ModelError(
                f'--shape: the model fixes "{shown(name)}" at {spelled(known)}, so it cannot be '
                f"{spelled(given)}. For another batch size, run innorm-bench with --set N=SIZE"
            )
        return tensor if known == given else tensor_of(tensor.element or element, given)

    def declared(self, info: ValueInfoProto) -> Tensor:
        """A tensor as the model records it, with the named dimensions filled in."""
        tensor = Tensor(info.type)
        if tensor.shape is None:
            return tensor
        pairs = zip(dimension_names(info), tensor.shape, strict=True)
        return tensor_of(tensor.element, [self.dims.get(name, extent) for name, extent in pairs])

    def input(self, info: ValueInfoProto) -> Tensor:
        tensor = self.imposed(info.name, self.declared(info))
        if tensor.extents is not None:
            return tensor
        pairs = zip(dimension_names(info), tensor.shape or (), strict=True)
        names = [name for name, extent in pairs if extent is None]
        if names and all(name.strip("?") for name in names):
            tensor.doubts = tuple(
                f'dimension "{name}" is dynamic: give --dim {shlex.quote(name + "=SIZE")}'
                for name in names
            )
        else:
            flag = shape_flag(info.name, tensor.shape)
            tensor.doubts = (f'input "{shown(info.name)}" has no fixed shape: give {flag}',)
        return tensor

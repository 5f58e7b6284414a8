"""Reads a model and its small constants. Weights in other files stay there."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, numpy_helper

from . import ModelError, shown
from .tensors import Tensor, tensor_of

LARGEST_MESSAGE = 2**31 - 1  # bytes, in protobuf
LOOKALIKES = {
    b"PK\x03\x04": "it is a zip archive, such as a PyTorch checkpoint; export the model first",
    b"version https://git-lfs": "it is a Git LFS pointer; run git lfs pull",
}


def read_model(path: Path) -> ModelProto:
    refusal = f"{path} is not an ONNX model"
    if path.stat().st_size > LARGEST_MESSAGE:
        raise ModelError(f"{refusal}: those end at 2 GiB, and keep larger weights in other files")
    content = path.read_bytes()
    for start, explanation in LOOKALIKES.items():
        if content.startswith(start):
            raise ModelError(f"{refusal}: {explanation}")
    try:
        model = onnx.load_model_from_string(content)
    except DecodeError:
        raise ModelError(f"{refusal}, or is cut short") from None
    if not model.HasField("graph") or not model.opset_import:
        raise ModelError(f"{refusal}: it has no graph, or no operator set")
    return model


def read_tensor(stored: TensorProto, folder: Path) -> Tensor:
    tensor = tensor_of(stored.data_type, stored.dims)
    tensor.fixed = True
    if not tensor.large:
        try:
            tensor.value = numpy_helper.to_array(stored, str(folder))
        except (OSError, ValueError, TypeError, KeyError, onnx.checker.ValidationError):
            files = [entry.value for entry in stored.external_data if entry.key == "location"]
            source = shown(str(folder / shown(files[0]))) if files else "the model"
            tensor.doubts = (f"constants cannot be read from {source}",)
    return tensor


def subgraphs(node: NodeProto) -> dict[str, GraphProto]:
    return {attribute.name: attribute.g for attribute in node.attribute if attribute.HasField("g")}


def all_nodes(nodes: Iterable[NodeProto]) -> Iterator[NodeProto]:
    for node in nodes:
        yield node
        for graph in subgraphs(node).values():
            yield from all_nodes(graph.node)

"""One run through onnxruntime, for the shapes that depend on the data."""

from pathlib import Path
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, ValueInfoProto, helper

from . import MissingPackageError, ModelError, shown
from .sizes import Sizes
from .tensors import spelled

SUFFIX = "/shape for config_from_onnx"


def _values(name: str, text: str) -> Any:
    try:
        if not text.endswith(".npy"):
            return np.array([float(word) for word in text.split(",")])
        with open(text, "rb") as file:
            return np.lib.format.read_array(file, allow_pickle=False)
    except OSError as error:
        raise ModelError(f"--input: cannot read {text}: {error.strerror}") from None
    except (ValueError, EOFError):
        raise ModelError(f'--input: "{name}" takes numbers or a .npy file, not {text!r}') from None


def _feed(info: ValueInfoProto, sizes: Sizes, text: str) -> Any:
    name, tensor = shown(info.name), sizes.input(info)
    if not tensor.element:
        raise ModelError(f'--run: input "{name}" is not a tensor')
    if tensor.extents is None:
        raise ModelError("\n  ".join(["--run needs the shape of every input", *tensor.doubts]))
    values = _values(name, text)
    try:
        values = values.astype(helper.tensor_dtype_to_np_dtype(tensor.element))
        if values.size == 1:
            return np.full(tensor.extents, values.ravel()[0])
        return values.reshape(tensor.extents)
    except (ValueError, MemoryError):
        shape = spelled(tensor.extents)
        raise ModelError(f'cannot fill "{name}", of {shape}, from {values.size} values') from None


def _feeds(model: ModelProto, sizes: Sizes, given: dict[str, str]) -> dict[str, Any]:
    weights = {stored.name for stored in model.graph.initializer}
    inputs = {shown(info.name): info for info in model.graph.input if info.name not in weights}
    for name in given.keys() - inputs.keys():
        listed = ", ".join(inputs)
        raise ModelError(f'--input: no input is named "{name}"; the inputs are: {listed}')
    return {info.name: _feed(info, sizes, given.get(name, "1")) for name, info in inputs.items()}


def _reporting(model: ModelProto, names: list[str]) -> bytes:
    """The model, with the shapes of these tensors as further outputs."""
    copy = ModelProto()
    copy.CopyFrom(model)
    for name in names:
        copy.graph.node.append(helper.make_node("Shape", [name], [name + SUFFIX]))
        output = helper.make_tensor_value_info(name + SUFFIX, TensorProto.INT64, None)
        copy.graph.output.append(output)
    return bytes(copy.SerializeToString())


def measure(
    model: ModelProto, folder: Path, sizes: Sizes, given: dict[str, str], names: list[str]
) -> dict[str, tuple[int, ...]]:
    """The shapes of these tensors of the main graph. An input that is not given holds ones."""
    feeds = _feeds(model, sizes, given)
    if not names:
        return {}
    try:
        import onnxruntime  # type: ignore[import-untyped, unused-ignore]
    except ImportError as error:
        remedy = "--run needs the onnxruntime package: pip install onnxruntime"
        raise MissingPackageError(f"{error}; {remedy}") from None
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", str(folder.resolve())
    )
    try:
        content = _reporting(model, names)
        session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        shapes = session.run([name + SUFFIX for name in names], feeds)
    except Exception as error:  # noqa: BLE001 (its errors have no other base in common)
        raise ModelError(f"onnxruntime cannot run the model: {str(error).strip()}") from None
    return {name: tuple(map(int, shape)) for name, shape in zip(names, shapes, strict=True)}

"""Builds small ONNX models, and runs the script and the tool on them."""

import io
import json
import os
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

BENCH = str(Path(os.environ.get("INNORM_BENCH", "innorm-bench")).resolve())
SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "config_from_onnx.py"
sys.path.insert(0, str(SCRIPT.parent))
Dims = Sequence[int | str | None] | None


class Net:
    """A graph in the making. Operands that are not names become initializers."""

    def __init__(self, prefix: str = "t") -> None:
        self.prefix = prefix
        self.graph = helper.make_graph([], prefix, [], [])

    def input(self, name: str, dims: Dims, element: int = TensorProto.FLOAT) -> str:
        self.graph.input.append(helper.make_tensor_value_info(name, element, dims))
        return name

    def operand(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        name = f"{self.prefix}_c{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def op(self, kind: str, *operands: Any, **attributes: Any) -> str:
        output = f"{self.prefix}{len(self.graph.node)}"
        names = [self.operand(value) for value in operands]
        self.graph.node.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def norm(self, x: str, channels: int = 4, **attributes: Any) -> str:
        scale, bias = np.ones(channels), np.zeros(channels)
        return self.op("InstanceNormalization", x, scale, bias, **attributes)

    def returning(self, *names: str) -> onnx.GraphProto:
        self.graph.output.extend(helper.make_empty_tensor_value_info(name) for name in names)
        return self.graph

    def save(self, opset: int = 20, functions: Sequence[Any] = (), **options: Any) -> None:
        imports = [helper.make_opsetid("", opset), helper.make_opsetid("mine", 1)]
        model = helper.make_model(self.graph, opset_imports=imports, functions=functions)
        model.ir_version = 10  # onnxruntime lags behind the newest
        onnx.save(model, "model.onnx", **options)


def started(dims: Dims = (2, 4, 6, 6)) -> Net:
    """A graph with the input "x"."""
    net = Net()
    net.input("x", dims)
    return net


def run(*command: str, status: int = 0) -> tuple[str, str]:
    done = subprocess.run(command, capture_output=True, check=False)
    assert done.returncode == status, (command, done.returncode, done.stderr.decode())
    return done.stdout.decode(), done.stderr.decode()


def script(*words: str, status: int = 0) -> tuple[str, str]:
    """Runs it in this process: importing onnx takes longer than any conversion here."""
    sys.argv, code = [str(SCRIPT), *words], 0
    with tempfile.TemporaryFile("w+", encoding="utf-8") as out:
        try:
            with redirect_stdout(out), redirect_stderr(err := io.StringIO()):
                runpy.run_path(str(SCRIPT), run_name="__main__")
        except SystemExit as stop:
            code = int(stop.code or 0)
        assert code == status, (words, code, err.getvalue())
        out.seek(0)
        return out.read(), err.getvalue()


def refusal(*flags: str, model: str = "model.onnx") -> str:
    out, err = script(model, *flags, status=2)
    assert not out, out
    return err


def listing(*flags: str) -> Any:
    return json.loads(run(BENCH, "list", "--json", "--config", "model.json", *flags)[0])


def convert(*flags: str) -> tuple[dict[str, int], str]:
    """The count of each id as the tool reads the config, and the script's notes."""
    out, notes = script("model.onnx", *flags)
    Path("model.json").write_bytes(out.encode())
    cases = listing()
    assert len(cases) == len(json.loads(out)["cases"]), "the tool merged two entries"
    return {case["id"]: case["count"] for case in cases}, notes


def same(found: Any, expected: Any) -> None:
    assert found == expected, f"\n{found}\nexpected\n{expected}"


def says(text: str, *phrases: str) -> None:
    for phrase in phrases:
        assert phrase in text, f"no {phrase!r} in {text!r}"

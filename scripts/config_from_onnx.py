#!/usr/bin/env python3
"""Writes an innorm-bench config of an ONNX model's instance and group norms."""

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any, NoReturn

from onnx_layers import MissingPackageError, ModelError, shown

EXIT_USAGE, EXIT_MACHINE = 2, 3
SIZE = r"0*[1-9][0-9]{0,11}"


def say(message: str) -> None:
    lines = "\n".join(map(shown, message.split("\n")))
    print(f"config_from_onnx: {lines}", file=sys.stderr)


def fail(code: int, message: str) -> NoReturn:
    say(message)
    sys.exit(code)


def dimension(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    if not name or not re.fullmatch(SIZE, size):
        raise argparse.ArgumentTypeError(f"expected a name and a size, as in batch=8, not {text!r}")
    return name, int(size)


def shape(text: str) -> tuple[str, tuple[int, ...]]:
    name, _, sizes = text.rpartition("=")
    if not re.fullmatch(f"{SIZE}([x,]{SIZE})*", sizes):
        raise argparse.ArgumentTypeError(f"expected sizes, as in image=8x3x256x256, not {text!r}")
    return name, tuple(map(int, re.split("[x,]", sizes)))


def values(text: str) -> tuple[str, str]:
    name, _, given = text.partition("=")
    if not name or not given:
        raise argparse.ArgumentTypeError(f"expected a name and values, as in speed=1, not {text!r}")
    return name, given


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("model", type=Path, help="an .onnx file")
    add("-o", "--output", metavar="FILE", type=Path, help="by default, standard output")
    many: dict[str, Any] = {"action": "append", "default": []}
    add("--dim", metavar="NAME=SIZE", type=dimension, help="a dynamic dimension: batch=8", **many)
    add("--shape", metavar="[NAME=]SHAPE", type=shape, help="a whole input: 8x3x256x256", **many)
    add("--run", action="store_true", help="take shapes from one run through onnxruntime")
    hint = "numbers or a .npy file for that run, in place of ones; implies --run"
    add("--input", metavar="NAME=VALUES", type=values, help=hint, **many)
    return parser.parse_args()


def config_of(args: argparse.Namespace) -> str:
    # Imported here, so that --help needs no packages.
    try:
        from onnx_layers.cases import find_cases
        from onnx_layers.reading import read_model
        from onnx_layers.running import measure
        from onnx_layers.sizes import Sizes
        from onnx_layers.tracing import Tracer
    except ImportError as error:
        fail(EXIT_MACHINE, f"{error}; install the onnx package: pip install onnx")
    model = read_model(args.model)
    sizes = Sizes(model.graph, dict(args.dim), dict(args.shape))
    folder = args.model.parent
    trace = Tracer(model, folder, sizes)
    if args.run or args.input:
        sizes.measured = measure(model, folder, sizes, dict(args.input), trace.unsettled)
        trace = Tracer(model, folder, sizes)
    cases, notes = find_cases(trace.ops)
    for note in notes:
        say(note)
    given = "".join(f", {name}={size}" for name, size in sizes.dims.items())
    plain = not any(case.keys() & {"groups", "affine", "pre_bias"} for case in cases)
    kind = "InstanceNormalization" if plain else "normalization"
    description = f"The {kind} layers of {args.model.name}{given}"
    suite = {"name": shown(args.model.stem), "description": shown(description)}
    return spelled_out(suite | {"defaults": {"format": "nchw"}}, cases)


def spelled_out(suite: dict[str, Any], cases: list[dict[str, Any]]) -> str:
    """JSON with one case to a line."""
    encode = json.JSONEncoder(ensure_ascii=False).encode
    head = "".join(f'  "{key}": {encode(value)},\n' for key, value in suite.items())
    rows = ",\n".join(f"    {encode(case)}" for case in cases)
    return f'{{\n{head}  "cases": [\n{rows}\n  ]\n}}\n'


def save(path: Path, content: bytes) -> None:
    """A file gets all of the content, or stays as it was."""
    if path.exists() and not path.is_file():
        path.write_bytes(content)
        return
    path = path.resolve()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".config_from_onnx") as folder:
        draft = Path(folder, "draft")
        draft.write_bytes(content)
        if path.exists():
            shutil.copymode(path, draft)
        os.replace(draft, path)


def main() -> None:
    args = parse_arguments()
    try:
        if args.output and args.output.exists() and args.output.samefile(args.model):
            fail(EXIT_USAGE, "--output names the model itself")
        content = config_of(args).encode()
    except ModelError as error:
        fail(EXIT_USAGE, str(error))
    except MissingPackageError as error:
        fail(EXIT_MACHINE, str(error))
    except RecursionError:
        fail(EXIT_USAGE, "a function of the model calls itself, or its graphs nest too deeply")
    except OSError as error:
        fail(EXIT_USAGE, f"cannot read {args.model}: {error.strerror}")
    try:
        if args.output:
            save(args.output, content)
        else:
            with open(sys.stdout.fileno(), "wb", closefd=False) as out:
                out.write(content)
    except OSError as error:
        fail(EXIT_USAGE, f"cannot write {args.output or 'the config'}: {error.strerror}")


if __name__ == "__main__":
    main()

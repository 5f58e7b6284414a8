#!/usr/bin/env python3
"""Compares the outputs in an `innorm-bench --dump` folder with PyTorch in float64."""

import argparse
import json
import sys
from pathlib import Path

import torch
from pytorch.case import Case, Inputs
from pytorch.check import Output, Verdict, judge
from pytorch.inputs import load
from torch import Tensor

# A dump does not say who stored a value before a separate pass; these may have.
PEERS = ("cudnn-", "onednn")
REFERENCE_UNITS = 0.01


def output_of(case: Case, name: str, y: Tensor) -> Output:
    if name == "reference":
        return Output(y, torch.float64, REFERENCE_UNITS)
    follows = case.has_residual or case.has_activation or case.steps or case.group_channels > 1
    separate = follows or case.dtype != case.output_dtype
    stores = name.startswith(PEERS) and separate and case.dtype.is_floating_point
    return Output(y, case.output_dtype, case.tolerance(name), (case.dtype,) if stores else ())


def judge_folder(folder: Path, device: str) -> dict[str, Verdict]:
    case = Case(json.loads((folder / "case.json").read_text()))
    arrays = {}
    for path in sorted(folder.glob("*.npy")):
        values = load(str(path)).to(device)
        arrays[path.stem] = values.reshape(case.shape) if values.dim() > 2 else values
    inputs = Inputs(arrays.pop("x"), *(arrays.pop(name, None) for name in Inputs._fields[1:]))
    outputs = [output_of(case, name, y) for name, y in arrays.items()]
    return dict(zip(arrays, judge(case, inputs, outputs), strict=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dump", type=Path, help="the folder, or one case's within it")
    parser.add_argument("--device", default="cpu", help="where PyTorch computes: cpu or cuda")
    args = parser.parse_args()
    folders = sorted(path.parent for path in args.dump.glob("**/case.json"))
    if not folders:
        parser.error(f"there is no case.json under {args.dump}")
    agreements = []
    for folder in folders:
        try:
            verdicts = judge_folder(folder, args.device)
        except (OSError, EOFError, ValueError, KeyError, RuntimeError) as error:
            parser.error(f"cannot judge {folder}: {error!r}")
        for name, verdict in verdicts.items():
            said = f"wrong: {verdict.reason()}" if verdict.wrong else "ok"
            print(f"{folder.name}  {name:<12} {verdict.error_units:9.3g} units  {said}")
            agreements.append(not verdict.wrong)
    print(f"{sum(agreements)} of {len(agreements)} outputs agree with PyTorch {torch.__version__}")
    return 0 if agreements and all(agreements) else 1


if __name__ == "__main__":
    sys.exit(main())

#!/usr/bin/env python3
"""Compares the outputs in an `innorm-bench --dump` folder with PyTorch in float64."""

import argparse
import json
import sys
from pathlib import Path

import numpy
import torch
from torch import Tensor
from torch_dump.case import Case, Inputs
from torch_dump.check import Output, Verdict, judge
from torch_dump.gradients import judge_gradient, truths_of

# A dump does not say who stored a value before a separate pass; these may have.
PEERS = ("cudnn-", "onednn", "torch-eager")
REFERENCE_UNITS = 0.01


def output_of(case: Case, name: str, y: Tensor) -> Output:
    if name == "reference":
        return Output(y, torch.float64, REFERENCE_UNITS)
    follows = case.has_residual or case.has_activation or case.steps or case.group_channels > 1
    separate = follows or case.dtype != case.output_dtype
    stores = name.startswith(PEERS) and separate and case.dtype.is_floating_point
    return Output(y, case.output_dtype, case.tolerance(name), (case.dtype,) if stores else ())


def judge_gradients(case: Case, inputs: Inputs, arrays: dict[str, Tensor]) -> dict[str, Verdict]:
    truths, verdicts = truths_of(case, inputs, arrays.pop("dy")), {}
    del arrays["rstd"]
    for name, values in arrays.items():
        provider, _, gradient = name.rpartition(".")
        provider, gradient = (provider, gradient) if gradient in truths else (name, "")
        output = output_of(case, provider, values)
        if provider != "reference" and values.dim() <= 2:
            output = output._replace(dtype=torch.float32)
        if provider.startswith(PEERS):
            output = output._replace(stored=(case.dtype,))
        verdicts[name] = judge_gradient(*truths[gradient], output)
    return verdicts


def judge_folder(folder: Path, device: str) -> dict[str, Verdict]:
    case = Case(json.loads((folder / "case.json").read_text()))
    arrays = {}
    for path in sorted(folder.glob("*.npy")):
        values = torch.from_numpy(numpy.load(path).astype(numpy.float64)).to(device)
        arrays[path.stem] = values.reshape(case.shape) if values.dim() > 2 else values
    inputs = Inputs(arrays.pop("x"), *(arrays.pop(name, None) for name in Inputs._fields[1:]))
    if "dy" in arrays:
        return judge_gradients(case, inputs, arrays)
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
            print(f"{folder.name}  {name:<20} {verdict.error_units:9.3g} units  {said}")
            agreements.append(not verdict.wrong)
    print(f"{sum(agreements)} of {len(agreements)} outputs agree with PyTorch {torch.__version__}")
    return 0 if agreements and all(agreements) else 1


if __name__ == "__main__":
    sys.exit(main())

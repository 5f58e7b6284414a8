#!/usr/bin/env python3
"""Checks and times PyTorch eager and torch.compile on a config's cases, and writes result JSON.

It runs `innorm-bench --providers torch-eager,torch-compile` with this Python.
"""

import argparse
import os
import sys
import time
from pathlib import Path

EXIT_MACHINE = 3
PROVIDERS = ["torch-eager", "torch-compile"]
COMPILING_S = 600


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--config", metavar="FILE")
    add("--filter", metavar="GLOB", action="append", default=[], help="on id or name")
    add("--set", metavar="KEY=VALUE", action="append", default=[], help="in every case")
    add("--plugin", metavar="LIB.so", action="append", default=[], help="if the config names it")
    add("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    add("--output", metavar="FILE", help="by default, a new file under results/")
    add("--providers", type=lambda text: text.split(","), default=PROVIDERS, help="a,b")
    add("--strict", action="store_true", help="exit 1 if a row is wrong or crashed")
    add("--jobs", type=int, default=1, help="processes that compile a case (%(default)s)")
    add("--bench", default=Path(__file__).resolve().parents[1] / "innorm-bench", help="the tool")
    args = parser.parse_args()
    if not args.config and not args.set:
        parser.error("give --config FILE, or one case as --set shape=32x64x56x56")
    if not set(args.providers) <= set(PROVIDERS):
        parser.error(f"the providers are {' and '.join(PROVIDERS)}")
    return args


def main() -> int:
    args = parse_arguments()
    output = args.output or time.strftime(f"results/torch-%Y%m%d-%H%M%S-{os.getpid()}.json")
    words = [f"--device={args.device}", f"--providers={','.join(args.providers)}"]
    words += [f"--output={output}", f"--timeout={COMPILING_S}", *["--strict"] * args.strict]
    words += [f"--config={args.config}"] if args.config else []
    words += [
        f"--{flag}={item}" for flag in ("filter", "set", "plugin") for item in vars(args)[flag]
    ]
    variables = {
        "INNORM_PYTHON": sys.executable,
        "TORCHINDUCTOR_COMPILE_THREADS": str(max(args.jobs, 1)),
    }
    try:
        os.execvpe(args.bench, [args.bench, *words], os.environ | variables)
    except OSError as error:
        print(f"torch_peer: {error}; run make, or name the tool with --bench", file=sys.stderr)
    return EXIT_MACHINE


if __name__ == "__main__":
    sys.exit(main())

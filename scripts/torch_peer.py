#!/usr/bin/env python3
"""Checks and times PyTorch eager and torch.compile on a config's cases, and writes result JSON."""

import argparse
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NoReturn

EXIT_WRONG, EXIT_USAGE, EXIT_MACHINE = 1, 2, 3
PROVIDERS = ["torch-eager", "torch-compile"]


def fail(code: int, message: str) -> NoReturn:
    print(f"torch_peer: {message}", file=sys.stderr)
    sys.exit(code)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--config", metavar="FILE")
    add("--filter", metavar="GLOB", action="append", default=[], help="on id or name")
    add("--set", metavar="KEY=VALUE", action="append", default=[], help="in every case")
    add("--plugin", metavar="LIB.so", action="append", default=[], help="if the config names it")
    add("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    add("--output", metavar="FILE", type=Path, help="by default, a new file under results/")
    add("--providers", type=lambda text: text.split(","), default=PROVIDERS, help="a,b")
    add("--strict", action="store_true", help="exit 1 if a row is wrong or crashed")
    jobs = min(len(os.sched_getaffinity(0)), 16)
    add("--jobs", type=int, default=jobs, help="processes that compile (%(default)s)")
    add("--bench", default=Path(__file__).resolve().parents[1] / "innorm-bench", help="the tool")
    args = parser.parse_args()
    if not args.config and not args.set:
        parser.error("give --config FILE, or one case as --set shape=32x64x56x56")
    if not set(args.providers) <= set(PROVIDERS):
        parser.error(f"the providers are {' and '.join(PROVIDERS)}")
    args.providers = list(dict.fromkeys(args.providers))
    return args


def ask_tool(bench: Path, *words: str) -> Any:
    try:
        done = subprocess.run([bench, *words], capture_output=True, check=False)
    except OSError as error:
        fail(EXIT_MACHINE, f"{error}; run make, or name the tool with --bench")
    if done.returncode:
        sys.stderr.buffer.write(done.stderr)
        sys.exit(EXIT_USAGE if done.returncode == EXIT_USAGE else EXIT_MACHINE)
    return json.loads(done.stdout)


def list_cases(args: argparse.Namespace) -> Any:
    flags = [("--config", args.config)] if args.config else []
    flags += [("--filter", glob) for glob in args.filter] + [("--set", item) for item in args.set]
    flags += [("--plugin", library) for library in args.plugin]
    return ask_tool(args.bench, "list", "--json", *(word for flag in flags for word in flag))


def environment_of(args: argparse.Namespace) -> dict[str, Any]:
    """The tool's own account of the device and the method, so that the two results merge."""
    # A case without cuDNN's providers, which are slow to start.
    with tempfile.NamedTemporaryFile("w", suffix=".json") as probe:
        json.dump({"providers": ["tuned", "cpu"], "cases": [{"shape": "1x1x8"}]}, probe)
        probe.flush()
        result = ask_tool(
            args.bench, "--config", probe.name, "--device", args.device, "--output", "-"
        )
    own = {"config": args.config, "command_line": shlex.join(sys.argv)}
    return {key: value for key, value in (result["environment"] | own).items() if value is not None}


def save(result: dict[str, Any], path: Path, replace: bool = True) -> None:
    """Whole or not at all. Without `replace` it only shows that the path can be written."""
    if path.exists() and not path.is_file():
        fail(EXIT_MACHINE, f"cannot write {path}: it is not a regular file")
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_text(json.dumps(result, allow_nan=False) + "\n")
            if replace:
                draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        fail(EXIT_MACHINE, f"cannot write {path}: {error.strerror}")


def run(args: argparse.Namespace, listed: list[dict[str, Any]], result: dict[str, Any]) -> None:
    # Late, since it takes seconds and reads the variables that main() sets.
    try:
        import torch
        from pytorch.case import Case
        from pytorch.compiling import fill_cache
        from pytorch.measure import measure
    except ImportError as error:
        fail(EXIT_MACHINE, f"{error}; this script needs PyTorch and NumPy")

    environment = result["environment"]
    environment["torch"] = str(torch.__version__)
    device = "cpu"
    if environment["device_kind"] == "cpu":
        torch.set_num_threads(environment["threads"])
    elif torch.cuda.is_available():
        device = f"cuda:{args.device.partition(':')[2] or 0}"
        torch.cuda.set_device(device)
    else:
        fail(EXIT_MACHINE, f"PyTorch {torch.__version__} cannot use the GPU; try --device cpu")

    cases = [Case(keys) for keys in listed]
    began = time.monotonic()
    if "torch-compile" in args.providers:
        print(f"compiling for {environment['device']}", file=sys.stderr)
        fill_cache(cases, device, args.jobs)
    for number, case in enumerate(cases, 1):
        place = f"[{number}/{len(cases)}, {time.monotonic() - began:.0f} s]"
        print(place, case.keys["id"], file=sys.stderr)
        record = measure(case, args.providers, device, environment["last_level_cache_bytes"])
        result["cases"].append(record)
        result["complete"] = number == len(cases)
        save(result, args.output)
        try:
            if device != "cpu":
                torch.cuda.synchronize()
        except RuntimeError:
            fail(EXIT_MACHINE, f"that case left the GPU unusable; see {args.output}")


def interrupt(number: int, _frame: object) -> NoReturn:
    fail(128 + number, "interrupted; any finished cases are saved")


def main() -> int:
    args = parse_arguments()
    signal.signal(signal.SIGINT, interrupt)
    signal.signal(signal.SIGTERM, interrupt)
    listed = list_cases(args)
    args.output = args.output or Path(
        time.strftime(f"results/torch-%Y%m%d-%H%M%S-{os.getpid()}.json")
    )
    if str(args.output) == "-":
        fail(EXIT_USAGE, "--output takes a file, which is saved after each case")
    if args.config and args.output.resolve() == Path(args.config).resolve():
        fail(EXIT_USAGE, "--output would replace the config")
    result: dict[str, Any] = {
        "schema": 1,
        "complete": False,
        "environment": environment_of(args),
        "cases": [],
    }
    save(result, args.output, replace=False)
    # The parallelism is across cases; inductor's own pool would multiply it.
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    run(args, listed, result)

    subprocess.run([args.bench, "report", args.output.absolute()], check=False)
    print(f"wrote {args.output}", file=sys.stderr)
    statuses = {row["status"] for case in result["cases"] for row in case["results"]}
    if args.strict and statuses & {"wrong", "crashed"}:
        return EXIT_WRONG
    return 0 if statuses & {"ok", "wrong"} else EXIT_MACHINE


if __name__ == "__main__":
    sys.exit(main())

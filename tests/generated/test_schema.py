"""The config schema, under a real validator, agrees with the tool's own reader. Prints TAP."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

BENCH = os.environ.get("INNORM_BENCH", "./innorm-bench")
CONFIGS = Path(__file__).resolve().parents[2] / "configs"
CASE = {"C": 4, "W": 8}

GOOD: list[Any] = [
    CASE,
    [CASE, {"shape": [2, 3, 4]}],
    {"$schema": "config.schema.json", **CASE},
    {"$schema": "config.schema.json", "providers": "cpu", "defaults": None, "cases": CASE},
    {"shape": ["2x3x4", [2, 3, 4, 5]], "N": None, "dtype": ["half", "bf16"]},
    {"data": ["normal", {"kind": "uniform", "std": [1, 2]}], **CASE},
    {"tolerance": {"cpu": 16}, "seed": "18446744073709551615", "data.mean": 3, **CASE},
]
BAD: list[Any] = [
    [],
    {"fromat": "nhwc", **CASE},
    {"dtype": "fp17", **CASE},
    {"dtype": [], **CASE},
    {"N": 0, **CASE},
    {"N": [1, 1.5], **CASE},
    {"epsilon": -1, **CASE},
    {"alpha": 2, **CASE},
    {"affine": "maybe", **CASE},
    {"data": {"mena": 1}, **CASE},
    {"data": "noise", **CASE},
    {"tolerance": {"cpu": -1}, **CASE},
    {"shape": "32x64"},
    {"shape": [32, 64]},
    {"shape": "2x3x4", "C": 3},
    {"defaults": CASE},
    {"cases": [CASE], "dtype": "fp16"},
    {"cases": [{"$schema": "config.schema.json", **CASE}]},
]


def tool_reads(config: Any) -> bool:
    command = [BENCH, "list", "--config", "/dev/stdin"]
    done = subprocess.run(
        command, input=json.dumps(config).encode(), capture_output=True, check=False
    )
    return done.returncode == 0


def main() -> int:
    try:
        from jsonschema import Draft7Validator  # type: ignore[import-untyped, unused-ignore]
    except ImportError:
        print("ok 1 # SKIP no jsonschema package")
        return 0
    schema = json.loads(subprocess.check_output([BENCH, "generate", "schema"]))
    Draft7Validator.check_schema(schema)
    validator = Draft7Validator(schema)
    shipped = [json.loads(path.read_text()) for path in CONFIGS.glob("*.json")]
    assert shipped
    groups = [("shipped", shipped, True), ("good", GOOD, True), ("bad", BAD, False)]
    failed = False
    for number, (name, configs, valid) in enumerate(groups, 1):
        wrong = [c for c in configs if validator.is_valid(c) != valid or tool_reads(c) != valid]
        print(f"not ok {number} - {name}: {wrong}" if wrong else f"ok {number} - {name}")
        failed |= bool(wrong)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

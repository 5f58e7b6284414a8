"""Providers on PyTorch tensors: the peers, a user's own, and the scripts around them."""

import importlib.util
import json
import sys
from pathlib import Path
from unittest import SkipTest

import numpy
import torch
from tool import BENCH, TOP, rows, run, write

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]
BOTH = {"pass": ["forward", "backward"]}
ACTIVATIONS = ["relu", "leaky_relu", "clamp", "sigmoid", "silu", "wsilu", "gelu"]
FAMILY = {
    "defaults": {"shape": "2x12x9x7", "dtype": ["fp32", "fp16"], "groups": [12, 3]},
    "cases": [
        BOTH | {"affine": [True, False, "scale", "bias", "sample"], "format": "nhwc"},
        BOTH | {"activation": ACTIVATIONS, "min": -0.5, "max": 1, "residual": True},
        BOTH | {"pre_bias": True, "residual": True, "save_stats": True},
        {"stats": "given", "post_ops": "mul:channel relu add:tensor div:3"},
    ],
}


def test_eager_runs_the_family_and_both_passes():
    write("family.json", json.dumps(FAMILY))
    for device in DEVICES:
        found, _ = rows(0, f"check --config family.json --device {device} --providers torch-eager")
        assert {(row["status"], row["peer"]) for row in found["torch-eager"]} == {("ok", True)}


def test_a_config_can_name_the_compiled_peer():
    case = {"shape": "2x12x9x7", "groups": 3, "activation": "silu", "format": "nhwc"} | BOTH
    write("one.json", json.dumps({"providers": ["torch-compile"], "cases": [case]}))
    for device in DEVICES:
        found, _ = rows(0, f"--config one.json --device {device} --cache hot --timeout 300")
        assert [row["median_us"] > 0 for row in found["torch-compile"]] == [True, True]


def test_the_peer_script_forwards_its_flags():
    script = (sys.executable, TOP / "scripts/torch_peer.py", "--bench", BENCH)
    flags = "--device cpu --providers torch-eager --jobs 2 --strict --set shape=2x4x9 --set dtype="
    run(0, f"{flags}fp32 --output peer.json", script)
    result = json.loads(Path("peer.json").read_text())
    assert result["complete"] and result["environment"]["torch"].startswith(torch.__version__[:3])
    assert [row["provider"] for row in result["cases"][0]["results"]] == ["torch-eager"]
    run(3, f"{flags}int8", script)
    run(2, f"{flags}fp33", script)
    run(2, "--set shape=2x4x9 --providers cpu", script)


def test_a_users_tensors_are_the_tools_own_memory():
    write(
        "mine.py",
        """
        import innorm, torch

        def normalized(t, p):
            weights = {"weight": t.scale.double(), "bias": t.bias.double()}
            return torch.nn.functional.instance_norm(t.x.double(), eps=p.epsilon, **weights)

        @innorm.provider(device="any", arrays="torch")
        def writes(p):
            return lambda t: t.y.copy_(normalized(t, p))

        @innorm.provider(device="any", arrays="torch")
        def returns(p):
            return lambda t: torch.empty_like(t.y).copy_(normalized(t, p))
        """,
    )
    for device in DEVICES:
        found, _ = rows(
            0,
            f"--device {device} --plugin mine.py --providers writes,returns "
            "--shape 2x8x40x40 --dtype bf16 --format nchw,nhwc",
        )
        for row in found["writes"] + found["returns"]:
            assert row["status"] == "ok" and "timed" in row["probes"] and "notes" not in row, row


def test_the_triton_example_is_right():
    if not importlib.util.find_spec("triton"):
        raise SkipTest("no Triton")
    words = f"check --plugin {TOP}/examples/plugin_triton.py --shape 2x3x9x9 --device {DEVICES[-1]}"
    found, _ = rows(0, words, TRITON_INTERPRET=str(int(len(DEVICES) == 1)))
    assert found["my-triton"][0]["status"] == "ok"


def test_the_references_agree_with_autograd():
    write("family.json", json.dumps(FAMILY))
    run(0, "check --config family.json --device cpu --providers cpu --probes none --dump dump")
    script = (sys.executable, "-B", TOP / "scripts/torch_check_dump.py")
    assert "reference.dpre_bias" in run(0, "dump", script).stdout
    spoiled = next(Path("dump").glob("*/cpu.dscale.npy"))
    numpy.save(spoiled, numpy.load(spoiled) * 1.01)
    assert run(1, str(spoiled.parent), script).stdout.count("wrong:") == 1

"""config_from_onnx.py on group norms, AdaIN, and shapes that need a run."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest import SkipTest
from unittest.mock import patch

import numpy as np
from graphs import Net, convert, refusal, same, says, script, started

CHANNEL = np.full((4, 1, 1), 0.5)
USUAL = {"shape": "2x4x6x6", "dtype": "fp32", "epsilon": 1e-5, "count": 1}


def finds(*expected: dict[str, Any], flags: tuple[str, ...] = ()) -> str:
    """The cases must differ from USUAL in just these keys. Returns the notes."""
    _, notes = convert(*flags)
    cases = json.loads(Path("model.json").read_text())["cases"]
    nameless = [{key: value for key, value in case.items() if key != "name"} for case in cases]
    same(nameless, [USUAL | keys for keys in expected])
    return notes


def reshaped_norm(net: Net, x: str, groups: int = 2) -> str:
    y = net.norm(net.op("Reshape", x, [0, groups, -1]), channels=groups)
    return net.op("Reshape", y, net.op("Shape", x))


def spelt_norm(net: Net, x: str, axes: tuple[int, ...] = (2, 3)) -> str:
    centred = net.op("Sub", x, net.op("ReduceMean", x, axes))
    variance = net.op("ReduceMean", net.op("Mul", centred, centred), axes)
    return net.op("Div", centred, net.op("Sqrt", net.op("Add", variance, 1e-5)))


def weighted(net: Net, y: str, scale: Any = CHANNEL, bias: Any = CHANNEL) -> str:
    return net.op("Add", net.op("Mul", scale, y), bias)


def test_group_normalization() -> None:
    for opset, weights in (18, np.ones(2)), (21, np.ones(4)):
        net = started()
        y = net.op("GroupNormalization", "x", weights, weights, num_groups=2, epsilon=1e-6)
        net.op("Mul", y, net.op("Sigmoid", y))
        net.op("GroupNormalization", "x", *np.ones((2, 4)), num_groups=4)
        net.op("GroupNormalization", net.input("flat", (2, 4)), weights, weights, num_groups=2)
        net.save(opset)
        silu = {"groups": 2, "epsilon": 1e-6, "activation": "silu"}
        finds(silu, {}, {"shape": "2x4x1", "groups": 2})


def test_impossible_groups() -> None:
    for groups, cause in (3, "3 groups, which do not divide"), (0, "num_groups of 0"):
        net = started()
        net.op("GroupNormalization", "x", *np.ones((2, 4)), num_groups=groups, name="odd")
        net.save(21)
        says(refusal(), '"odd"', cause)


def test_group_norm_between_reshapes() -> None:
    net = started()
    net.op("Relu", weighted(net, reshaped_norm(net, "x")))
    net.op("Mul", reshaped_norm(net, "x"), CHANNEL)
    net.op("Add", reshaped_norm(net, "x"), CHANNEL)
    reshaped_norm(net, "x", groups=1)
    weighted(net, reshaped_norm(net, "x", groups=4))
    reshaped_norm(net, "x", groups=8)  # half channels, so no group norm
    net.save()
    finds(
        {"groups": 2, "activation": "relu"},
        {"groups": 2, "affine": "scale"},
        {"groups": 2, "affine": "bias"},
        {"groups": 1, "affine": False},
        {},
        {"shape": "2x8x18"},
    )


def test_pre_bias() -> None:
    net = started()
    time = net.input("time", (2, 4, 1, 1))
    weighted(net, reshaped_norm(net, net.op("Add", "x", time)))
    spelt_norm(net, net.op("Add", time, "x"))
    net.norm(net.op("Add", "x", net.op("Neg", CHANNEL)))  # a convolution's bias
    net.norm(net.op("Add", "x", net.input("noise", (2, 1, 6, 6))))
    net.norm(kept := net.op("Add", "x", time))
    net.op("Neg", kept)
    net.save()
    finds({"groups": 2, "pre_bias": True}, {"affine": False, "pre_bias": True}, {"count": 3})


def test_weights_for_each_sample() -> None:
    net = started((1, 4, 6, 6))
    style = net.input("style", (1, 4, 1, 1))
    scale = net.op("Add", style, 1.0)
    net.op("LeakyRelu", weighted(net, spelt_norm(net, "x"), scale, style), alpha=0.2)
    weighted(net, weighted(net, reshaped_norm(net, "x")), scale, style)
    net.norm(weighted(net, net.norm("x"), scale, style))  # the Add is no pre_bias as well
    shared = spelt_norm(net, "x")
    weighted(net, shared, scale, style)
    weighted(net, shared, style, scale)
    weighted(net, spelt_norm(net, "x"))
    net.save()
    sample = {"shape": "1x4x6x6", "affine": "sample"}
    notes = finds(
        sample | {"activation": "leaky_relu", "alpha": 0.2},
        sample | {"groups": 2},
        sample | {"count": 2},
        {"shape": "1x4x6x6", "count": 2},
    )
    says(notes, "several scales share")


def test_other_spellings() -> None:
    net = started()
    mean = net.op("GlobalAveragePool", "x")
    squares = net.op("ReduceMean", net.op("Pow", "x", 2.0), axes=[-1, -2])
    radicand = net.op("Add", 1e-8, net.op("Sub", squares, net.op("Mul", mean, mean)))
    root = net.op("Sqrt", radicand)
    for factor in net.op("Reciprocal", root), net.op("Div", 1.0, root):
        net.op("Mul", factor, net.op("Sub", "x", mean))
    net.op("Mul", net.op("Sub", "x", mean), net.op("Pow", radicand, -0.5))
    net.op("Div", net.op("Sub", net.op("Neg", "x"), mean), root)  # another tensor's statistics
    net.save(17)
    finds({"affine": False, "epsilon": 1e-8, "count": 3})


def test_other_norms_are_no_cases() -> None:
    net = started()
    for axes in (0, 2, 3), (1,), (3,):
        spelt_norm(net, "x", axes)
    tokens = net.input("tokens", (2, "length", 8))
    spelt_norm(net, tokens, (-1,))
    square = net.input("square", (2, 8, 8))
    weighted(net, spelt_norm(net, square, (-1,)), np.ones(8), np.ones(8))
    net.norm("x")
    net.save()
    same(finds({}), "")
    spelt_norm(net, square, (-1,))
    net.save()
    says(finds({}), "layer norm")


def save_stretching_model() -> None:
    """The sum of "durations" is the length of the norm."""
    net = started(("batch", 4, 1))
    total = net.op("ReduceSum", net.input("durations", (3,)), keepdims=0)
    ramp = net.op("Mul", "x", net.op("Range", 0.0, total, 1.0))
    y = net.op("Conv", ramp, np.ones((4, 4, 1)))
    net.returning(spelt_norm(net, y, (2,)))
    net.save()


def test_a_run() -> None:
    if not find_spec("onnxruntime"):
        raise SkipTest("no onnxruntime package")
    save_stretching_model()
    np.save("durations.npy", [4, 4, 1])
    for flag, length in [
        ("--run", 3),
        ("--input=durations=5", 15),
        ("--input=durations=1,2,4", 7),
        ("--input=durations=durations.npy", 9),
    ]:
        finds({"shape": f"2x4x{length}", "affine": False}, flags=("--dim", "batch=2", flag))
    net = started()
    net.returning(net.norm(net.op("Warp", "x", domain="mine")))
    net.save()
    says(refusal("--run"), "onnxruntime cannot run the model", "Warp")


def test_what_a_run_needs() -> None:
    save_stretching_model()
    says(refusal("--run"), "--dim batch=SIZE")
    says(refusal("--dim", "batch=2"), "Range", "--run")
    Path("empty.npy").touch()
    for given, cause in [
        ("duration=1", "x, durations"),
        ("durations", "speed=1"),
        ("durations=long", "numbers or a .npy file"),
        ("durations=empty.npy", "numbers or a .npy file"),
        ("durations=absent.npy", "cannot read absent.npy"),
        ("durations=1,2", "from 2 values"),
    ]:
        says(refusal("--dim", "batch=2", "--input", given), cause)
    with patch.dict(sys.modules, onnxruntime=None):
        _, error = script("model.onnx", "--dim", "batch=2", "--run", status=3)
    says(error, "pip install onnxruntime")

"""config_from_onnx.py, with each config read back by the tool."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from graphs import BENCH, SCRIPT, Net, convert, listing, refusal, run, same, says, script, started
from onnx import AttributeProto, TensorProto, helper

PLAIN = "2x4x6x6-fp32-nchw"


def test_ranks_dtypes_epsilons_and_counts() -> None:
    net = Net()
    for number, dims in enumerate([(2, 4, 9), (2, 4, 1, 9), (1, 4, 2, 3, 5), (1, 4, 2, 3, 5, 7)]):
        net.norm(net.input(f"x{number}", dims), epsilon=1e-5)
    for element in TensorProto.FLOAT16, TensorProto.BFLOAT16, TensorProto.DOUBLE:
        net.norm(net.input(f"e{element}", (1, 4, 8), element), name="twin")
    net.norm("x0", epsilon=1e-3)
    net.norm(net.input("nothing", (0, 4, 8)))
    net.save()
    ids, notes = convert()
    expected = {"2x4x9-fp32-nchw": 2, "1x4x2x3x5-fp32-nchw": 1, "1x4x6x5x7-fp32-nchw": 1}
    expected |= {f"1x4x8-{dtype}-nchw": 1 for dtype in ("fp16", "bf16", "fp32")}
    same(ids, expected | {"2x4x9-fp32-nchw-eps0.001": 1})
    says(notes, "float64", "joined", "empty")
    says(Path("model.json").read_text(), '"epsilon": 1e-05,', '"name": "t0, t1"')
    same(sum(case["count"] for case in listing("--dtype", "fp16")), 8)


def followed(tails: list[tuple[str, Callable[[Net, str], object]]], opset: int = 20) -> str:
    """Each tail follows a layer of its own batch size, and must give that ending to its id."""
    net = Net()
    for n, (_, tail) in enumerate(tails, 1):
        tail(net, net.norm(net.input(f"x{n}", (n, 4, 6))))
    net.save(opset)
    ids, notes = convert()
    same(ids, {f"{n}x4x6-fp32-nchw{ending}": 1 for n, (ending, _) in enumerate(tails, 1)})
    return notes


def erf_plus_one(net: Net, y: str, root: float = 2**0.5) -> str:
    return net.op("Add", net.op("Erf", net.op("Div", y, root)), 1.0)


def test_activations() -> None:
    notes = followed(
        [
            ("-relu", lambda g, y: g.op("Relu", g.op("Identity", y))),
            ("-relu", lambda g, y: (g.op("Shape", y), g.op("Relu", g.op("Flatten", y)))),
            ("-leaky_relu", lambda g, y: g.op("LeakyRelu", y)),
            ("-leaky_relu-alpha0.2", lambda g, y: g.op("LeakyRelu", y, alpha=0.2)),
            ("-leaky_relu-alpha0.25", lambda g, y: g.op("PRelu", y, [0.25])),
            ("-clamp-min0-max6", lambda g, y: g.op("Clip", y, 0.0, 6.0)),
            ("-clamp-max0.1", lambda g, y: g.op("Clip", y, "", g.op("Constant", value_float=0.1))),
            ("-sigmoid", lambda g, y: g.op("Sigmoid", y)),
            ("-silu", lambda g, y: g.op("Mul", g.op("Sigmoid", y), y)),
            ("-wsilu", lambda g, y: g.op("Mul", y, g.op("Sigmoid", g.op("Mul", 4.0, y)))),
            ("-gelu", lambda g, y: g.op("Gelu", y)),
            ("-gelu", lambda g, y: g.op("Mul", g.op("Mul", y, erf_plus_one(g, y)), 0.5)),
            ("-gelu", lambda g, y: g.op("Mul", g.op("Mul", y, 0.5), erf_plus_one(g, y, 1.4140625))),
        ]
    )
    same(notes, "")
    run(BENCH, "check", "--config", "model.json", "--device", "cpu", "--providers", "cpu")
    followed([("-clamp-min-1", lambda g, y: g.op("Clip", y, min=-1.0, max=3.4028235e38))], opset=9)


def test_what_cannot_be_fused() -> None:
    def leaking_silu(g: Net, y: str) -> None:
        g.returning(gate := g.op("Sigmoid", y))
        g.op("Mul", y, gate)

    tails: list[Callable[[Net, str], object]] = [
        lambda g, y: g.op("Gelu", y, approximate="tanh"),
        lambda g, y: g.op("LeakyRelu", y, alpha=2.0),
        lambda g, y: g.op("Clip", y, g.input("low", ())),
        lambda g, y: g.op("Clip", y, 1.0, 0.0),
        lambda g, y: (g.op("Relu", y), g.op("Neg", y)),
        lambda g, y: (g.op("Relu", y), g.returning(y)),
        lambda g, y: g.op("Relu", y, domain="mine"),
        lambda g, y: g.op("Mul", y, g.op("Sigmoid", g.op("Mul", 1.702, y))),
        lambda g, y: g.op("Mul", y, erf_plus_one(g, y)),
        lambda g, y: g.op("Relu", g.op("Add", y, np.ones((4, 1)))),
        lambda g, y: g.op("Add", y, y),
        leaking_silu,
    ]
    says(followed([("", tail) for tail in tails]), "cannot fuse", "(Gelu)", "(Neg, Relu)")


def test_two_layers_share_one_residual() -> None:
    net = started()
    net.op("Relu", net.op("Add", net.norm("x"), net.norm("x")))
    net.op("Add", "x", net.norm("x"))
    net.save()
    same(convert()[0], {PLAIN: 1, f"{PLAIN}-residual-relu": 1, f"{PLAIN}-residual": 1})


def test_dynamic_dimensions() -> None:
    net = started(("batch", 4, "side", "side"))
    net.input("unrelated", ("tokens",))
    net.norm("x")
    net.norm(net.input("other", ("batch", 4, 5)))
    net.save()
    for flags in ["--dim", "batch=2", "--dim", "side=6"], ["--shape", "x=2x4x6x6"]:
        same(convert(*flags)[0], {PLAIN: 1, "2x4x5-fp32-nchw": 1})
    error = refusal("--dim", "batch=2")
    says(error, "--dim side=SIZE")
    assert "batch" not in error and "tokens" not in error
    says(refusal("--dim", "bacth=2"), "bacth", "batch, side, tokens")
    says(refusal("--dim", "batch=0"), "batch=8")
    says(refusal("--shape", "y=2x4"), "x, unrelated, other")
    says(refusal("--shape", "2x4x6x6"), "NAME=SHAPE")
    says(refusal("--shape", "x=2x5x6x6"), "?x4x?x?")
    says(refusal("--shape", "x=2x4x6x7"), '"side" is given as 6 and 7')


def test_unnamed_dimensions() -> None:
    net = started((None, 4, -1, 6))
    net.norm("x")
    net.save()
    says(refusal(), "--shape 'x=?x4x?x6'")
    same(convert("--shape", "2x4x6x6")[0], {PLAIN: 1})


def test_stale_records_are_not_believed() -> None:
    net = started(("batch", 4, 6, 6))
    y = net.norm("x")
    net.graph.value_info.append(helper.make_tensor_value_info(y, TensorProto.FLOAT, (1, 4, 6, 6)))
    net.save()
    says(refusal(), "--dim batch=SIZE")
    same(convert("--dim", "batch=2")[0], {PLAIN: 1})


def test_computed_shapes_and_group_norm() -> None:
    net = started(("batch", 4, 6, 6))
    shape = net.op("Shape", "x")
    space = net.op("Cast", net.op("Gather", shape, [2, 3]), to=TensorProto.FLOAT)
    space = net.op("Cast", net.op("Floor", net.op("Mul", space, 1.5)), to=TensorProto.INT64)
    sizes = net.op("Concat", net.op("Slice", shape, [0], [2]), space, axis=0)
    big = net.norm(net.op("Resize", "x", "", "", sizes))
    groups = net.norm(net.op("Reshape", big, [0, 2, -1]), channels=2)
    scaled = net.op("Mul", net.op("Reshape", groups, net.op("Shape", big)), np.ones((4, 1, 1)))
    net.norm(net.op("Relu", scaled))
    net.save()
    ids, _ = convert("--dim", "batch=3")
    same((ids["3x4x9x9-fp32-nchw"], len(ids)), (2, 2))
    says(Path("model.json").read_text(), '"groups": 2, "affine": "scale", "activation": "relu"')
    says(refusal(), "--dim batch=SIZE")


def test_sizes_that_do_not_fit() -> None:
    net = started((2, 4, "side"))
    net.norm(net.op("Add", "x", np.ones(6), name="skip"))
    net.save()
    says(refusal("--dim", "side=7"), 'Add "skip" does not accept')


def test_operations_without_a_rule() -> None:
    net = started(("batch", 4, 6, 6))
    net.norm(made := net.op("Warp", "x", domain="mine"))
    net.save()
    says(refusal("--dim", "batch=2"), "mine.Warp", f"--shape {made}=SHAPE")
    same(convert("--dim", "batch=2", "--shape", f"{made}=2x4x6x6")[0], {PLAIN: 1})
    dims: list[str | int] = ["batch", 4, 3]
    net.graph.value_info.append(helper.make_tensor_value_info(made, TensorProto.FLOAT, dims))
    net.save()
    same(convert("--dim", "batch=2")[0], {"2x4x3-fp32-nchw": 1})


def test_local_functions() -> None:
    node = helper.make_node("InstanceNormalization", ["a", "s", "s"], ["b"], name="norm")
    node.attribute.add(name="epsilon", ref_attr_name="eps", type=AttributeProto.FLOAT)
    imports = [helper.make_opsetid("", 17)]
    block = helper.make_function("mine", "Block", ["a", "s"], ["b"], [node], imports, ["eps"])
    net = started()
    y = net.op("Relu", net.op("Block", "x", np.ones(4), domain="mine", name="one", eps=0.5))
    net.op("Block", net.op("Block", y, np.ones(4), domain="mine"), np.ones(4), domain="mine")
    net.save(functions=[block])
    same(convert()[0], {f"{PLAIN}-eps0.5-relu": 1, PLAIN: 2})
    same(listing()[0]["name"], "one/norm")


def test_branches() -> None:
    net, then, otherwise = started(), Net("a"), Net("b")
    branches = {
        "then_branch": then.returning(then.norm("x", epsilon=0.5)),
        "else_branch": otherwise.returning(otherwise.op("Relu", otherwise.norm("x"))),
    }
    net.norm(net.op("If", net.input("flag", (), TensorProto.BOOL), **branches))
    net.op("If", net.op("Equal", net.op("Size", "x"), 1), **branches)
    net.save()
    ids, notes = convert()
    same(ids, {f"{PLAIN}-eps0.5": 1, f"{PLAIN}-relu": 2, PLAIN: 1})
    says(notes, "counted as if taken", "never runs")


def loop_body(grows: bool) -> object:
    body = Net("b")
    body.input("trip", (), TensorProto.INT64)
    again = body.op("Identity", body.input("again", (), TensorProto.BOOL))
    y = body.norm(body.input("state", None))
    return body.returning(again, body.op("Concat", y, y, axis=2) if grows else body.op("Relu", y))


def test_loops() -> None:
    net = started()
    net.norm(net.op("Loop", 5, True, "x", body=loop_body(grows=False)))
    net.op("Loop", net.input("trips", (), TensorProto.INT64), "", "x", body=loop_body(grows=False))
    net.save()
    ids, notes = convert()
    same(ids, {f"{PLAIN}-relu": 6, PLAIN: 1})
    says(notes, "counted once")
    net.op("Loop", 5, True, "x", body=loop_body(grows=True))
    net.save()
    says(refusal(), "changes from trip to trip")


def test_weights_in_another_file() -> None:
    net = started()
    huge = net.graph.initializer.add(
        name="huge", data_type=TensorProto.FLOAT, dims=[2**30, 4, 1, 1]
    )
    huge.data_location = TensorProto.EXTERNAL
    huge.external_data.add(key="location", value="absent.bin")
    net.op("InstanceNormalization", net.op("Conv", "x", "huge"), "huge", "huge")
    net.norm(net.op("Reshape", "x", [2, 4, -1]))
    net.save(save_as_external_data=True, location="small.bin", size_threshold=0)
    same(convert()[0], {f"2x{2**30}x6x6-fp32-nchw": 1, "2x4x36-fp32-nchw": 1})
    os.remove("small.bin")
    says(refusal(), "cannot be read from small.bin")


def test_names_stay_text() -> None:
    net = started(("批", 4, 6, 6))
    net.norm("x", name='归一化 "é"\x1b[2J\0@@')
    net.save()
    model = Path("model.onnx")
    model.write_bytes(model.read_bytes().replace(b"@@", b"\xff\xfe"))
    assert "\x1b" not in refusal()
    convert("--dim", "批=2")
    same(listing()[0]["name"], '归一化 "é"\\x1b[2J\\x00\\xff\\xfe')


def test_no_layer() -> None:
    net = started()
    net.op("BatchNormalization", net.op("Sub", "x", net.op("ReduceMean", "x")), *np.ones((4, 4)))
    net.save()
    says(refusal(), "no InstanceNormalization", "track_running_stats", "decomposed")


def test_files_that_are_no_model() -> None:
    started().save()
    for content in b"", b"hello, world\n", b"PK\x03\x04", Path("model.onnx").read_bytes()[:20]:
        Path("model.onnx").write_bytes(content)
        says(refusal(), "model.onnx is not an ONNX model")
    says(refusal(model="absent.onnx"), "cannot read absent.onnx")


def test_output_is_whole_or_untouched() -> None:
    net = started(("batch", 4, 6, 6))
    net.norm("x")
    net.save()
    output = Path("model.json")
    output.write_text("earlier")
    output.chmod(0o640)
    refusal("--output", "model.json")
    same(output.read_text(), "earlier")
    says(refusal("--dim", "batch=2", "--output", "./model.onnx"), "the model itself")
    says(refusal("--dim", "batch=2", "--output", "absent/model.json"), "cannot write")
    same(script("model.onnx", "--dim", "batch=2", "--output", "model.json"), ("", ""))
    same((listing()[0]["id"], output.stat().st_mode & 0o777), (PLAIN, 0o640))
    same(sorted(os.listdir()), ["model.json", "model.onnx"])


def test_as_a_program() -> None:
    net = started()
    net.norm("x", name="é")
    net.save()
    out, _ = run("env", "PYTHONIOENCODING=ascii", sys.executable, "-B", str(SCRIPT), "model.onnx")
    says(out, '"name": "é"')
    # -S hides the installed packages.
    says(run(sys.executable, "-BSE", str(SCRIPT), "model.onnx", status=3)[1], "pip install onnx")

"""--plugin mine.py, on NumPy arrays."""

import json
import subprocess
import sys
from pathlib import Path

from tool import BENCH, TOP, rows, run, write

SMALL = "--device cpu --shape 2x6x5x7 --dtype fp32 --plugin mine.py"
HEAD = """
    import ctypes, os, time
    import innorm, numpy as np

    def normalized(t, p):
        x = t.x.astype(np.float64)
        axes, by_channel = tuple(range(2, x.ndim)), (-1,) + (1,) * (x.ndim - 2)
        x -= x.mean(axes, keepdims=True)
        x /= np.sqrt((x * x).mean(axes, keepdims=True) + p.epsilon)
        y = np.empty_like(t.y)
        y[...] = x * t.scale.reshape(by_channel) + t.bias.reshape(by_channel)
        return y
"""


def plugin(**bodies):
    """A provider for each, whose `run` is that expression."""
    write(
        "mine.py",
        HEAD,
        *(
            f"@innorm.provider()\ndef {name}(p):\n    kept = {{}}\n    return lambda t: {body}"
            for name, body in bodies.items()
        ),
    )


def test_the_example_passes_every_probe_in_each_layout():
    found, _ = rows(
        0,
        f"check --device cpu --plugin {TOP}/examples/plugin_numpy.py --providers my-numpy --robust "
        "--shape 2x8x9,2x8x3x5,1x8x2x3x4 --dtype fp32,fp16 --format nchw,nhwc,hwc8 "
        "--set in_place=false,true --set offset=1",
    )
    assert [row["status"] for row in found["my-numpy"]] == ["ok"] * 36
    assert {"fresh", "edges", "timed", "large-mean"} <= set(found["my-numpy"][0]["probes"])


def test_what_an_array_cannot_be_is_unsupported():
    plugin(mine="normalized(t, p)")
    found, _ = rows(0, f"check {SMALL} --dtype bf16,fp32 --format nchw,chw32 --set groups=6,2")
    assert {row.get("reason") for row in found["mine"]} == {
        None,
        "NumPy has no bf16",
        "chw32 with 6 channels is not a plain array",
        "it does not know of groups",
    }


def test_the_verdicts_are_those_of_any_plugin():
    plugin(
        sound="normalized(t, p)",
        cached="kept.setdefault(0, normalized(t, p))",
        scribbles="(ctypes.memset(t.y.ctypes.data + t.y.nbytes, 0, 4), normalized(t, p))[1]",
        idle="None",
        faults="ctypes.string_at(8)",
        hangs="time.sleep(60)",
    )
    found, _ = rows(1, f"{SMALL} --format nhwc --timeout 6")
    verdicts = {name: (row["status"], row.get("probe")) for name, [row] in found.items()}
    assert verdicts["sound"] == verdicts["cpu"] == ("ok", None) and found["sound"][0]["median_us"]
    assert verdicts["cached"] == ("wrong", "fresh")
    assert verdicts["idle"][0] == "wrong"
    assert "wrote past the end" in found["scribbles"][0]["reason"]
    assert (verdicts["faults"][0], verdicts["hangs"][0]) == ("crashed", "timeout")
    assert "--plugin mine.py" in found["cached"][0]["reproduce"]


def test_work_that_stops_under_timing_is_caught_in_a_returned_array():
    write(
        "mine.py",
        HEAD,
        """
        @innorm.provider()
        def lazy(p):
            kept, last = {}, [0]
            def run(t):
                hurried = time.perf_counter() - last[0] < 1e-4
                if not hurried or id(t) not in kept:
                    kept[id(t)] = normalized(t, p)
                last[0] = time.perf_counter()
                return kept[id(t)]
            return run
        """,
    )
    assert rows(1, f"{SMALL} --providers lazy")[0]["lazy"][0]["status"] == "wrong"


def test_returned_arrays_rotate_with_the_sets():
    write(
        "mine.py",
        HEAD,
        """
        @innorm.provider()
        def mine(p):
            inputs, outputs = set(), set()
            def run(t):
                y = normalized(t, p)
                if t.x.ctypes.data not in inputs:
                    inputs.add(t.x.ctypes.data), outputs.add(y.ctypes.data)
                    open("seen", "w").write(f"{len(inputs)} {len(outputs)}")
                return y
            return run
        """,
    )
    rows(0, f"{SMALL} --providers mine")
    inputs, outputs = map(int, Path("seen").read_text().split())
    assert inputs > 100 and outputs > 0.9 * inputs, (inputs, outputs)


def test_an_exception_costs_its_row_and_shows_its_traceback_once():
    plugin(divides="1 / 0", exits="exit(7)", sound="normalized(t, p)")
    found, said = rows(1, f"check {SMALL} --format nchw,nhwc")
    assert [row["status"] for row in found["sound"]] == ["ok", "ok"]
    assert found["exits"][0]["status"] == found["divides"][1]["status"] == "crashed"
    line = Path("mine.py").read_text().splitlines().index("    return lambda t: 1 / 0") + 1
    assert found["divides"][0]["reason"] == f"mine.py:{line}: ZeroDivisionError: division by zero"
    assert said.count("return lambda t: 1 / 0") == 1 and "_bridge" not in said


def test_a_returned_array_must_be_the_finished_output():
    plugin(
        wide="normalized(t, p).astype('f8')",
        flat="normalized(t, p).ravel()",
        planar="np.ascontiguousarray(normalized(t, p))",
        listed="[1]",
        misnamed="{'out': t.y}",
        lazy="t.x",
        itself="np.add(normalized(t, p), 0, out=t.y)",
    )
    found, _ = rows(1, f"check {SMALL} --format nhwc")
    assert found["itself"][0]["status"] == "ok"
    for name, words in {
        "wide": "with dtype float64, not float32",
        "flat": "with shape (420,)",
        "planar": "in nhwc they are (210, 1, 42, 6)",
        "listed": "it returned a list",
        "misnamed": "the outputs are y, mean, rstd",
        "lazy": "one of its inputs",
    }.items():
        assert words in found[name][0]["reason"], found[name]


def test_a_provider_can_take_groups_and_the_backward_pass():
    write(
        "mine.py",
        HEAD,
        """
        @innorm.provider(understands=["groups", "backward"], name="grads", candidates=lambda p: "ab")
        def _(p):
            if p.candidate == "a":
                raise innorm.Unsupported("not this one")
            def run(t):
                grouped = lambda v: v.reshape(p.N, p.groups, -1)
                rstd = t.rstd[..., None].astype("f8")
                x = (grouped(t.x) - t.mean[..., None].astype("f8")) * rstd
                g = grouped(t.dy * t.scale[:, None, None].astype("f8"))
                dx = g - g.mean(2, keepdims=True) - x * (g * x).mean(2, keepdims=True)
                t.dx[...] = (rstd * dx).reshape(p.shape)
                sums = {"dscale": t.dy * x.reshape(p.shape), "dbias": t.dy.astype("f8")}
                return {name: v.sum((0, 2, 3)).astype("f4") for name, v in sums.items()}
            return run
        """,
    )
    found, _ = rows(0, f"check {SMALL} --set pass=backward --set groups=2 --format nchw,nhwc")
    assert [(row["status"], row["detail"]) for row in found["grads"]] == [("ok", "b")] * 2


def test_the_keys_are_attributes():
    write(
        "mine.py",
        HEAD,
        """
        @innorm.provider(understands="all")
        def mine(p):
            print("stray output")
            raise innorm.Unsupported(
                f"{p.name} {p.shape} {p.S} {p.groups} {p.dtype} {p.alpha} {p.stats} {p.options} "
                f"{p.backward} {p.steps[0].name} {hasattr(p, 'nothing')}"
            )
        """,
    )
    done = run(
        3,
        f"check {SMALL} --set name=größe --set activation=leaky_relu --set alpha=0.25 "
        "--set post_ops=mul:2 --providers mine:k=v --output -",
    )
    [row] = json.loads(done.stdout)["cases"][0]["results"]
    assert row["reason"] == "größe (2, 6, 5, 7) 35 6 fp32 0.25 computed k=v False mul False"
    assert "stray output" in done.stderr


def test_a_file_that_does_not_load_is_a_usage_error():
    for text, words in {
        "def f(:": "SyntaxError",
        "import no_such_package": f"No module named 'no_such_package', in {sys.executable}",
        "x = 1": "it has no provider",
        "import innorm\ninnorm.provider(device='gpu')": "mine.py:2: ValueError: device is one of",
        "import innorm\n@innorm.provider()\ndef cpu(p): pass": "already taken",
    }.items():
        write("mine.py", text)
        assert words in run(2, f"check {SMALL}").stderr, text
    assert "No such file" in run(2, "list --plugin gone.py").stderr
    assert "INNORM_PYTHON" in run(3, f"check {SMALL}", INNORM_PYTHON="/no/python").stderr


def test_a_file_as_people_save_it_loads_beside_its_modules():
    write("my kernels/helper.py", HEAD)
    Path("my kernels/torch-like.py").write_bytes(
        b"\xef\xbb\xbfimport innorm\r\nfrom helper import normalized\r\n"
        b"@innorm.provider()\r\ndef mine(p):\r\n    '''Caf\xc3\xa9.'''\r\n"
        b"    return lambda t: normalized(t, p)\r\nassert __name__ != '__main__'\r\n"
    )
    words = "--plugin 'my kernels/torch-like.py'"
    assert "Café." in run(0, f"list {words}").stdout
    assert rows(0, f"check --device cpu --shape 2x3x9 {words}")[0]["mine"][0]["status"] == "ok"


def test_two_checkouts_keep_their_own_modules():
    for side, error in ("old", 0), ("new", 1):
        write(f"{side}/early.py", HEAD, f"ERROR = {error}")
        write(f"{side}/late.py", f"ERROR = {error}")
        write(
            f"{side}/blob",
            f"""
            import importlib, innorm, early
            for name in "early", "late":
                @innorm.provider(name="{side}-" + name)
                def _(p, name=name):
                    return lambda t: early.normalized(t, p) + importlib.import_module(name).ERROR
            """,
        )
        Path(f"{side}/mine.py").symlink_to("blob")
    found, _ = rows(1, "check --device cpu --shape 2x3x9 --plugin old/mine.py --plugin new/mine.py")
    statuses = [found[f"{a}-{b}"][0]["status"] for a in ("old", "new") for b in ("early", "late")]
    assert statuses == ["ok", "ok", "wrong", "wrong"]


def test_a_plugin_can_borrow_from_another():
    plugin(mine="normalized(t, p)")
    write(
        "other.py",
        """
        import innorm
        from mine import normalized
        @innorm.provider
        def other(p):
            return lambda t: setattr(t, "y", normalized(t, p))
        """,
    )
    found, _ = rows(1, f"check {SMALL} --plugin other.py")
    assert found["mine"][0]["status"] == "ok" and "t.y[...] =" in found["other"][0]["reason"]


def test_the_gate_takes_a_source_file_from_each_revision():
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@localhost")
    plugin(mine="normalized(t, p)")
    for words in ("init -q", "add mine.py", "commit -qm first"):
        subprocess.run([*git, *words.split()], check=True)
    plugin(mine="normalized(t, p) + 1")
    gate = (TOP / "scripts/perf-gate.sh",)
    run(1, f"HEAD {SMALL} --cache hot", gate, INNORM_BENCH=str(BENCH))
    [base] = json.loads(Path("build/perf-gate/base.json").read_text())["cases"][0]["results"]
    assert (base["provider"], base["status"]) == ("mine", "ok")


def test_the_peers_say_what_they_lack():
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "bare"], check=True)
    words = "check --device cpu --shape 2x3x9 --providers"
    found, _ = rows(3, f"{words} cpu,torch-eager", INNORM_PYTHON="bare/bin/python")
    assert found["cpu"][0]["status"] == "ok"
    assert "has no PyTorch" in found["torch-eager"][0]["reason"]
    assert "torch-eager" not in rows(0, f"{words} all", INNORM_PYTHON="/no/python")[0]

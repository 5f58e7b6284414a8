"""One case, checked and timed, as a record of the result JSON."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from .case import Case, Inputs
from .check import Output, judge
from .compiling import compiled
from .inputs import inputs_of
from .timing import Replay, cold_sets, copy_replays, sample_in_turns

Row = dict[str, Any]

PROVIDERS: dict[str, Callable[[Case], Callable[..., Tensor]]] = {
    "torch-eager": Case.operation,
    "torch-compile": compiled,
}


def figure(value: float) -> float:
    return float(f"{min(value, 1e308):.5g}")


@contextmanager
def blaming(rows: list[Row]) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # noqa: BLE001 - a compiler's failures have no common type
        status = "skipped" if isinstance(error, torch.OutOfMemoryError) else "crashed"
        reason = f"{type(error).__name__}: {' '.join(str(error).split())}"[:600]
        for row in rows:
            if row["status"] == "ok":
                row.update(status=status, reason=reason)


def check(case: Case, inputs: Inputs, row: Row, y: Tensor) -> None:
    if y.dtype != case.dtype or not y.is_contiguous(memory_format=case.layout):
        row.update(status="wrong", reason=f"y is {y.dtype}, with strides {y.stride()}")
        return
    roundings = case.has_residual + case.has_activation + bool(case.steps)
    stored = (case.dtype,) * roundings
    output = Output(y, case.dtype, case.tolerance(row["provider"]), stored)
    [verdict] = judge(case, inputs, [output])
    for key in ("error_units", "max_abs_error"):
        row[key] = max(row.get(key, 0), figure(getattr(verdict, key)))
    if verdict.wrong:
        row.update(status="wrong", reason=verdict.reason())


def prepare(case: Case, sets: list[Inputs], row: Row) -> Replay | None:
    layer = PROVIDERS[row["provider"]](case)
    check(case, sets[0], row, layer(*sets[0]))
    if row["status"] != "ok":
        return None
    with torch.compiler.set_stance("fail_on_recompile"):
        return Replay(lambda i: layer(*sets[i]), len(sets), sets[0].x.is_cuda)


def timing_of(replay: Replay, moved_bytes: int) -> Row:
    return {
        "median_us": figure(replay.median_us()),
        "gb_per_s": figure(moved_bytes / replay.median_us() / 1e3),
        "samples_us": [figure(sample) for sample in replay.samples_us],
    }


def like_x(inputs: Inputs) -> dict[str, Tensor]:
    return {name: t for name, t in inputs._asdict().items() if t is not None and t.dim() > 2}


def cloned(inputs: Inputs) -> Inputs:
    return inputs._replace(**{name: tensor.clone() for name, tensor in like_x(inputs).items()})


def time_rows(case: Case, record: Row, device: str, cache_bytes: int) -> None:
    sets = [inputs_of(case, device)]
    moved = math.prod(case.shape) * case.dtype.itemsize * (1 + len(like_x(sets[0])))
    count = cold_sets(cache_bytes, moved)
    record.update(bytes=moved, buffer_sets=count, footprint_bytes=count * moved)
    sets += [cloned(sets[0]) for _ in range(count - 1)]
    copies = copy_replays(moved, count, device)
    timed = []
    for row in record["results"]:
        with blaming([row]):
            if replay := prepare(case, sets, row):
                timed.append((row, replay))

    sample_in_turns([*copies.values(), *(replay for _, replay in timed)])
    name = min(copies, key=lambda name: copies[name].median_us())
    record["copy"] = timing_of(copies[name], moved) | {"detail": name}
    for row, replay in timed:
        row["vs_copy"] = figure(replay.median_us() / copies[name].median_us())
        row.update(timing_of(replay, moved))
        check(case, sets[-1], row, replay.fresh_output())


def measure(case: Case, providers: list[str], device: str, cache_bytes: int) -> Row:
    rows = [{"provider": name, "peer": True, "status": "ok"} for name in providers]
    record = case.keys | {"results": rows}
    if reason := case.refusal():
        for row in rows:
            row.update(status="unsupported", reason=reason)
        return record
    with blaming(rows), torch.no_grad():
        time_rows(case, record, device, cache_bytes)
    return record

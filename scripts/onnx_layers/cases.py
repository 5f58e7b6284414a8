"""Turns the traced InstanceNormalization operations into a config's cases."""

import json
import math
from collections import Counter, defaultdict

from onnx import TensorProto

from . import ModelError
from .fusion import Keys, fuse, tidy
from .tensors import Op, doubts_of, spelled

DTYPES: dict[int, str] = {
    TensorProto.FLOAT: "fp32",
    TensorProto.FLOAT16: "fp16",
    TensorProto.BFLOAT16: "bf16",
    TensorProto.DOUBLE: "fp32",
}
MOST_AXES = 3  # of space, in a config
NAME_WIDTH = 72
NOT_A_CASE = {"GroupNormalization", "com.microsoft.GroupNorm", "com.microsoft.SkipGroupNorm"}
HINTS = {
    "BatchNormalization": "an instance norm with track_running_stats=True is exported as one",
    "ReduceMean": "the exporter may have decomposed the layers; export them whole",
    "MeanVarianceNormalization": "it may stand for an instance norm",
    "LayerNormalization": "over the axes of space, it may stand for an instance norm",
}
HINTS |= dict.fromkeys(
    sorted(NOT_A_CASE), "at operator set 17, PyTorch exports it as InstanceNormalization"
)


def listed(names: list[str]) -> str:
    """As many of the names as fit a line, and at least one."""
    count = 1
    while count < len(names) and len(", ".join(names[: count + 1])) <= NAME_WIDTH:
        count += 1
    more = f" and {len(names) - count} more" if count < len(names) else ""
    return ", ".join(names[:count]) + more


def _runs(op: Op) -> int:
    return math.prod(region.trips for region in op.region.chain())


def _absence(ops: list[Op]) -> str:
    counts = Counter(op.kind for op in ops)
    hints = [f"  it has {counts[k]} {k}: {hint}" for k, hint in HINTS.items() if counts[k]]
    return "\n".join(["the model has no InstanceNormalization layer", *hints])


def _require_shapes(layers: list[Op]) -> None:
    unknown = [op for op in layers if op.outputs[0].extents is None]
    if unknown:
        names = listed([op.name for op in unknown])
        doubts = doubts_of(op.outputs[0] for op in unknown)
        raise ModelError("\n  ".join([f"the shape is unknown for {names}", *doubts]))


def _bare_case(layer: Op, notes: list[str]) -> Keys:
    y = layer.outputs[0]
    extents, epsilon = y.extents or (), layer.attributes.get("epsilon", 1e-5)
    if len(extents) < 3:
        raise ModelError(f'"{layer.name}" has the shape {spelled(extents)}, with no axis of space')
    if y.element not in DTYPES:
        raise ModelError(f'the input of "{layer.name}" is not known to be a floating-point tensor')
    if not isinstance(epsilon, float | int) or not 0 <= epsilon < math.inf:
        raise ModelError(f'"{layer.name}" has an epsilon of {epsilon!r}; expected 0 or more')
    if y.element == TensorProto.DOUBLE:
        notes.append("float64, written as fp32")
    n, c, *space = extents
    if len(space) > MOST_AXES:
        space[: 1 - MOST_AXES] = [math.prod(space[: 1 - MOST_AXES])]
        notes.append("leading axes of space are joined, which is the same work")
    # As in a case's id, so that no two entries are one case.
    while len(space) > 1 and space[0] == 1:
        del space[0]
    return {"shape": spelled((n, c, *space)), "dtype": DTYPES[y.element], "epsilon": tidy(epsilon)}


def _entries(groups: dict[str, list[Op]]) -> list[Keys]:
    """No two get one name: --dtype would take them for one layer, and drop a count."""
    entries: dict[str, Keys] = {}
    for keys, layers in groups.items():
        name = listed(list(dict.fromkeys(op.name for op in layers)))
        while name in entries:
            name += f" #{len(entries) + 1}"
        entries[name] = {"name": name, **json.loads(keys), "count": sum(map(_runs, layers))}
    return list(entries.values())


def find_cases(ops: list[Op]) -> tuple[list[Keys], list[str]]:
    """The cases in the order of the model, and notes on whatever they do not hold exactly."""
    layers = [op for op in ops if op.kind == "InstanceNormalization" and op.outputs]
    if not layers:
        raise ModelError(_absence(ops))
    _require_shapes([op for op in layers if _runs(op)])
    # Backwards: where two layers meet in one Add, only the later one can have the other's result.
    taken: set[Op] = set()
    fused = {op: fuse(op, taken) for op in reversed(layers)}
    groups: dict[str, list[Op]] = defaultdict(list)
    noted: dict[str, list[str]] = defaultdict(list)
    for op in layers:
        if not _runs(op):
            notes = ["left out, as it never runs at these sizes"]
        elif 0 in (op.outputs[0].extents or ()):
            notes = ["left out, as its tensor is empty"]
        else:
            keys, note = fused[op]
            notes = [note, *(region.caveat for region in op.region.chain())]
            groups[json.dumps(_bare_case(op, notes) | keys)].append(op)
        for note in filter(None, notes):
            noted[note].append(op.name)
    for op in ops:
        if op.kind in NOT_A_CASE:
            noted[f"left out, as it is a {op.kind}; {HINTS[op.kind]}"].append(op.name)
    lines = [f"{listed(names)}: {note}" for note, names in noted.items()]
    if not groups:
        raise ModelError("\n  ".join(["no InstanceNormalization layer has any work", *lines]))
    return _entries(groups), lines

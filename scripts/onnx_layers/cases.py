"""Turns the norms of a traced model into a config's cases."""

import json
import math
from collections import Counter, defaultdict

from onnx import TensorProto

from . import ModelError
from .fusion import Keys, fuse, tidy
from .layers import Layer, find_layers, may_be_layer_norm
from .tensors import Op, doubts_of, spelled
from .weights import pre_bias

DTYPES: dict[int, str] = {
    TensorProto.FLOAT: "fp32",
    TensorProto.FLOAT16: "fp16",
    TensorProto.BFLOAT16: "bf16",
    TensorProto.DOUBLE: "fp32",
}
MOST_AXES = 3  # of space, in a config
NAME_WIDTH = 72
NOT_A_CASE = {"com.microsoft.GroupNorm", "com.microsoft.SkipGroupNorm"}
HINTS = {
    "BatchNormalization": "an instance norm with track_running_stats=True is exported as one",
    "ReduceMean": "the layers may be decomposed in an unknown way; export them whole",
    "MeanVarianceNormalization": "it may stand for an instance norm",
    "LayerNormalization": "over the axes of space, it may stand for an instance norm",
}
HINTS |= dict.fromkeys(
    sorted(NOT_A_CASE), "give the model as it was before onnxruntime optimised it"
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
    return "\n".join(
        ["the model has no InstanceNormalization or other instance or group norm", *hints]
    )


def _require_shapes(layers: list[Layer]) -> None:
    unknown = [layer for layer in layers if layer.y.extents is None]
    if unknown:
        names = listed([layer.op.name for layer in unknown])
        doubts = doubts_of(layer.y for layer in unknown)
        raise ModelError("\n  ".join([f"the shape is unknown for {names}", *doubts]))


def _bare_case(layer: Layer, notes: list[str]) -> Keys:
    y, name, epsilon = layer.y, layer.op.name, layer.epsilon
    extents = y.extents or ()
    if layer.groups and len(extents) == 2:
        extents += (1,)
    if len(extents) < 3:
        raise ModelError(f'"{name}" has the shape {spelled(extents)}, with no axis of space')
    if y.element not in DTYPES:
        raise ModelError(f'the input of "{name}" is not known to be a floating-point tensor')
    if not isinstance(epsilon, float | int) or not 0 <= epsilon < math.inf:
        raise ModelError(f'"{name}" has an epsilon of {epsilon!r}; expected 0 or more')
    if y.element == TensorProto.DOUBLE:
        notes.append("float64, written as fp32")
    n, c, *space = extents
    if len(space) > MOST_AXES:
        space[: 1 - MOST_AXES] = [math.prod(space[: 1 - MOST_AXES])]
        notes.append("leading axes of space are joined, which is the same work")
    # As in a case's id, so that no two entries are one case.
    while len(space) > 1 and space[0] == 1:
        del space[0]
    case = {"shape": spelled((n, c, *space)), "dtype": DTYPES[y.element], "epsilon": tidy(epsilon)}
    return case | ({} if layer.groups in (None, c) else {"groups": layer.groups})


def _has_pre_bias(layer: Layer, taken: set[Op]) -> bool:
    x = layer.x
    if not x or x.escapes or not layer.entries.issuperset(x.readers):
        return False
    add = pre_bias(x, layer.y)
    return add is not None and add.region is layer.op.region and add not in taken


def _surroundings(layers: list[Layer]) -> dict[Layer, tuple[Keys, list[str]]]:
    """The keys and notes for what each layer takes in. No operation goes to two layers."""
    weights = {layer: layer.weights() for layer in layers}
    taken = {op for affine in weights.values() for op in affine.steps}
    found = {}
    # Backwards: where two layers meet in one Add, only the later one can have the other's result.
    for layer, affine in reversed(weights.items()):
        keys: Keys = {} if affine.kind is True else {"affine": affine.kind}
        if _has_pre_bias(layer, taken):
            keys["pre_bias"] = True
        fused, note = fuse(affine.y, layer.op.region, taken)
        found[layer] = keys | fused, [affine.note, note]
    return found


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
    layers = find_layers(ops)
    if not layers:
        raise ModelError(_absence(ops))
    _require_shapes([layer for layer in layers if _runs(layer.op)])
    surroundings = _surroundings([layer for layer in layers if not may_be_layer_norm(layer)])
    groups: dict[str, list[Op]] = defaultdict(list)
    noted: dict[str, list[str]] = defaultdict(list)
    for layer in layers:
        op = layer.op
        if not _runs(op):
            notes = ["left out, as it never runs at these sizes"]
        elif may_be_layer_norm(layer):
            notes = ["left out, as nothing tells it from a layer norm"]
        elif 0 in (layer.y.extents or ()):
            notes = ["left out, as its tensor is empty"]
        else:
            keys, notes = surroundings[layer]
            notes += [region.caveat for region in op.region.chain()]
            groups[json.dumps(_bare_case(layer, notes) | keys)].append(op)
        for note in filter(None, notes):
            noted[note].append(op.name)
    for op in ops:
        if op.kind in NOT_A_CASE:
            noted[f"left out, as it is a {op.kind}; {HINTS[op.kind]}"].append(op.name)
    lines = [f"{listed(names)}: {note}" for note, names in noted.items()]
    if not groups:
        raise ModelError("\n  ".join(["no instance or group norm is left", *lines]))
    return _entries(groups), lines

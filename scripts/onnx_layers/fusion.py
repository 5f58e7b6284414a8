"""What follows a layer that the tool can fuse into it: a residual, and then an activation."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .tensors import Op, Region, Tensor, sole_reader

Keys = dict[str, Any]

VIEWS = {"Reshape", "Flatten", "Squeeze", "Unsqueeze"}
FLOAT_MAX = float(np.finfo(np.float32).max)


def tidy(number: float) -> float:
    """The shortest decimal that is the same float32: 1e-05 for 9.99999974e-06."""
    return float(str(np.float32(number))) + 0.0


def _sigmoid(y: Any) -> Any:
    return 1 / (1 + np.exp(-y))


_erf = np.vectorize(math.erf)

# Exporters order and group the steps of these in many ways, so they are known by their values.
PROBE = np.linspace(-6, 6, 49)
CURVES = {
    "sigmoid": _sigmoid(PROBE),
    "silu": PROBE * _sigmoid(PROBE),
    "wsilu": PROBE * _sigmoid(4 * PROBE),
    "gelu": PROBE * (1 + _erf(PROBE / math.sqrt(2))) / 2,
}
CURVE_SLACK = 1e-4  # admits a square root of 2 that was rounded to 16 bits
STEPS: dict[tuple[str, int], Callable[..., Any]] = {
    ("Add", 2): np.add,
    ("Mul", 2): np.multiply,
    ("Div", 2): np.divide,
    ("Sigmoid", 1): _sigmoid,
    ("Erf", 1): _erf,
}
MOST_STEPS = 6


def _leaky(alpha: float | None) -> Keys | None:
    if alpha is None or not abs(alpha) <= 1:
        return None
    return {"activation": "leaky_relu", "alpha": tidy(alpha)}


def _operand(op: Op, index: int, default: float | None = None) -> float | None:
    tensor = op.input(index)
    return tensor.scalar if tensor else default


def _clamp(op: Op) -> Keys | None:
    """The bounds are attributes before operator set 11, and inputs from then on."""
    low = _operand(op, 1, op.attributes.get("min", -math.inf))
    high = _operand(op, 2, op.attributes.get("max", math.inf))
    if low is None or high is None or not max(low, -FLOAT_MAX) <= min(high, FLOAT_MAX):
        return None
    bounds = {"min": low, "max": high}
    return {"activation": "clamp"} | {k: tidy(b) for k, b in bounds.items() if abs(b) < FLOAT_MAX}


def _gelu(op: Op) -> Keys | None:
    return {"activation": "gelu"} if op.attributes.get("approximate", b"none") == b"none" else None


def _swish(op: Op) -> Keys | None:
    name = {1.0: "silu", 4.0: "wsilu"}.get(op.attributes.get("alpha", 1.0))
    return {"activation": name} if name else None


ACTIVATIONS: dict[str, Callable[[Op], Keys | None]] = {
    "Relu": lambda op: {"activation": "relu"},
    "LeakyRelu": lambda op: _leaky(op.attributes.get("alpha", 0.01)),
    "PRelu": lambda op: _leaky(_operand(op, 1)),
    "Clip": _clamp,
    "Gelu": _gelu,
    "com.microsoft.Gelu": _gelu,
    "Swish": _swish,
}
# A layer that is left bare in front of one of these gets a note.
NOTABLE = {*ACTIVATIONS, "Sigmoid", "Tanh", "Elu", "Selu", "Celu", "Softplus", "Mish", "Pow"}
NOTABLE |= {"HardSigmoid", "HardSwish", "Mul", "Div"}


def _past_views(y: Tensor, region: Region) -> Tensor:
    while (op := sole_reader(y, region)) and op.kind in VIEWS:
        y = op.outputs[0]
    return y


def _curve(y: Tensor, region: Region) -> Keys | None:
    """Runs the steps after y on PROBE, until one tensor is left and it holds a known curve."""
    values = {y: PROBE}
    waiting = list(y.readers)

    def operands(op: Op) -> list[Any]:
        return [values.get(tensor, tensor.scalar) if tensor else None for tensor in op.inputs]

    for _ in range(MOST_STEPS):
        op = next((op for op in waiting if all(v is not None for v in operands(op))), None)
        step = STEPS.get((op.kind, len(op.inputs))) if op else None
        if not op or not step or not op.outputs or op.region is not region:
            return None
        if any(tensor.escapes for tensor in values):
            return None
        with np.errstate(all="ignore"):
            result = values[op.outputs[0]] = step(*operands(op))
        waiting = [other for other in waiting if other is not op]
        for name, curve in CURVES.items():
            if not waiting and np.allclose(result, curve, rtol=0, atol=CURVE_SLACK):
                return {"activation": name}
        waiting += op.outputs[0].readers
    return None


def _activation(y: Tensor, region: Region) -> Keys | None:
    op = sole_reader(y, region)
    if op and op.kind in ACTIVATIONS and op.input(0) is y:
        return ACTIVATIONS[op.kind](op)
    return _curve(y, region)


def _residual(y: Tensor, region: Region) -> Op | None:
    op = sole_reader(y, region)
    if not op or op.kind not in ("Add", "Sum") or len(op.inputs) != 2 or y.extents is None:
        return None
    others = [tensor for tensor in op.inputs if tensor and tensor is not y]
    return op if others and others[0].extents == y.extents else None


def _note(y: Tensor) -> str:
    kinds = sorted({op.kind for op in y.readers})
    if kinds == ["Add"] and any(t and t.extents is None for t in y.readers[0].inputs):
        return "no residual, as the shape of what is added is unknown"
    if not NOTABLE.intersection(kinds):
        return ""
    readers = ", ".join(kinds + ["the graph's output"] * y.escapes)
    return f"no activation, as the tool cannot fuse what reads the result ({readers})"


def fuse(y: Tensor, region: Region, taken: set[Op]) -> tuple[Keys, str]:
    """The case's keys, and a note on what stays outside. An Add in `taken` has its layer."""
    keys: Keys = {}
    y = _past_views(y, region)
    if (add := _residual(y, region)) and add not in taken:
        taken.add(add)
        keys["residual"] = True
        y = _past_views(add.outputs[0], region)
    if activation := _activation(y, region):
        return keys | activation, ""
    return keys, _note(y)

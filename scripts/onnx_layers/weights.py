"""Values for each channel that surround a norm: its scale and bias, and a bias ahead of it."""

from dataclasses import dataclass

from .tensors import Op, Region, Tensor, sole_reader


@dataclass
class Affine:
    kind: bool | str  # a config's `affine`
    steps: list[Op]
    y: Tensor
    note: str = ""


def _other(op: Op, y: Tensor) -> Tensor | None:
    others = [tensor for tensor in op.inputs if tensor is not y]
    return others[0] if len(others) == 1 else None


def _per_channel(weight: Tensor | None, y: Tensor) -> bool:
    """Whether it broadcasts to y as C, or N x C, values."""
    if not weight or weight.extents is None or len(y.shape or ()) < 2 or y.shape is None:
        return False
    padded = (1,) * (len(y.shape) - len(weight.extents)) + weight.extents
    n, c, *space = padded
    fits = len(padded) == len(y.shape) and n in (1, y.shape[0]) and c == y.shape[1]
    return fits and all(extent == 1 for extent in space)


def _applies(op: Op, kind: str, y: Tensor) -> bool:
    return op.kind == kind and bool(op.outputs) and _per_channel(_other(op, y), y)


def _steps(y: Tensor, region: Region) -> list[Op]:
    """A Mul and then an Add, or either. Of several Muls that share y, the first."""
    steps = []
    scalings = [op for op in y.readers if op.region is region and _applies(op, "Mul", y)]
    if scalings and scalings == y.readers and not y.escapes:
        steps.append(scalings[0])
        y = scalings[0].outputs[0]
    if (op := sole_reader(y, region)) and _applies(op, "Add", y):
        steps.append(op)
    return steps


def _computed(steps: list[Op], y: Tensor) -> bool:
    for op in steps:
        if (weight := _other(op, y)) and not weight.fixed:
            return True
        y = op.outputs[0]
    return False


def weights_after(y: Tensor, region: Region, affine: bool) -> Affine:
    """Stored weights, unless the norm has its own, and then those computed for each sample."""
    found = Affine(affine, [], y)

    def take(kind: bool | str, steps: list[Op]) -> None:
        if len(found.y.readers) > 1:
            found.note = "several scales share the norm, so counted once, with the first"
        found.kind, found.steps, found.y = kind, found.steps + steps, steps[-1].outputs[0]

    steps = _steps(y, region)
    if steps and not affine and not _computed(steps, y):
        take(len(steps) == 2 or {"Mul": "scale", "Add": "bias"}[steps[0].kind], steps)
        steps = _steps(found.y, region)
    if len(steps) == 2 and _computed(steps, found.y):
        take("sample", steps)
    return found


def scales_last_axis(y: Tensor) -> bool:
    """Whether weights follow that run along the last axis, as a layer norm's do."""
    for op in y.readers:
        weight = _other(op, y) if op.kind == "Mul" else None
        if not weight or not weight.shape or (weight.shape[-1] or 1) == 1:
            continue
        if weight.fixed or weight.shape[-2:-1] in ((), (1,)):
            return True
    return False


def pre_bias(x: Tensor, y: Tensor) -> Op | None:
    """The Add that makes x from a tensor like it and an embedding. y has the norm's channels."""
    add = x.writer
    if not add or add.kind != "Add" or len(add.inputs) != 2 or x.extents is None:
        return None
    if x.extents[:2] != (y.extents or ())[:2]:
        return None
    for whole, embedding in add.inputs, add.inputs[::-1]:
        if whole and embedding and whole.extents == x.extents != embedding.extents:
            return add if _per_channel(embedding, x) and not embedding.fixed else None
    return None

"""Recognises (x - mean) / sqrt(variance + epsilon), spelt out in reductions over space."""

from dataclasses import dataclass

from .tensors import Op, Tensor

Operand = Tensor | None


@dataclass
class Norm:
    x: Tensor
    epsilon: float
    parts: set[Op]


def _over_space(op: Op) -> bool:
    """While the rank is unknown, whether it may be."""
    x, given = op.input(0), op.input(1)
    axes = given.value if given else op.attributes.get("axes")
    if not x or axes is None or not op.attributes.get("keepdims", 1):
        return False
    if given:
        axes = axes.ravel().tolist()
    if x.shape is None:
        return bool(axes) and {0, 1}.isdisjoint(axes)
    rank = len(x.shape)
    return rank > 2 and sorted(axis % rank for axis in axes) == list(range(2, rank))


def _is(tensor: Operand, number: float) -> bool:
    return tensor is not None and tensor.scalar == number


class _Walk:
    """Each method goes back from a result to what it was made of, or gives None."""

    def __init__(self) -> None:
        self.parts: set[Op] = set()

    def operands(self, result: Operand, kind: str) -> tuple[Operand, Operand]:
        op = result.writer if result else None
        if not op or op.kind != kind or (kind == "ReduceMean" and not _over_space(op)):
            return None, None
        self.parts.add(op)
        return op.input(0), op.input(1)

    def power(self, result: Operand, exponent: float) -> Operand:
        base, given = self.operands(result, "Pow")
        return base if _is(given, exponent) else None

    def mean(self, result: Operand) -> Operand:
        pooled, _ = self.operands(result, "GlobalAveragePool")
        return pooled or self.operands(result, "ReduceMean")[0]

    def square(self, result: Operand) -> Operand:
        a, b = self.operands(result, "Mul")
        return a if a and a is b else self.power(result, 2)

    def root(self, result: Operand) -> Operand:
        return self.operands(result, "Sqrt")[0] or self.power(result, 0.5)

    def inverse_root(self, result: Operand) -> Operand:
        one, divisor = self.operands(result, "Div")
        inverted = divisor if _is(one, 1) else self.operands(result, "Reciprocal")[0]
        return self.root(inverted) or self.power(result, -0.5)

    def centred(self, result: Operand) -> Operand:
        x, mean = self.operands(result, "Sub")
        return x if self.mean(mean) is x else None

    def variance(self, result: Operand) -> Operand:
        first, second = self.operands(result, "Sub")
        x = self.square(self.mean(first))
        if x and self.mean(self.square(second)) is x:
            return x
        return self.centred(self.square(self.mean(result)))

    def norm(self, centred: Operand, radicand: Operand) -> Norm | None:
        x, terms = self.centred(centred), self.operands(radicand, "Add")
        for variance, epsilon in terms, terms[::-1]:
            if x and epsilon and epsilon.scalar is not None and self.variance(variance) is x:
                return Norm(x, epsilon.scalar, self.parts)
        return None


def spelt_out(op: Op) -> Norm | None:
    """The norm that ends in this operation."""
    walk, a, b = _Walk(), op.input(0), op.input(1)
    if op.kind == "Div" and op.outputs:
        return walk.norm(a, walk.root(b))
    if op.kind == "Mul" and op.outputs:
        return walk.norm(a, walk.inverse_root(b)) or walk.norm(b, walk.inverse_root(a))
    return None

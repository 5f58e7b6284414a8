"""What a provider is given: a case's keys, and then its tensors."""

import json
from typing import Any, NamedTuple

from . import _abi


class Step(NamedTuple):
    """A post-op: an activation, or an operator with a "number", a "channel" or a "tensor"."""

    name: str
    operand: str | None = None
    number: float = 0


def _steps_of(problem: _abi.Problem) -> tuple[Step, ...]:
    return tuple(
        Step(_abi.ACTIVATIONS[op.activation])
        if _abi.STEPS[op.step] == "activation"
        else Step(_abi.STEPS[op.step], _abi.OPERANDS[op.operand], op.number)
        for op in problem.post_ops
        if op.step
    )


class Problem:
    """A case. Each config key is an attribute, and so are those below."""

    shape: tuple[int, ...]  # N, C and the spatial sizes
    S: int  # their product
    backward: bool  # since `pass` is a keyword
    steps: tuple[Step, ...]  # `post_ops`, parsed
    device: str
    threads: int
    options: str | None  # after the colon of "name:options"
    candidate: str | None
    # Set it to the dtype in which values are stored between passes; the check allows for that.
    intermediate: str | None

    def __init__(self, job: _abi.Job) -> None:
        p = job.problem.contents
        defaults = {"pass": "forward", "stats": "computed", "post_ops": "none", "save_stats": False}
        keys = defaults | {"pre_bias": False} | json.loads(job.keys.decode(errors="replace"))
        vars(self).update(keys, groups=p.groups or p.c, alpha=p.alpha, min=p.min, max=p.max)
        vars(self).update(input_scale=p.input_scale, output_scale=p.output_scale)
        self.epsilon: float = p.epsilon
        self.shape = tuple(keys["shape"])
        self.S = p.spatial
        self.backward = bool(p.flags & _abi.BACKWARD)
        self.steps = _steps_of(p)
        self.device = "cuda" if job.stream else "cpu"
        self.threads = job.threads
        self.options = job.options and job.options.decode(errors="replace")
        self.candidate = job.candidate and job.candidate.decode(errors="replace")
        self.intermediate = None

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"a case has no {name!r}; it has {', '.join(sorted(vars(self)))}")

    def __repr__(self) -> str:
        return f"Problem({vars(self)})"


class Tensors:
    """The tool's own memory, in logical order; None where the case has no such tensor.

    The names are those of innorm_tensors. `operands` lists the arrays of the post-ops.
    """

    x: Any
    y: Any
    scale: Any
    bias: Any
    residual: Any
    mean: Any
    rstd: Any
    pre_bias: Any
    given_mean: Any
    given_variance: Any
    operands: list[Any]
    dy: Any
    dx: Any
    dscale: Any
    dbias: Any
    dresidual: Any
    dpre_bias: Any

    def __init__(self, arrays: dict[str, Any]) -> None:
        vars(self).update(arrays)

    def __setattr__(self, name: str, value: Any) -> None:
        if value is not vars(self).get(name):  # t.y += 1 is in place
            raise AttributeError(f"write t.{name}[...] = values, or return the new array")

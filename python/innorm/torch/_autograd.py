"""The registered operators, and their gradients.

An operator written in Python costs tens of microseconds a call. So where nothing is tracing, an
eager call goes straight to the same passes.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from . import _passes
from ._activation import Activation, finish
from ._passes import EAGER, FAKE, Inputs, Kind

_INPUTS = "Tensor x, Tensor? weight, Tensor? bias, Tensor? residual"
_KIND = "bool channels_last, SymInt groups, float eps, str activation, float alpha, float low, float high"


def _kind_of(flat: tuple[Any, ...]) -> Kind:
    return Kind(flat[0], flat[1], flat[2], Activation(*flat[3:]))


def _flat(kind: Kind) -> tuple[Any, ...]:
    return (kind.channels_last, kind.groups, kind.epsilon, *kind.activation)


def _forward(*arguments: Any, mode: str = _passes.OPERATOR) -> Any:
    return _passes.forward(arguments[:4], _kind_of(arguments[4:]), True, mode)


def _backward(dy: Tensor, *arguments: Any, mode: str = _passes.OPERATOR) -> Any:
    """An operator cannot return None, so an absent gradient is empty."""
    found = _passes.backward(dy, arguments[:4], arguments[4], _kind_of(arguments[5:]), mode)
    return tuple(dy.new_empty(0) if gradient is None else gradient for gradient in found)


def _register(name: str, function: Any, schema: str) -> Any:
    operator = torch.library.custom_op(f"innorm::{name}", function, mutates_args=(), schema=schema)
    operator.register_fake(functools.partial(function, mode=FAKE))
    return operator


_normalize = _register("normalize", _forward, f"({_INPUTS}, {_KIND}) -> (Tensor, Tensor)")
_normalize_backward = _register(
    "normalize_backward",
    _backward,
    f"(Tensor dy, {_INPUTS}, Tensor statistics, {_KIND}) -> (Tensor, Tensor, Tensor, Tensor)",
)
NORMALIZE = torch.ops.innorm.normalize.default


_PLAIN = frozenset((Tensor, torch.nn.Parameter, type(None)))


def is_eager(inputs: Inputs) -> bool:
    """Whether nothing would miss the operator: no compiler, subclass, fake tensor or mode."""
    return not (
        torch.compiler.is_compiling()
        or not _PLAIN.issuperset(map(type, inputs))
        or torch._C._len_torch_dispatch_stack()
        or torch._C._is_torch_function_mode_enabled()
    )


def is_transformed() -> bool:
    """Under torch.func, forward-mode AD or TorchScript's tracer, which need PyTorch's own."""
    return bool(
        torch._C._are_functorch_transforms_active()
        or torch.autograd.forward_ad._current_level >= 0
        or torch._C._get_tracing_state()
    )


def _differentiable_gradients(dy: Tensor, inputs: Inputs, kind: Kind) -> list[Tensor | None]:
    """For a second derivative, as a gradient penalty takes: PyTorch's own, from the start."""

    def layer(*given: Tensor) -> Tensor:
        rest = iter(given)
        x, weight, bias, residual = (None if t is None else next(rest).float() for t in inputs)
        y = functional.group_norm(x.contiguous(), kind.groups, weight, bias, kind.epsilon)  # type: ignore[union-attr]
        return finish(y, kind.activation, residual).to(dy.dtype)

    found = iter(torch.func.vjp(layer, *(t for t in inputs if t is not None))[1](dy))
    return [None if t is None else next(found) for t in inputs]


def _gradients(context: Any, dy: Tensor) -> list[Tensor | None]:
    saved = context.saved_tensors  # checkpointing lets them be unpacked once
    inputs: Inputs = saved[:4]
    kind: Kind = context.kind
    if torch.is_grad_enabled() or is_transformed():
        return _differentiable_gradients(dy, inputs, kind)
    if type(dy) is Tensor and is_eager(inputs):
        found = list(_passes.backward(dy, inputs, saved[4], kind, EAGER))
    else:
        found = list(_normalize_backward(dy, *inputs, saved[4], *_flat(kind)))
    if kind.activation.name == "none":
        found[3] = dy
    # Autograd itself converts a gradient to its weight's dtype.
    return [None if t is None else gradient for t, gradient in zip(inputs, found, strict=True)]


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    ctx.save_for_backward(*inputs[:4], *output[1:])
    ctx.mark_non_differentiable(*output[1:])
    ctx.kind = _kind_of(inputs[4:])


def _operator_gradients(context: Any, dy: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
    return (*_gradients(context, dy), *[None] * len(_flat(context.kind)))


_normalize.register_autograd(_operator_gradients, setup_context=_save)


class _Eager(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, kind: Kind, *inputs: Any) -> Tensor:
        y, statistics = _passes.forward(inputs, kind, True, EAGER)
        context.save_for_backward(*inputs, statistics)
        context.kind = kind
        return y

    @staticmethod
    def backward(context: Any, *dy: Tensor) -> tuple[Tensor | None, ...]:
        return (None, *_gradients(context, dy[0]))


# Function.apply adds only what torch.func needs.
_apply_eager: Callable[..., Tensor] = super(torch.autograd.Function, _Eager).apply


def normalize(inputs: Inputs, kind: Kind, eager: bool) -> Tensor:
    if not eager:
        y: Tensor = _normalize(*inputs, *_flat(kind))[0]
        return y
    if torch.is_grad_enabled():
        for tensor in inputs:
            if tensor is not None and tensor.requires_grad:
                return _apply_eager(kind, *inputs)
    return _passes.forward(inputs, kind, False, EAGER)[0]

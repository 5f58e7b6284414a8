"""The registered operators, and their gradients.

An operator written in Python costs tens of microseconds a call. So where nothing is tracing, an
eager call goes straight to the same passes.
"""

import functools
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from . import _passes
from ._activation import Activation, finish
from ._passes import Kind

Inputs = tuple[Tensor, Tensor | None, Tensor | None, Tensor | None]

_INPUTS = "Tensor x, Tensor? weight, Tensor? bias, Tensor? residual"
_KIND = "bool channels_last, SymInt groups, float eps, str activation, float alpha, float low, float high"


def _kind_of(flat: tuple[Any, ...]) -> Kind:
    return Kind(flat[0], flat[1], flat[2], Activation(*flat[3:]))


def _flat(kind: Kind) -> tuple[Any, ...]:
    return (kind.channels_last, kind.groups, kind.epsilon, *kind.activation)


def _forward(*arguments: Any, run: bool = True) -> Any:
    return _passes.forward(arguments[:4], _kind_of(arguments[4:]), True, run=run)


def _backward(dy: Tensor, *arguments: Any, run: bool = True) -> Any:
    """An operator cannot return None, so an absent gradient is empty."""
    found = _passes.backward(dy, arguments[:4], arguments[4:6], _kind_of(arguments[6:]), run=run)
    return tuple(dy.new_empty(0) if gradient is None else gradient for gradient in found)


def _register(name: str, function: Any, schema: str) -> Any:
    operator = torch.library.custom_op(f"innorm::{name}", function, mutates_args=(), schema=schema)
    operator.register_fake(functools.partial(function, run=False))
    return operator


_normalize = _register("normalize", _forward, f"({_INPUTS}, {_KIND}) -> (Tensor, Tensor, Tensor)")
_normalize_backward = _register(
    "normalize_backward",
    _backward,
    f"(Tensor dy, {_INPUTS}, Tensor mean, Tensor rstd, {_KIND}) -> (Tensor, Tensor, Tensor, Tensor)",
)
OPERATOR = torch.ops.innorm.normalize.default


def is_plain(*tensors: Tensor | None) -> bool:
    """Whether nothing would miss the operator: no subclass, fake tensor or mode."""
    for tensor in tensors:
        if tensor is not None and type(tensor) not in (Tensor, torch.nn.Parameter):
            return False
    return not (torch._C._len_torch_dispatch_stack() or torch._C._is_torch_function_mode_enabled())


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
    *saved, mean, rstd = context.saved_tensors
    inputs: Inputs = tuple(saved)
    kind: Kind = context.kind
    if torch.is_grad_enabled() or is_transformed():
        return _differentiable_gradients(dy, inputs, kind)
    if is_plain(dy, *inputs) and not torch.compiler.is_compiling():
        found = list(_passes.backward(dy, inputs, (mean, rstd), kind, eager=True))
    else:
        found = list(_normalize_backward(dy, *inputs, mean, rstd, *_flat(kind)))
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


class _Eager(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    @staticmethod
    def forward(context: Any, kind: Kind, *inputs: Any) -> Tensor:
        y, mean, rstd = _passes.forward(inputs, kind, True, eager=True)
        context.save_for_backward(*inputs, mean, rstd)
        context.kind = kind
        return y

    @staticmethod
    def backward(context: Any, *dy: Tensor) -> tuple[Tensor | None, ...]:
        return (None, *_gradients(context, dy[0]))


def normalize(inputs: Inputs, kind: Kind) -> Tensor:
    y: Tensor
    if torch.compiler.is_compiling() or not is_plain(*inputs):
        y = _normalize(*inputs, *_flat(kind))[0]
    elif torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in inputs):
        y = _Eager.apply(kind, *inputs)
    else:
        y = _passes.forward(inputs, kind, False, eager=True)[0]
    return y

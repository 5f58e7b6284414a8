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
_PLAIN = (Tensor, torch.nn.Parameter)


def is_eager(tensors: tuple[Tensor | None, ...]) -> bool:
    """Whether nothing would miss the operator: no compiler, mode, subclass or lazy negation."""
    if (
        torch.compiler.is_compiling()
        or torch._C._len_torch_dispatch_stack()
        or torch._C._is_torch_function_mode_enabled()
    ):
        return False
    for t in tensors:
        if t is not None and (type(t) not in _PLAIN or t.is_neg()):
            return False
    return True


def is_transformed() -> bool:
    """Under torch.func, forward-mode AD or TorchScript's tracer, which need PyTorch's own."""
    return bool(
        torch._C._are_functorch_transforms_active()
        or torch.autograd.forward_ad._current_level >= 0
        or (not torch.compiler.is_compiling() and torch._C._get_tracing_state())
    )


def _differentiable_gradients(dy: Tensor, inputs: Inputs, kind: Kind) -> list[Tensor | None]:
    """For a second derivative, as a gradient penalty takes: PyTorch's own, from the start."""
    with torch.enable_grad():
        # Views, since one tensor may be two of the inputs.
        own: list[Any] = [None if t is None else t.view_as(t).float() for t in inputs]
        y = functional.group_norm(own[0].contiguous(), kind.groups, own[1], own[2], kind.epsilon)
        y = finish(y, kind.activation, own[3])
    wanted = [t for t in own if t is not None and t.requires_grad]
    found = iter(torch.autograd.grad(y, wanted, dy.float(), create_graph=True) if wanted else ())
    return [next(found) if t is not None and t.requires_grad else None for t in own]


def _remember(context: Any, inputs: tuple[Any, ...], statistics: Any, kind: Kind) -> None:
    """With no activation the residual's gradient is dy, so its values may change meanwhile."""
    context.kind = kind
    context.passes_dy = inputs[3] is not None and kind.activation.name == "none"
    context.save_for_backward(*inputs[:3], None if context.passes_dy else inputs[3], statistics)


def _gradients(context: Any, dy: Tensor) -> list[Tensor | None]:
    saved = context.saved_tensors  # checkpointing lets them be unpacked once
    inputs, statistics, kind = saved[:4], saved[4], context.kind
    if torch.is_grad_enabled() or is_transformed():
        found = _differentiable_gradients(dy, inputs, kind)
    elif is_eager((dy, *inputs)) and not dy._is_zerotensor():
        found = list(_passes.backward(dy, inputs, statistics, kind, EAGER))
    else:
        made = _normalize_backward(dy, *inputs, statistics, *_flat(kind))
        found = [None if t is None else gradient for t, gradient in zip(inputs, made, strict=True)]
    # Autograd itself converts a gradient to its input's dtype.
    return [*found[:3], dy if context.passes_dy else found[3]]


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    _remember(ctx, inputs, output[1], _kind_of(inputs[4:]))
    ctx.mark_non_differentiable(output[1])


def _operator_gradients(context: Any, dy: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
    return (*_gradients(context, dy), *[None] * len(_flat(context.kind)))


_normalize.register_autograd(_operator_gradients, setup_context=_save)


class _Eager(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, kind: Kind, *inputs: Any) -> Tensor:
        y, statistics = _passes.forward(inputs, kind, True, EAGER)
        _remember(context, inputs, statistics, kind)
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

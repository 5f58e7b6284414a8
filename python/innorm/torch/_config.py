"""A config of the norms that a model runs."""

import json
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.utils.weak
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from ._activation import NONE, Activation, of_module
from ._autograd import NORMALIZE
from ._passes import is_channels_last
from ._plans import DTYPES

# Each function's leading arguments, and the module that does the same.
_ACTIVATIONS: dict[str, tuple[str, Callable[..., nn.Module]]] = {
    "relu": ("", nn.ReLU),
    "relu6": ("", nn.ReLU6),
    "silu": ("", nn.SiLU),
    "sigmoid": ("", nn.Sigmoid),
    "gelu": ("approximate", nn.GELU),
    "leaky_relu": ("negative_slope", nn.LeakyReLU),
    "hardtanh": ("min_val max_val", nn.Hardtanh),
}
_RUNNING = "running_mean running_var"
_NORMS = {
    functional.instance_norm: f"input {_RUNNING} weight bias use_input_stats momentum eps",
    torch.instance_norm: f"input weight bias {_RUNNING} use_input_stats momentum eps",
    functional.group_norm: "input num_groups weight bias eps",
    torch.group_norm: "input num_groups weight bias eps",
    NORMALIZE: "input weight bias residual _ num_groups eps name alpha low high",
}


@dataclass
class _Layer:
    name: str
    keys: dict[str, Any]
    activation: Activation
    uses: int = 0  # of its output
    followed_by: Activation | None = None

    def case(self) -> dict[str, Any]:
        fuses = self.activation == NONE and self.uses == 1
        name, alpha, low, high = (fuses and self.followed_by) or self.activation
        keys = {"leaky_relu": {"alpha": alpha}, "clamp": {"min": low, "max": high}}.get(name, {})
        bounded = {key: value for key, value in keys.items() if abs(value) != float("inf")}
        return self.keys | ({} if name == "none" else {"activation": name, **bounded})


def _keys_of(given: dict[str, Any], y: Tensor) -> dict[str, Any]:
    x = given["input"]
    space = list(x.shape[2:]) or [1]
    space = [x.shape[2:-2].numel(), *space[-2:]] if len(space) > 3 else space
    weights = given.get("weight") is not None, given.get("bias") is not None
    keys = {
        "shape": "x".join(map(str, (*x.shape[:2], *space))),
        "dtype": DTYPES.get(y.dtype, "fp32"),
        "format": "nhwc" if is_channels_last(x.shape, x.stride()) else "nchw",
        "epsilon": float(given.get("eps", 1e-5)),
        "affine": {(True, False): "scale", (False, True): "bias"}.get(weights, all(weights)),
    }
    if given.get("num_groups", x.shape[1]) != x.shape[1]:
        keys["groups"] = int(given["num_groups"])
    if given.get("residual") is not None:
        keys["residual"] = True
    if not given.get("use_input_stats", True):
        keys["stats"] = "given"
    return keys


class _Recorder(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        self.layers: list[_Layer] = []
        self.outputs = torch.utils.weak.WeakIdKeyDictionary()
        self.places = [""]  # the modules that are running

    def __torch_function__(
        self, function: Any, _types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        keywords = keywords or {}
        result = function(*arguments, **keywords)
        if any(isinstance(value, Tensor) for value in tree_leaves(result)):
            self.note_uses(function, arguments, keywords, result)
        if function in _NORMS:
            given = dict(zip(_NORMS[function].split(), arguments, strict=False)) | keywords
            self.note_norm(given, result if isinstance(result, Tensor) else result[0])
        return result

    def note_norm(self, given: dict[str, Any], y: Tensor) -> None:
        fused = (given[key] for key in Activation._fields)
        activation = Activation(*fused) if "name" in given else NONE
        if y.numel():
            self.layers.append(_Layer(self.places[-1], _keys_of(given, y), activation))
            self.outputs[y] = self.layers[-1]

    def note_uses(self, function: Any, arguments: Any, keywords: Any, result: Any) -> None:
        name = getattr(function, "__name__", "").rstrip("_")
        for value in tree_leaves((arguments, keywords)):
            if not isinstance(value, Tensor) or value not in self.outputs:
                continue
            if name.startswith("dropout") and result is value:  # it is switched off
                continue
            layer = self.outputs.pop(value) if result is value else self.outputs[value]
            layer.uses += 1
            if name in _ACTIVATIONS:
                names, module = _ACTIVATIONS[name]
                settings = dict(zip(names.split(), arguments[1:], strict=False))
                settings |= {key: keywords[key] for key in names.split() if key in keywords}
                layer.followed_by = of_module(module(**settings))

    def watch(self, name: str, module: nn.Module) -> list[Any]:
        def leave(*_: Any) -> None:
            self.places.pop()

        return [
            module.register_forward_pre_hook(lambda *_: self.places.append(name)),
            module.register_forward_hook(leave, always_call=True),
        ]


def _record(model: nn.Module, inputs: Any, keywords: Any) -> list[_Layer]:
    recorder = _Recorder()
    buffers = [
        (module._buffers, name, buffer)
        for module in model.modules()
        for name, buffer in module._buffers.items()
        if buffer is not None and not nn.parameter.is_lazy(buffer)
    ]
    hooks = [
        hook
        for name, module in model.named_modules()
        if not isinstance(module, torch.jit.ScriptModule)
        for hook in recorder.watch(name, module)
    ]
    try:
        for owner, name, buffer in buffers:
            owner[name] = buffer.clone()
        with torch.compiler.set_stance("force_eager"), recorder:
            result = model(*inputs, **keywords)
    finally:
        for hook in hooks:
            hook.remove()
        for owner, name, buffer in buffers:
            owner[name] = buffer
    recorder.note_uses(None, (result,), {}, None)
    return recorder.layers


def config_from(model: nn.Module, *inputs: Any, **keywords: Any) -> dict[str, Any]:
    """Runs a model once, and returns a config of its instance and group norms, for json.dump.

    Equal layers make one case, with their count and the first one's name. An activation is part of
    a case where it alone reads the norm's output. float64 becomes fp32.
    The model's buffers are left as they were.
    """
    cases: dict[str, dict[str, Any]] = {}
    for layer in _record(model, inputs, keywords):
        case = layer.case()
        named = {"name": layer.name} if layer.name else {}
        cases.setdefault(json.dumps(case), named | case | {"count": 0})["count"] += 1
    if not cases:
        warnings.warn("the model ran no instance or group norm outside TorchScript", stacklevel=2)
    return {"name": type(model).__name__, "cases": list(cases.values())}

"""libinnorm's plans, and running one on PyTorch's tensors."""

import ctypes
import functools
import math
import struct
import threading
import weakref
from ctypes import byref, c_char_p, c_size_t, c_void_p, sizeof

import torch
from torch import Tensor

from .. import _abi, _library
from ._activation import Activation

MAX_PLANS = 256
DTYPES = {torch.float32: "fp32", torch.float16: "fp16", torch.bfloat16: "bf16"}
_MAX_WORKSPACES = 8

_innorm = _library.load()
_run = _innorm.innorm_run
_run.argtypes = (c_void_p, c_char_p, c_void_p, c_void_p)
_innorm.innorm_workspace_size.restype = c_size_t

# innorm_tensors, packed, which takes a fraction of the time that a Structure does. The forward
# pass's fields come first.
_FORWARD = struct.Struct("N8P")
_BACKWARD = struct.Struct(f"N8P{_abi.Tensors.dy.offset - _FORWARD.size}x5P")


def _address(tensor: Tensor | None) -> int:
    return 0 if tensor is None else tensor.data_ptr()


class Plan:
    def __init__(self, problem: _abi.Problem, device: torch.device, threads: int) -> None:
        self.device, self.on_gpu = device, device.type == "cuda"
        self.handle = c_void_p()
        self.workspaces: dict[int, Tensor] = {}
        options = _abi.Options(sizeof(_abi.Options), self.on_gpu, threads)
        why = _abi.Message()
        with torch.cuda.device(device if self.on_gpu else -1):
            status = _innorm.innorm_plan_create(
                byref(problem), byref(options), byref(self.handle), byref(why)
            )
        if status != _abi.OK:
            raise RuntimeError(f"innorm, on {device}: {why.text.decode()}")
        weakref.finalize(self, _innorm.innorm_plan_destroy, self.handle).atexit = False
        self.workspace_bytes = _innorm.innorm_workspace_size(self.handle)

    def workspace(self, user: int, keeps: bool) -> Tensor | None:
        """One serves a stream, or a CPU's thread. A graph gets its own, which it zeroes."""
        if not self.workspace_bytes:
            return None
        keeps = keeps and not (self.on_gpu and torch.cuda.is_current_stream_capturing())
        found = self.workspaces.get(user) if keeps else None
        if found is None:
            found = torch.zeros(self.workspace_bytes, dtype=torch.uint8, device=self.device)
            if keeps and len(self.workspaces) >= _MAX_WORKSPACES:
                self.workspaces.clear()
            if keeps:
                self.workspaces[user] = found
        return found

    def run(
        self,
        tensors: tuple[Tensor | None, ...],
        gradients: tuple[Tensor | None, ...],
        keeps_workspace: bool,
    ) -> None:
        """x, y, scale, bias, residual, mean and rstd; then dy, dx, dscale, dbias and dresidual."""
        if self.on_gpu and torch.cuda.current_device() != self.device.index:
            with torch.cuda.device(self.device):
                self.run(tensors, gradients, keeps_workspace)
            return
        stream = torch.cuda.current_stream().cuda_stream if self.on_gpu else None
        workspace = self.workspace(
            threading.get_ident() if stream is None else stream, keeps_workspace
        )
        layout = _BACKWARD if gradients else _FORWARD
        packed = layout.pack(layout.size, *map(_address, (*tensors, workspace, *gradients)))
        why = _abi.Message()
        if _run(self.handle, packed, stream, ctypes.addressof(why)) != _abi.OK:
            raise RuntimeError(f"innorm: {why.text.decode()}")


@functools.lru_cache(maxsize=MAX_PLANS)
def _plan(
    shape: torch.Size,
    dtype: torch.dtype,
    device: torch.device,
    threads: int,
    kind: tuple[bool, int, float, Activation],
    backward: bool,
) -> Plan:
    channels_last, groups, epsilon, activation = kind
    code = _abi.DTYPES.index(DTYPES[dtype])
    problem = _abi.Problem(
        size=sizeof(_abi.Problem),
        n=shape[0],
        c=shape[1],
        spatial=math.prod(shape[2:]),
        epsilon=epsilon,
        dtype=code,
        output_dtype=code,
        format=_abi.FORMATS.index("nhwc" if channels_last else "nchw"),
        activation=_abi.ACTIVATIONS.index(activation.name),
        alpha=activation.alpha,
        min=activation.low,
        max=activation.high,
        groups=groups,
        flags=_abi.BACKWARD * backward,
    )
    return Plan(problem, device, threads)


def plan_for(x: Tensor, kind: tuple[bool, int, float, Activation], backward: bool) -> Plan:
    return _plan(x.shape, x.dtype, x.device, torch.get_num_threads(), kind, backward)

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
_BACKWARD = struct.Struct(f"{_abi.Tensors.dy.offset - _FORWARD.size}x5P")
_BACKWARD_END = _FORWARD.size + _BACKWARD.size


class Plan:
    def __init__(self, problem: _abi.Problem, device: torch.device, threads: int) -> None:
        self.device, self.on_gpu = device, device.type == "cuda"
        self.handle = c_void_p()
        self.workspaces: dict[int, Tensor] = {}
        options = _abi.Options(sizeof(_abi.Options), self.on_gpu, threads)
        self.why = _abi.Message()
        self.why_address = ctypes.addressof(self.why)
        with torch.cuda.device(device if self.on_gpu else -1):
            status = _innorm.innorm_plan_create(
                byref(problem), byref(options), byref(self.handle), byref(self.why)
            )
        if status != _abi.OK:
            raise RuntimeError(f"innorm, on {device}: {self.why.text.decode()}")
        weakref.finalize(self, _innorm.innorm_plan_destroy, self.handle).atexit = False
        self.statistic_bytes = problem.n * problem.groups * sizeof(ctypes.c_float)
        self.workspace_bytes = _innorm.innorm_workspace_size(self.handle)

    def workspace(self, user: int, keeps: bool) -> Tensor:
        """One serves a stream, or a CPU's thread. A graph gets its own, which it zeroes."""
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
        tensors: tuple[Tensor, Tensor | None, Tensor | None, Tensor | None, Tensor | None],
        statistics: Tensor | None,
        gradients: tuple[Tensor | None, ...],
        keeps_workspace: bool,
    ) -> None:
        """x, y, scale, bias and residual; mean above rstd; dy, dx, dscale, dbias and dresidual."""
        stream = None
        if self.on_gpu:
            if torch.cuda.current_device() != self.device.index:
                with torch.cuda.device(self.device):
                    return self.run(tensors, statistics, gradients, keeps_workspace)
            stream = torch._C._cuda_getCurrentRawStream(self.device.index)
        workspace = None
        if self.workspace_bytes:
            user = threading.get_ident() if stream is None else stream
            workspace = self.workspace(user, keeps_workspace)
        x, y, scale, bias, residual = tensors
        mean = 0 if statistics is None else statistics.data_ptr()
        packed = _FORWARD.pack(
            _BACKWARD_END if gradients else _FORWARD.size,
            x.data_ptr(),
            0 if y is None else y.data_ptr(),
            0 if scale is None else scale.data_ptr(),
            0 if bias is None else bias.data_ptr(),
            0 if residual is None else residual.data_ptr(),
            mean,
            mean and mean + self.statistic_bytes,
            0 if workspace is None else workspace.data_ptr(),
        )
        if gradients:
            packed += _BACKWARD.pack(*[0 if t is None else t.data_ptr() for t in gradients])
        if _run(self.handle, packed, stream, self.why_address) != _abi.OK:
            raise RuntimeError(f"innorm: {self.why.text.decode()}")
        return None


@functools.lru_cache(maxsize=MAX_PLANS)
def plan_for(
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

"""PyTorch's side of Arrays."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils.dlpack import from_dlpack

from . import _dlpack
from ._forms import Form
from ._provider import Unsupported


class TorchArrays:
    kind: type = torch.Tensor
    device = (_dlpack.CPU, 0)

    def __init__(self, threads: int) -> None:
        torch.set_num_threads(threads)

    def view(self, address: int, form: Form) -> Any:
        return from_dlpack(_dlpack.capsule(address, form, *self.device))

    def address(self, array: Any) -> int:
        return int(array.data_ptr())

    def strides(self, array: Any) -> tuple[int, ...]:
        return tuple(array.stride())

    def copy(self, to: Any, source: Any) -> None:
        self.call(to.copy_, source.detach())

    def is_capturing(self) -> bool:
        return False

    def close(self) -> None:
        pass

    def call(self, function: Callable[[Any], Any], argument: Any) -> Any:
        return function(argument)


class CudaArrays(TorchArrays):
    """The tool captures the graphs, so PyTorch does not know that one may write to memory which its
    calls have freed. A pool for each candidate keeps that memory from everybody else."""

    def __init__(self, stream: int) -> None:
        if not torch.cuda.is_available():
            raise Unsupported(f"PyTorch {torch.__version__} cannot use the GPU")
        self.device = (_dlpack.CUDA, torch.cuda.current_device())
        self.stream = torch.cuda.ExternalStream(stream)
        torch.cuda.empty_cache()
        self.pool = torch.cuda.MemPool()

    def is_capturing(self) -> bool:
        with torch.cuda.stream(self.stream):
            return bool(torch.cuda.is_current_stream_capturing())

    def call(self, function: Callable[[Any], Any], argument: Any) -> Any:
        with (
            torch.cuda.stream(self.stream),
            torch.cuda.use_mem_pool(self.pool),
            torch.autograd.set_multithreading_enabled(False),  # the pool is this thread's alone
        ):
            return function(argument)

    def close(self) -> None:
        del self.pool

#!/usr/bin/env python3
"""Calls libinnorm on PyTorch tensors, on the GPU if there is one, and checks it against PyTorch."""

import argparse
import ctypes
import itertools
import sys
import weakref
from collections.abc import Iterator
from ctypes import byref, c_char_p, c_double, c_float, c_int, c_int64, c_size_t, c_uint32, c_void_p

import torch

# From innorm.h.
DEVICES = {"cpu": 0, "cuda": 1}
DTYPES = {torch.float32: 0, torch.float16: 1, torch.bfloat16: 2}
NCHW, NHWC = 0, 1
MESSAGE_BYTES = 256


class Problem(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        *((name, c_int64) for name in ("n", "c", "spatial")),
        ("epsilon", c_double),
        *((name, c_int) for name in ("dtype", "output_dtype", "format", "activation")),
        *((name, c_float) for name in ("alpha", "min", "max", "input_scale", "output_scale")),
        ("reserved", c_uint32),
    )


class Options(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("device", c_int), ("threads", c_int), ("tuning", c_char_p))


class Tensors(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        *((name, c_void_p) for name in ("x", "y", "scale", "bias", "residual", "mean", "rstd")),
        ("workspace", c_void_p),
    )


def layout_of(x: torch.Tensor) -> int:
    if x.is_contiguous():
        return NCHW
    if x.movedim(1, -1).is_contiguous():
        return NHWC
    raise ValueError("the tensor is neither contiguous nor channels-last")


class InstanceNorm:
    """A plan and its workspace for tensors like `x`. It serves one stream at a time."""

    def __init__(self, library: ctypes.CDLL, x: torch.Tensor, epsilon: float = 1e-5) -> None:
        self.library = library
        self.kind = (x.shape, x.dtype, x.device, layout_of(x))
        self.plan = c_void_p()
        problem = Problem(ctypes.sizeof(Problem), *x.shape[:2], x.shape[2:].numel(), epsilon)
        problem.dtype = problem.output_dtype = DTYPES[x.dtype]
        problem.format = layout_of(x)
        options = Options(ctypes.sizeof(Options), DEVICES[x.device.type])
        with torch.cuda.device_of(x):
            self.call("innorm_plan_create", byref(problem), byref(options), byref(self.plan))
        weakref.finalize(self, library.innorm_plan_destroy, self.plan)
        library.innorm_workspace_size.restype = c_size_t
        size = library.innorm_workspace_size(self.plan)
        self.workspace = torch.zeros(size, dtype=torch.uint8, device=x.device)

    def call(self, function: str, *arguments: object) -> None:
        why = ctypes.create_string_buffer(MESSAGE_BYTES)
        if self.library[function](*arguments, why) != 0:
            raise RuntimeError(f"{function}: {why.value.decode()}")

    def __call__(self, x: torch.Tensor, scale: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        if (x.shape, x.dtype, x.device, layout_of(x)) != self.kind:
            raise ValueError("the plan was made for another kind of tensor")
        for w in (scale, bias):
            if (w.shape, w.stride(), w.dtype, w.device) != (
                x.shape[1:2],
                (1,),
                torch.float32,
                x.device,
            ):
                raise ValueError("scale and bias must be C contiguous float32 values on x's device")
        y = torch.empty_like(x)
        tensors = Tensors(ctypes.sizeof(Tensors), *(t.data_ptr() for t in (x, y, scale, bias)))
        tensors.workspace = self.workspace.data_ptr()
        with torch.cuda.device_of(x):
            stream = torch.cuda.current_stream().cuda_stream if x.is_cuda else None
            self.call("innorm_run", self.plan, byref(tensors), c_void_p(stream))
        return y


def agrees(y: torch.Tensor, x: torch.Tensor, scale: torch.Tensor, bias: torch.Tensor) -> bool:
    expected = torch.nn.functional.instance_norm(
        x.double().contiguous(), weight=scale.double(), bias=bias.double()
    )
    return bool(torch.allclose(y.double(), expected, rtol=torch.finfo(y.dtype).eps, atol=1e-4))


def trials(library: ctypes.CDLL, x: torch.Tensor) -> Iterator[tuple[str, bool]]:
    weights = torch.randn(2, x.shape[1], device=x.device).unbind()
    norm = InstanceNorm(library, x)
    yield "call", agrees(norm(x, *weights), x, *weights)
    if not x.is_cuda:
        return

    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        x.normal_(-1, 3)
        y = norm(x, *weights)
    side.synchronize()
    yield "side stream", agrees(y, x, *weights)

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = norm(x, *weights)
    for mean in (2, -3):
        x.normal_(mean, 2)
        graph.replay()
        yield "graph replay", agrees(y, x, *weights)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", nargs="?", default="libinnorm.so.0", help="the library's path")
    try:
        library = ctypes.CDLL(parser.parse_args().library)
    except OSError as error:
        parser.error(f"{error}; give its path, such as build/lib/libinnorm.so")
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    shapes = ((4, 64, 28, 28), (2, 5, 7, 9), (1, 16, 256, 256))
    layouts = (torch.contiguous_format, torch.channels_last)
    wrong = 0
    for shape, dtype, layout in itertools.product(shapes, DTYPES, layouts):
        x = (torch.randn(shape, device=device) + 1).to(dtype).contiguous(memory_format=layout)
        for how, ok in trials(library, x):
            print("ok   " if ok else "WRONG", device, shape, dtype, layout, how)
            wrong += not ok
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())

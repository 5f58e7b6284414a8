"""A Triton plugin for innorm-bench: a program to each nchw instance, which it reads once.

innorm-bench --plugin plugin_triton.py --shape 32x64x56x56

Without a GPU, add `--device cpu` and set TRITON_INTERPRET=1.
"""

from collections.abc import Callable

import innorm
import triton
import triton.language as tl


@triton.jit
def normalize(
    x: tl.tensor,
    y: tl.tensor,
    scale: tl.tensor,
    bias: tl.tensor,
    channels: int,
    size: int,
    epsilon: float,
    BLOCK: tl.constexpr,
) -> None:
    instance = tl.program_id(0).to(tl.int64)
    at = instance * size + tl.arange(0, BLOCK)
    inside = tl.arange(0, BLOCK) < size
    values = tl.load(x + at, inside, 0).to(tl.float32)
    centred = tl.where(inside, values - tl.sum(values) / size, 0)
    gain = tl.load(scale + instance % channels) / tl.sqrt(
        tl.sum(centred * centred) / size + epsilon
    )
    tl.store(y + at, centred * gain + tl.load(bias + instance % channels), inside)


@innorm.provider(device="any", arrays="torch")
def my_triton(p: innorm.Problem) -> Callable[[innorm.Tensors], None]:
    plain = p.affine and p.activation == "none" and not p.residual and not p.save_stats
    if not plain or p.format != "nchw" or "int8" in p.dtype + p.output_dtype or p.S > 1 << 16:
        raise innorm.Unsupported("only floats in nchw, up to 65,536 to an instance, with no fusion")

    def run(t: innorm.Tensors) -> None:
        block = triton.next_power_of_2(p.S)
        normalize[p.N * p.C,](t.x, t.y, t.scale, t.bias, p.C, p.S, p.epsilon, block)

    return run

"""A NumPy plugin for innorm-bench: fp32 and fp16, no fusion.

innorm-bench --plugin plugin_numpy.py --device cpu --shape 8x32x56x56 --dtype fp32
"""

from collections.abc import Callable

import innorm
import numpy


@innorm.provider(device="cpu", arrays="numpy")
def my_numpy(problem: innorm.Problem) -> Callable[[innorm.Tensors], None]:
    """Two passes in double precision."""
    if problem.activation != "none" or problem.residual or problem.save_stats:
        raise innorm.Unsupported("no activation, residual or saved statistics")
    if "int8" in problem.dtype + problem.output_dtype:
        raise innorm.Unsupported("no 8-bit tensors")
    space = tuple(range(2, len(problem.shape)))
    by_channel = (-1,) + (1,) * len(space)

    def run(t: innorm.Tensors) -> None:
        x = t.x.astype(numpy.float64)
        x -= x.mean(space, keepdims=True)
        x /= numpy.sqrt((x * x).mean(space, keepdims=True) + problem.epsilon)
        t.y[...] = (
            x * t.scale.reshape(by_channel) + t.bias.reshape(by_channel) if problem.affine else x
        )

    return run

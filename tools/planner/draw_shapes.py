#!/usr/bin/env python3
"""Prints a config of random layers, with shapes as models have them and some awkward kinds."""

import argparse
import json
import math
import random

CHANNELS = [16, 24, 32, 48, 64, 96, 128, 160, 192, 256, 320, 384, 512, 640, 768, 1024, 1280, 2048]
BATCHES = [1, 1, 2, 2, 3, 4, 6, 8, 12, 16, 32, 64, 128]
GROUP_CHANNELS = [4, 6, 8, 10, 10, 12, 16, 20, 20, 24, 30, 32, 40, 40, 48, 60, 64, 80]
BYTES = {"fp32": 4, "fp16": 2, "bf16": 2, "int8": 1, "uint8": 1}
FORMATS = {"nchw": 9, "nhwc": 10, "hwc8": 1}
ACTIVATIONS = {"none": 10, "relu": 5, "leaky_relu": 2, "silu": 2}
# How many in a hundred are of each kind.
KINDS = {"plain": 70, "odd": 6, "offset": 5, "few": 4, "int8": 6, "gelu": 3, "residual": 6}

Case = dict[str, object]


def pick(rng: random.Random, weights: dict[str, int]) -> str:
    return rng.choices(list(weights), list(weights.values()))[0]


def between(rng: random.Random, low: float, high: float) -> float:
    """Evenly by order of magnitude."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def space(rng: random.Random) -> list[int]:
    """An image, a volume or a sound, at some level of a network."""
    rank = rng.choices([1, 2, 3], [1, 7, 2])[0]
    if rank == 1:
        return [round(between(rng, 50, 100_000))]
    if rank == 3:
        return [rng.choice([64, 96, 128, 160, 192]) >> level for level in [rng.randrange(5)] * 3]
    height = rng.choice([224, 256, 299, 320, 384, 448, 512, 640, 720, 1024, 1080])
    width = rng.choice([height, height, height * 4 // 3, height * 16 // 9])
    stride = 2 ** rng.randrange(6)
    return [math.ceil(height / stride), math.ceil(width / stride)]


def draw(rng: random.Random, kinds: list[str], megabytes: float) -> Case:
    """A layer of about that size, and of all those kinds."""
    dtype = "int8" if "int8" in kinds else pick(rng, {"fp16": 5, "bf16": 2, "fp32": 3})
    while True:
        n, c, extents = rng.choice(BATCHES), rng.choice(CHANNELS), space(rng)
        if "odd" in kinds:
            c = rng.choice([3, c + 1, c + 2, c + 3, round(between(rng, 5, 2100))])
        if "few" in kinds:
            n, extents = n * rng.choice([8, 32, 128]), rng.choice([[2], [2, 2], [3, 3], [2, 2, 2]])
        if "short" in kinds:
            n, extents = n * 8, [rng.randint(5, 19)] * 2
        if 1 <= n * c * math.prod(extents) * BYTES[dtype] / 1e6 / megabytes < 1.5:
            break
    case: Case = {"shape": "x".join(map(str, [n, c, *extents])), "dtype": dtype}
    case["format"] = pick(rng, FORMATS | {"chw32": 10} if "int8" in kinds else FORMATS)
    if "short" in kinds:
        case["format"] = "nchw"
    activation = "gelu" if "gelu" in kinds else pick(rng, ACTIVATIONS)
    if activation != "none":
        case["activation"] = activation
    if "offset" in kinds:
        case["offset"] = rng.randint(1, 3)
    if "residual" in kinds:
        case["residual"] = True
    return case


def draw_sheets(rng: random.Random, megabytes: float) -> Case:
    """Many small samples, of about that size in all."""
    dtype = pick(rng, {"fp16": 4, "int8": 4, "fp32": 2})
    c = rng.choice([round(between(rng, 2, 2100))] * 2 + [rng.choice([8, *CHANNELS[:7]])])
    pixels = round(between(rng, 2, 2000 if c < 40 else 300))
    n = math.ceil(megabytes * 1e6 / (c * pixels * BYTES[dtype]))
    return {
        "shape": f"{n}x{c}x{pixels}",
        "dtype": dtype,
        "format": pick(rng, {"nhwc": 9, "hwc8": 1, "nchw": 3}),
        "activation": pick(rng, ACTIVATIONS | {"gelu": 2}),
        "offset": rng.choice([0, 0, 0, 0, 1]),
    }


def draw_any(rng: random.Random, megabytes: float, also: str | None) -> Case:
    """A channels-last tensor of about that size, with sizes that no model need have."""
    dtype = "int8" if also == "int8" else pick(rng, {"fp16": 5, "int8": 4, "fp32": 1})
    c = round(between(rng, *rng.choice([(2, 100), (100, 2600), (100, 2600)])))
    c += -c % rng.choice([1, 1, 2, 8])
    all_pixels = megabytes * 1e6 / (c * BYTES[dtype])
    n = round(between(rng, 0.6, min(all_pixels / 20, 5000)))
    return {
        "shape": f"{n}x{c}x{math.ceil(all_pixels / n)}",
        "dtype": dtype,
        "format": "nhwc",
        "activation": pick(rng, ACTIVATIONS | {"gelu": 2}),
        "offset": rng.choice([0, 0, 0, 0, 1]),
        "residual": rng.random() < 0.1,
    }


def draw_wild(rng: random.Random, megabytes: float, heavy: bool) -> Case:
    """Any sizes, dtypes, format, offset and fusion at once; or the heavy ones, which take the most
    instructions for their bytes."""
    dtypes = {
        "fp32": 1,
        "fp16": 1,
        "bf16": 1,
        "int8": 2,
        "uint8": 1,
        "int8 fp16": 1,
        "fp16 int8": 1,
    }
    dtype, *output = pick(rng, {"int8": 3, "fp16 int8": 1} if heavy else dtypes).split()
    c = round(between(rng, 2, 6000))
    all_pixels = megabytes * 1e6 / (c * BYTES[dtype])
    pixels = round(between(rng, 2, all_pixels))
    activations = {"none": 1, "relu": 1, "leaky_relu": 1, "silu": 1, "gelu": 2, "sigmoid": 1}
    if heavy:
        activations = {"silu": 1, "gelu": 4, "sigmoid": 1}
    return {
        "shape": f"{math.ceil(all_pixels / pixels)}x{c}x{pixels}",
        "dtype": dtype,
        "output_dtype": output[0] if output else dtype,
        "format": pick(rng, {"nchw": 2, "nhwc": 3 + 6 * heavy, "chw32": c > 16, "hwc8": c > 4}),
        "activation": pick(rng, activations),
        "offset": rng.choice([0, 0, 1]),
        "residual": rng.random() < (0.1 if heavy else 0.25),
    }


def draw_family(rng: random.Random, megabytes: float) -> Case:
    """A group norm of about that size, or a layer with given statistics."""
    dtype = pick(rng, {"fp16": 6, "bf16": 2, "fp32": 1})
    while True:
        n, groups = (
            rng.choice([1, 1, 2, 2, 2, 3, 4, 8, 16]),
            rng.choice([8, 16, 32, 32, 32, 32, 32]),
        )
        c, side = (
            groups * rng.choice(GROUP_CHANNELS),
            rng.choice([64, 96, 128, 192, 512, 768, 1024]),
        )
        extents = [side >> rng.randrange(4)] * 2
        if 1 <= n * c * math.prod(extents) * BYTES[dtype] / 1e6 / megabytes < 1.5:
            break
    return {
        "shape": "x".join(map(str, [n, c, *extents])),
        "dtype": dtype,
        "format": pick(rng, {"nchw": 2, "nhwc": 3}),
        "groups": groups,
        "activation": pick(rng, {"silu": 3, "none": 1}),
        "pre_bias": rng.random() < 0.3,
        "stats": pick(rng, {"computed": 5, "given": 1}),
    }


def draw_backward(rng: random.Random, megabytes: float, family: bool) -> Case:
    """The backward pass of an instance or group norm of about that size."""
    kind = "groups" if family else pick(rng, {"groups": 7, "plain": 11, "short": 2})
    case = draw_family(rng, megabytes) if kind == "groups" else draw(rng, [kind], megabytes)
    case.pop("stats", None)
    return case | {"pass": "backward"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--megabytes", type=float, nargs=2, default=[4, 200], help="least and most")
    parser.add_argument("--evenly", action="store_true", help="as many of each kind")
    parser.add_argument("--kinds", type=int, default=1, help="that are drawn for each layer")
    parser.add_argument("--also", choices=KINDS, help="a kind that every layer is of")
    parser.add_argument("--unaligned", action="store_true", help="nhwc, and odd or offset too")
    parser.add_argument("--sheets", action="store_true", help="many small samples")
    parser.add_argument("--any", action="store_true", help="nhwc, of any channels and pixels")
    parser.add_argument("--wild", action="store_true", help="any mix of sizes, dtypes and kinds")
    parser.add_argument("--heavy", action="store_true", help="with --wild: the slowest mixes")
    parser.add_argument("--family", action="store_true", help="groups, and given statistics")
    parser.add_argument("--backward", action="store_true", help="the backward pass")
    options = parser.parse_args()
    rng = random.Random(options.seed)
    kinds = dict.fromkeys(KINDS, 1) if options.evenly else KINDS

    def one() -> Case:
        if options.backward:
            return draw_backward(rng, between(rng, *options.megabytes), options.family)
        if options.sheets:
            return draw_sheets(rng, between(rng, *options.megabytes))
        if options.any:
            return draw_any(rng, between(rng, *options.megabytes), options.also)
        if options.wild:
            return draw_wild(rng, between(rng, *options.megabytes), options.heavy)
        if options.family:
            return draw_family(rng, between(rng, *options.megabytes))
        chosen = [pick(rng, kinds) for _ in range(options.kinds)]
        if options.also:
            chosen.append(options.also)
        if options.unaligned:
            chosen.append(pick(rng, {"odd": 2, "offset": 1}))
        case = draw(rng, chosen, between(rng, *options.megabytes))
        return case | {"format": "nhwc"} if options.unaligned else case

    cases = [one() for _ in range(options.count)]
    print('{\n  "name": "drawn",\n  "providers": ["tuned"],\n  "cases": [')
    print(",\n".join("    " + json.dumps(case) for case in cases) + "\n  ]\n}")


if __name__ == "__main__":
    main()

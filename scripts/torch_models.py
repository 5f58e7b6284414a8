#!/usr/bin/env python3
"""Times MONAI's DynUNet and diffusers' VAE decoder, with random weights, before and after
innorm.torch.convert, and checks that both compute the same."""

import argparse
import copy
import functools
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import innorm.torch
import torch
from torch import Tensor, nn

NORMS = (nn.GroupNorm, nn.InstanceNorm3d)
ROUNDS = 7


class Job(NamedTuple):
    model: nn.Module
    x: Tensor
    trains: bool  # in mixed precision


def dynunet(side: int | None, device: str) -> Job:
    from monai.networks.nets.dynunet import DynUNet

    model: Any = DynUNet(3, 1, 3, [3] * 6, [1] + [2] * 5, [2] * 5).to(device)
    x = torch.randn(2, 1, *[side or 128] * 3, device=device)
    layout = torch.channels_last_3d
    return Job(model.to(memory_format=layout), x.to(memory_format=layout), True)


def vae(side: int | None, device: str) -> Job:
    from diffusers.models.autoencoders.vae import Decoder

    model = Decoder(4, 3, ("UpDecoderBlock2D",) * 4, (128, 256, 512, 512), 2)
    x = torch.randn(1, 4, *[(side or 1024) // 8] * 2)
    dtype = torch.float16 if device == "cuda" else torch.bfloat16
    return Job(model.to(device, dtype).eval(), x.to(device, dtype), False)


def step(job: Job, model: nn.Module, precise: bool = False) -> list[Tensor]:
    """The output, and any gradients of the weights."""
    mixes = job.trains and not precise
    with torch.set_grad_enabled(job.trains), torch.autocast(job.x.device.type, enabled=mixes):
        y = model(job.x.float() if precise else job.x)
    if not job.trains:
        return [y]
    loss = y.float().square().mean() * 1024  # scaled, as fp16 gradients need
    found = torch.autograd.grad(loss, list(model.parameters()), allow_unused=True)
    return [y, torch.cat([gradient.flatten() for gradient in found if gradient is not None])]


def seconds(work: Callable[[], Any], device: torch.device) -> float:
    times = []
    for _ in range(ROUNDS + 2):
        began = time.perf_counter()
        work()
        getattr(torch, device.type).synchronize()
        times.append(time.perf_counter() - began)
    return statistics.median(times[2:])


def norm_seconds(job: Job, model: nn.Module, compiled: bool) -> float:
    """Each norm layer alone, on the tensor that it meets in the model."""
    times = []
    known: dict[str, float] = {}

    def measure(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        x = inputs[0].detach().requires_grad_(job.trains)
        kind = f"{layer} {x.shape} {x.stride()} {x.dtype}"
        if kind in known:
            times.append(known[kind])
            return
        torch.compiler.reset()
        run = torch.compile(layer.forward, dynamic=False) if compiled else layer.forward

        def work() -> None:
            y = run(x)
            if job.trains:
                torch.autograd.grad(y, [x, *layer.parameters()], y.detach())

        times.append(known.setdefault(kind, seconds(work, x.device)))

    hooks = [m.register_forward_pre_hook(measure) for m in model.modules() if isinstance(m, NORMS)]
    step(job, model)
    for hook in hooks:
        hook.remove()
    return sum(times)


def report(job: Job, compiles: bool) -> bool:
    """Whether the converted model is about as close to fp32 as the original is."""
    models = {"eager": job.model, "converted": innorm.torch.convert(copy.deepcopy(job.model))}
    truths = step(job, copy.deepcopy(job.model).float(), precise=True)
    errors = {}
    for name, model in models.items():
        pairs = zip(step(job, model), truths, strict=True)
        errors[name] = [float((a - b).detach().norm() / b.detach().norm()) for a, b in pairs]
        whole = seconds(functools.partial(step, job, model), job.x.device)
        norms = norm_seconds(job, model, False)
        off = " and ".join(f"{error:.2e}" for error in errors[name])
        print(f"  {name:<10} norms {1e3 * norms:9.2f} ms, step {1e3 * whole:9.2f} ms, off by {off}")
    if compiles:
        print(f"  {'compiled':<10} norms {1e3 * norm_seconds(job, job.model, True):9.2f} ms")
    return all(ours <= 2 * theirs for theirs, ours in zip(*errors.values(), strict=True))


def main() -> int:
    jobs = {"dynunet": dynunet, "vae": vae}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=jobs)
    parser.add_argument(
        "--side", type=int, help="of the image: by default 128, or 1024 for the VAE"
    )
    parser.add_argument("--no-compile", action="store_true", help="leave torch.compile out")
    args = parser.parse_args()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(0)
    print(f"{args.model} on {device}, PyTorch {torch.__version__}")
    return 0 if report(jobs[args.model](args.side, device), not args.no_compile) else 1


if __name__ == "__main__":
    sys.exit(main())

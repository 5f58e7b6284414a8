"""torch.compile for a case, and worker processes that fill its cache ahead of the timing."""

import contextlib
import multiprocessing
import signal
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .case import Case
from .inputs import empty_inputs


def compiled(case: Case, backend: Any = "inductor") -> Callable[..., Tensor]:
    # All cases share one function's code, which would soon reach the limit on recompiling.
    torch.compiler.reset()
    layer: Callable[..., Tensor] = torch.compile(
        case.operation(), backend=backend, dynamic=False, fullgraph=True
    )
    return layer


def compile_only(graph: Any, inputs: list[Tensor]) -> Callable[..., tuple[None]]:
    """Inductor tunes a kernel at its first launch, which must wait for a quiet device."""
    torch._dynamo.lookup_backend("inductor")(graph, inputs)
    return lambda *_: (None,)


def work(cases: list[dict[str, Any]], device: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if device != "cpu":
        torch.cuda.set_device(device)
    for case in map(Case, cases):
        # The timed run meets the same failure, and reports it.
        with contextlib.suppress(Exception), torch.no_grad():
            compiled(case, compile_only)(*empty_inputs(case, device))


def fill_cache(cases: list[Case], device: str, jobs: int) -> None:
    shares = [case.keys for case in cases if not case.refusal()]
    jobs = min(jobs, len(shares))
    if jobs < 2:
        return
    spawn = multiprocessing.get_context("spawn")
    workers = [spawn.Process(target=work, args=(shares[i::jobs], device)) for i in range(jobs)]
    try:
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
    finally:
        for worker in workers:
            if worker.is_alive():
                worker.kill()
                worker.join()

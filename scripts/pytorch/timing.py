"""The cold method of docs/timing.md."""

import math
import statistics
import time
from collections.abc import Callable

import torch
from torch import Tensor

CACHE_MULTIPLE, MIN_SETS, MAX_SETS, MIN_GPU_LAUNCHES = 6, 2, 256, 6
SHORT_REPLAY_US = 3e3
MOST_SAMPLES = 25


def cold_sets(cache_bytes: int, set_bytes: int) -> int:
    return min(max(math.ceil(CACHE_MULTIPLE * cache_bytes / set_bytes), MIN_SETS), MAX_SETS)


class Replay:
    """Whole rotations of `launch(set)`; on a GPU, as one CUDA graph."""

    def __init__(self, launch: Callable[[int], Tensor], sets: int, on_gpu: bool) -> None:
        self.launch = launch
        self.launches = sets * (math.ceil(MIN_GPU_LAUNCHES / sets) if on_gpu else 1)
        # Holding each set's output makes the allocator rotate them too.
        self.outputs: dict[int, Tensor] = {}
        self.sets = sets
        self.samples_us: list[float] = []
        self.last_us = 0.0
        self.graph = torch.cuda.CUDAGraph() if on_gpu else None
        if self.graph is not None:
            with torch.cuda.graph(self.graph):
                self.launch_all()
        self.time()

    def launch_all(self) -> None:
        for index in range(self.launches):
            self.outputs.pop(index % self.sets, None)
            self.outputs[index % self.sets] = self.launch(index % self.sets)

    def time(self) -> float:
        if self.graph is None:
            began = time.perf_counter()
            self.launch_all()
            self.last_us = (time.perf_counter() - began) * 1e6
            return self.last_us
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        # A busy GPU hides the time that the host takes to submit.
        if self.last_us < SHORT_REPLAY_US:
            self.graph.replay()
        start.record()
        self.graph.replay()
        stop.record()
        stop.synchronize()
        self.last_us = start.elapsed_time(stop) * 1e3
        return self.last_us

    def wants_more(self) -> bool:
        least, budget_us = (7, 200e3) if self.graph is None else (5, 25e3)
        count, spent_us = len(self.samples_us), sum(self.samples_us) * self.launches
        return count < least or (count < MOST_SAMPLES and spent_us < budget_us)

    def median_us(self) -> float:
        return statistics.median(self.samples_us)

    def fresh_output(self) -> Tensor:
        """The last set's output, poisoned and then computed again."""
        self.outputs[self.sets - 1].fill_(math.nan)
        self.time()
        return self.outputs[self.sets - 1]


def sample_in_turns(replays: list[Replay]) -> None:
    while wanting := [replay for replay in replays if replay.wants_more()]:
        for replay in wanting:
            replay.samples_us.append(replay.time() / replay.launches)


def copy_replays(moved_bytes: int, sets: int, device: str) -> dict[str, Replay]:
    """The candidates for the limit. Negation stands in for a copy kernel, which PyTorch lacks."""
    words = math.ceil(moved_bytes / 2 / 4)
    sources = [torch.randn(words, device=device) for _ in range(sets)]
    targets = [torch.empty_like(source) for source in sources]
    launches: dict[str, Callable[[int], Tensor]] = {
        "torch.neg": lambda i: torch.neg(sources[i], out=targets[i]),
        "Tensor.copy_": lambda i: targets[i].copy_(sources[i]),
    }
    for launch in launches.values():
        launch(0)
    return {name: Replay(launch, sets, device != "cpu") for name, launch in launches.items()}

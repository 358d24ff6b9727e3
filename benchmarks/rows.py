"""What a row of the benchmark is, and what measuring it gives."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

OURS, TENSORFLOW, JAX, PYTORCH = "opwright", "TensorFlow", "JAX", "PyTorch"
MODULES = {OURS: "opwright", TENSORFLOW: "tensorflow", JAX: "jax", PYTORCH: "torch"}

Run = Callable[[], Any]
# Given a folder that all contenders share, makes the inputs and gives the timed call.
Prepare = Callable[[Path], Run]


class Target(NamedTuple):
    """The most that our time may be over a peer's, and our memory in MiB."""

    tensorflow: float | None = None
    best_peer: float | None = None
    memory: int | None = None


class Row(NamedTuple):
    """One piece of work, and how each contender does it."""

    name: str
    work: str
    contenders: Mapping[str, Prepare]
    target: Target = Target()


class Result(NamedTuple):
    """Seconds and peak MiB by contender, and the seconds of our first call."""

    name: str
    work: str
    target: Target
    seconds: Mapping[str, float]
    memory: Mapping[str, float] | None = None
    first_ever: float | None = None
    first_in_process: float | None = None

    @property
    def over_tensorflow(self) -> float:
        return self.seconds[OURS] / self.seconds[TENSORFLOW]

    @property
    def over_best_peer(self) -> float:
        peers = [time for name, time in self.seconds.items() if name != OURS]
        return self.seconds[OURS] / min(peers)

    @property
    def meets_target(self) -> bool:
        memory = self.memory[OURS] if self.memory else 0
        measured = self.over_tensorflow, self.over_best_peer, memory
        pairs = zip(measured, self.target, strict=True)
        return all(value <= (limit or math.inf) for value, limit in pairs)

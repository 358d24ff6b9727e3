"""What a row of the benchmark is, and what measuring it gives."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

OURS, TENSORFLOW, JAX, PYTORCH = "opwright", "TensorFlow", "JAX", "PyTorch"
ONNX, UNFROZEN = "ONNX Runtime", "Unfrozen"  # the second is opwright on a SavedModel
OPENVINO = "OpenVINO"
PEERS = {
    TENSORFLOW: "tensorflow",
    JAX: "jax",
    PYTORCH: "torch",
    ONNX: "onnxruntime",
    OPENVINO: "openvino",
}

Run = Callable[[], Any]
# Given a folder that all contenders share, makes the inputs and gives the timed call.
Prepare = Callable[[Path], Run]


class Target(NamedTuple):
    """The most that our time may be over a peer's, and our memory in MiB."""

    tensorflow: float | None = None
    best_peer: float | None = None
    memory: int | None = None
    onnx: float | None = None
    openvino: float | None = None
    frozen: float | None = None
    """For the unfrozen time over our frozen one."""
    memory_share: float | None = None
    """For our memory over TensorFlow's."""


class Check(NamedTuple):
    """One part of a target: a figure, the most that it may be, and its unit."""

    value: float
    limit: float | None
    unit: str = ""


class Row(NamedTuple):
    """One piece of work, and how each contender does it."""

    name: str
    work: str
    contenders: Mapping[str, Prepare]
    target: Target = Target()
    is_busy: bool = False
    calls: int = 1
    """How many calls of a model one run makes. The time is given for one."""
    tolerance: float = 1e-4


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
    def checks(self) -> list[Check]:
        """The ratio to TensorFlow, and then each other part of the target."""
        seconds, target, memory = self.seconds, self.target, self.memory or {}
        checks = [Check(self.over_tensorflow, target.tensorflow)]
        if target.best_peer:
            best = min(time for name, time in seconds.items() if name in PEERS)
            checks.append(Check(seconds[OURS] / best, target.best_peer, " of the best"))
        for peer, limit in (ONNX, target.onnx), (OPENVINO, target.openvino):
            if peer in seconds:
                checks.append(
                    Check(seconds[OURS] / seconds[peer], limit, f" of {peer}")
                )
        if UNFROZEN in seconds:
            checks.append(
                Check(seconds[UNFROZEN] / seconds[OURS], target.frozen, " unfrozen")
            )
        if target.memory:
            checks.append(Check(memory[OURS], target.memory, " MiB"))
        if target.memory_share:
            share = memory[OURS] / memory[TENSORFLOW]
            checks.append(Check(share, target.memory_share, " of its memory"))
        return checks

    @property
    def meets_target(self) -> bool:
        return all(not limit or value <= limit for value, limit, _ in self.checks)

"""The limits that Linux's control groups put on this process, as in a container."""

import functools
import math
import os
from collections.abc import Iterator

MEMBERSHIPS, HIERARCHY = "/proc/self/cgroup", "/sys/fs/cgroup"


def memory_quota() -> float:
    """The bytes that the process may use; infinite without a limit."""
    files = "memory.max", "memory.limit_in_bytes"  # versions 2 and 1
    limits = [n for group in _groups("memory") for n in _numbers(group, *files)]
    return min(limits, default=math.inf)


@functools.cache
def cpu_quota() -> float:
    """The cores' worth of time that the process may use; infinite without a limit."""
    files = "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"
    # A group without a quota has "max" or -1 in its place, so only its period is read.
    pairs = [_numbers(group, *files) for group in _groups("cpu")]
    return min((x[0] / x[1] for x in pairs if len(x) == 2), default=math.inf)


def _groups(controller: str) -> Iterator[str]:
    """The folders of the process's group and its ancestors, whose limits all apply."""
    for line in _read(MEMBERSHIPS).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            parts = [part for part in path.split("/") if part]
            root = os.path.join(HIERARCHY, controller if controllers else "")
            for depth in range(len(parts) + 1):
                yield os.path.join(root, *parts[:depth])


def _numbers(group: str, *files: str) -> list[int]:
    words = [word for name in files for word in _read(group, name).split()]
    return [int(word) for word in words if word.isdecimal()]


def _read(*path: str) -> str:
    try:
        with open(os.path.join(*path), "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""

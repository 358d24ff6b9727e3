import pytest

from opwright.runtime.jit.executable import Executable
from opwright.runtime.planning.passes import loop_compilation


@pytest.fixture
def native_runs(monkeypatch):
    """The number of tasks in each call of native code, apart from whole loops."""
    counts, run = [], Executable.run

    def counted(self, *arguments):
        counts.append(len(self.tasks))
        return run(self, *arguments)

    monkeypatch.setattr(Executable, "run", counted)
    return counts


@pytest.fixture
def batches(monkeypatch):
    """Compiles even the shortest loops, and lists the iterations in each call."""
    counts, repeat = [], Executable.repeat

    def counted(self, arrays, count, **roles):
        counts.append(count)
        return repeat(self, arrays, count, **roles)

    monkeypatch.setattr(Executable, "repeat", counted)
    monkeypatch.setattr(loop_compilation, "COMPILED_FROM", 1)
    return counts

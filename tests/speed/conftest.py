import pytest

from opwright.runtime.jit.executable import Executable


@pytest.fixture
def native_runs(monkeypatch):
    """The number of tasks in each call of native code, apart from whole loops."""
    counts, run = [], Executable.run

    def counted(self, arrays):
        counts.append(len(self.tasks))
        return run(self, arrays)

    monkeypatch.setattr(Executable, "run", counted)
    return counts

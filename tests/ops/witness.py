"""Finds which ops a file of tests really runs, by running it in a new process."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from opwright.runtime.ops.call import Call


def ops_run_by(file):
    """The ops whose kernel or body was called in a quick test of `file` that passed."""
    command = [sys.executable, "-m", "tests.ops.witness", str(file)]
    root = Path(__file__).parents[2]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, check=True)
    return set(json.loads(done.stdout.splitlines()[-1]))


class Witness:
    """A pytest plugin."""

    def __init__(self):
        self.running, self.proven = set(), set()

    def pytest_configure(self):
        compute, function = Call.compute, Call.function

        def noting_compute(call, *arguments, **options):
            self.running.add(call.op_type.name)
            return compute(call, *arguments, **options)

        def noting_function(call, role):
            found = function(call, role)
            if found and role == "composite":
                self.running.add(call.op_type.name)
            return found

        Call.compute, Call.function = noting_compute, noting_function

    def pytest_runtest_logstart(self):
        self.running.clear()

    def pytest_runtest_logreport(self, report):
        if report.when == "call" and report.passed:
            self.proven |= self.running


if __name__ == "__main__":
    witness = Witness()
    pytest.main(["-q", "-m", "not slow", sys.argv[1]], plugins=[witness])
    print(json.dumps(sorted(witness.proven)))

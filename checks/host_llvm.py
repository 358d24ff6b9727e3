"""A pytest plugin for `arm.sh`: the host's Python cross-compiles for the emulated one.

LLVM takes ten times as long when it is emulated. The code that it gives is the same.
"""

import os
import pickle
import subprocess
import sys
from typing import Any

from opwright.runtime.jit import processor


def pytest_configure(config: Any) -> None:
    """Sends every function that the tests compile to a process on the host."""
    command = [os.environ["HOST_PYTHON"], "-E", "-m", __name__]
    host: Any = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def assemble(source: str, target: processor.Processor) -> Any:
        pickle.dump((source, target), host.stdin)
        host.stdin.flush()
        return pickle.load(host.stdout)

    vars(processor)["assemble"] = assemble
    config.add_cleanup(host.communicate)


if __name__ == "__main__":
    requests: Any = sys.stdin.buffer
    while requests.peek(1):
        pickle.dump(processor.assemble(*pickle.load(requests)), sys.stdout.buffer)
        sys.stdout.buffer.flush()

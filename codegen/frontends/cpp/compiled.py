"""Reads the ops of a compiled library, by having TensorFlow load it."""

from __future__ import annotations

import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path

from opwright.codegen.files import real, unreadable
from opwright.codegen.findings import BadInput, Location
from opwright.codegen.frontends.cpp.declarations import Declaration
from opwright.opdefs.schema.op_def_pb2 import OpList

_LOAD = """
import sys
from opwright.runtime.values.private.tensorflow import load_op_list
try:
    ops = load_op_list(sys.argv[1])
except Exception as error:
    sys.exit(" ".join(str(error).split()))
with open(sys.argv[2], "wb") as file:
    file.write(ops)
"""


def registered_in(file: Path) -> list[Declaration]:
    """The ops that loading `file` registers. Raises `BadInput`.

    Loading runs the library's code, which may crash, so another process does it.
    """
    if not file.is_file():
        raise BadInput(unreadable(file, "there is no such file"))
    if importlib.util.find_spec("tensorflow") is None:
        advice = "install the version that it was built for, or import its C++ sources"
        message = f"only TensorFlow can read a compiled library; {advice}"
        raise BadInput(unreadable(file, message))
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "ops.pb")
        done = subprocess.run(
            [sys.executable, "-P", "-c", _LOAD, real(file), result],
            capture_output=True,
            text=True,
            errors="replace",
        )
        if not result.exists():
            cause = done.stderr.strip().rpartition("\n")[2]
            cause = f"it crashed ({cause})" if done.returncode < 0 else cause
            advice = "it must be built for this machine and the installed TensorFlow"
            message = f"TensorFlow cannot load this: {cause:.1000}; {advice}"
            raise BadInput(unreadable(file, message))
        ops = OpList.FromString(result.read_bytes())
    ops.DiscardUnknownFields()
    by_name = sorted(ops.op, key=lambda op: op.name)
    return [Declaration(Location(str(file)), op) for op in by_name]

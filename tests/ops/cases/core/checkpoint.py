import atexit
import shutil
import tempfile
from pathlib import Path

import numpy as np

import opwright as ow
from opwright.runtime.formats.checkpoint import writing
from tests.ops.table import Case, Refused, normal

FOLDER = Path(tempfile.mkdtemp())
atexit.register(shutil.rmtree, FOLDER, ignore_errors=True)
PREFIX = str(FOLDER / "model")
MATRIX = normal(4, 3)
WORDS = np.array([b"", b"two\0", b"3" * 200], object)
writing.write(Path(PREFIX), {"matrix": MATRIX, "words": WORDS, "on": np.array(True)})


def refused(name, part, dtype, match, prefix=PREFIX):
    return Refused("RestoreV2", prefix, [name], [part], dtypes=[dtype], match=match)


CASES = [
    Case(
        "RestoreV2",
        PREFIX,
        ["words", "matrix", "on"],
        ["", "", ""],
        dtypes=[ow.string, np.float64, np.bool_],
        expect=(WORDS, MATRIX, True),
    ),
    Case(
        "RestoreV2",
        PREFIX,
        ["matrix", "matrix"],
        ["4 3 1,2:-", "4 3 -:2,1"],
        dtypes=[np.float64, np.float64],
        expect=(MATRIX[1:3], MATRIX[:, 2:]),
    ),
    refused("matrix", "", np.float64, "absent.index", prefix=str(FOLDER / "absent")),
    refused("matrik", "", np.float64, "no tensor 'matrik'; did you mean 'matrix'"),
    refused("matrix", "", np.float32, "saved as float64, not float32"),
    refused("matrix", "5 3 0,1:-", np.float64, r"shape \(4, 3\), not \(5, 3\)"),
    refused("matrix", "4 3 3,2:-", np.float64, "a shape and a part of it"),
    refused("matrix", "4 3 -", np.float64, "a shape and a part of it"),
]

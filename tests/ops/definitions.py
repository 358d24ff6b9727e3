"""The built-in definitions, as messages."""

import functools
from pathlib import Path

from opwright.codegen.cache import NO_CACHE
from opwright.codegen.frontends.opdef.parse import parse
from opwright.codegen.frontends.sources import from_bytes
from opwright.opdefs.schema.op_def_pb2 import OpDef, OpList


@functools.cache
def definitions():
    """Each OpDef with its family, such as "math.segment"."""
    found, findings = [], []
    for path in sorted((Path(__file__).parents[2] / "opdefs").glob("*/*.pbtxt")):
        source = from_bytes(str(path), path.name, path.read_bytes())
        family = f"{path.parent.name}.{path.stem}"
        parsed = parse(source, OpList, OpDef, findings, NO_CACHE)
        found += [(family, op) for op, _ in parsed]
    assert findings == []
    return found

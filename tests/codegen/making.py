"""Short ways to write definitions, and to get at what they generate."""

import importlib.util
import inspect
import itertools
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from google.protobuf import text_encoding

from opwright.codegen import pipeline
from opwright.codegen.findings import BadInput
from opwright.codegen.frontends.sources import Source
from opwright.codegen.output import write
from opwright.codegen.settings import Settings

HERE = Path(__file__).parent

SCALE = """\
op {
  name: "Scale"
  input_arg { name: "x" type_attr: "T" }
  output_arg { name: "y" type_attr: "T" }
  attr {
    name: "T"
    type: "type"
    allowed_values { list { type: [DT_FLOAT, DT_DOUBLE] } }
  }
  attr { name: "factor" type: "float" default_value { f: 0.9 } }
  summary: "Multiplies by a factor."
  description: <<END
Two lines
of prose.
END
}
"""

_numbers = itertools.count()


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def quoted(text):
    data = text if isinstance(text, bytes) else text.encode()
    return f'"{text_encoding.CEscape(data, as_utf8=False)}"'


def op(name, *fields):
    return f'op {{ name: "{name}" {" ".join(fields)} }}\n'


def overlay(name, *fields):
    return f'op {{ graph_op_name: "{name}" {" ".join(fields)} }}\n'


def takes(name, typed="type: DT_FLOAT"):
    return f'input_arg {{ name: "{name}" {typed} }}'


def gives(name, typed="type: DT_FLOAT"):
    return f'output_arg {{ name: "{name}" {typed} }}'


def attr(name, kind, default=None, more=""):
    given = "" if default is None else f"default_value {{ {default} }}"
    return f'attr {{ name: "{name}" type: "{kind}" {given} {more} }}'


def length(name, minimum=1, default=None):
    return attr(name, "int", default, f"has_minimum: true minimum: {minimum}")


def allowing(values):
    return f"allowed_values {{ list {{ {values} }} }}"


def library_of(text, *overlays, source="ops.pbtxt"):
    changes = [Source(f"api{i}.pbtxt", "", each) for i, each in enumerate(overlays)]
    return pipeline.library_from([Source(source, source, text)], changes)


def files_of(text, *overlays, source="ops.pbtxt"):
    library = library_of(text, *overlays, source=source)
    return pipeline.files_of(library, Settings(package="mine"))


def errors_of(text, *overlays):
    with pytest.raises(BadInput) as caught:
        library_of(text, *overlays)
    return caught.value.findings


def make(text, *overlays, source="ops.pbtxt"):
    """The imported package, which is written into the working folder."""
    folder = Path(f"made_{next(_numbers)}").resolve()
    write.write(folder, files_of(text, *overlays, source=source))
    return load(folder)


def load(folder):
    name = f"made_{next(_numbers)}"
    spec = importlib.util.spec_from_file_location(name, Path(folder, "__init__.py"))
    sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def parameters(function):
    """The parameters after the first, as in a `def` without annotations."""
    signature = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    return str(inspect.Signature(bare[1:]))[1:-1]


def put(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def contents(folder):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return {
        file.relative_to(folder).as_posix(): file.read_bytes()
        for file in files
        if "__pycache__" not in file.parts
    }

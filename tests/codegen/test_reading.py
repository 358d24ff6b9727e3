"""Files as people save them, and files past the limits."""

import gzip
import tarfile
from pathlib import Path

import pytest
from google.protobuf import text_format

from opwright.codegen import limits
from opwright.codegen.findings import Rule
from opwright.opdefs.schema.op_def_pb2 import OpList
from tests.codegen.making import SCALE, attr, contents, errors_of, library_of, op, takes

BARE = SCALE.removeprefix("op {\n").removesuffix("}\n")
QUOTED = SCALE.replace("<<END\nTwo lines\nof prose.\nEND", r'"Two lines\nof prose."')
MESSAGE = text_format.Parse(QUOTED, OpList())


@pytest.fixture
def generated(opwright):
    def generate(path, data):
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_bytes(data if isinstance(data, bytes) else data.encode())
        outcome = opwright("generate", Path(path).parent, "--out", "out")
        assert (outcome.status, outcome.err) == (0, "")
        return contents("out")

    return generate


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + SCALE,
        SCALE.replace("\n", "\r\n"),
        SCALE.replace("\n", "\r"),
        SCALE.replace("  ", "\t"),
        SCALE.rstrip(),
        "# it's a comment { <<END\n" + SCALE.replace("{\n", "{  # }\n") + "# more",
        SCALE.replace("<<END\n", "<<END \n").replace("\nEND", "\nEND  "),
        SCALE.replace('"Multiplies by', "'Multiplies '\n \"by"),
        SCALE.replace("_arg {", "_arg: {").replace('"T" }', '"T", },'),
        "op: [" + SCALE.removeprefix("op") + "]",
        "op <" + BARE + ">;",
        "# One op.\n" + BARE,
    ],
    ids=range(12),
)
def test_a_saved_form_gives_what_the_clean_file_does(text, generated):
    assert generated("mis ops ñ/a.pbtxt", text) == generated("clean/a.pbtxt", SCALE)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.pb", MESSAGE.SerializeToString()),
        ("a.pb", MESSAGE.op[0].SerializeToString()),
        ("a.pbtxt.gz", gzip.compress(SCALE.encode())),
        ("a.txtpb", SCALE),
    ],
    ids=range(4),
)
def test_other_formats_give_the_same_wrapper(name, data, generated):
    other, clean = generated(f"other/{name}", data), generated("clean/a.pbtxt", SCALE)
    assert (
        other["core/scale.py"].split(b"\n")[1:]
        == clean["core/scale.py"].split(b"\n")[1:]
    )


def test_an_archive_is_read_like_a_folder(generated, opwright):
    expected = generated("clean/a.pbtxt", SCALE)
    with tarfile.open("ops.tar.gz", "w:gz") as archive:
        archive.add("clean", ".")
    assert opwright("generate", "ops.tar.gz", "--out", "out").status == 0
    assert contents("out") == expected


def test_empty_hidden_and_other_files_add_nothing(generated):
    expected = generated("defs/a.pbtxt", SCALE)
    generated("defs/empty.pbtxt", "")
    generated("defs/.#a.pbtxt", "an editor's lock")
    assert generated("defs/notes.txt", "not a definition") == expected


def test_a_heredoc_is_raw_and_ends_at_the_first_line_that_starts_with_its_tag():
    body = '# no comment\n  END\n"quotes" \\n } <<OTHER é'
    text = f'op {{ name: "A" summary: "x <<END" description: <<END\n{body}\nEND }}'
    (read,) = library_of(text).ops
    assert (read.definition.summary, read.definition.description) == ("x <<END", body)


@pytest.mark.parametrize(
    ("name", "data", "expected"),
    [
        ("a.pbtxt", SCALE.encode("utf-16"), "a.pbtxt:1:1: BAD_ENCODING: byte 0xff"),
        ("a.pbtxt", "\n# é".encode("latin-1"), "a.pbtxt:2:3: BAD_ENCODING"),
        ("a.pb", SCALE.encode(), "a.pb: SYNTAX: this is not a whole binary OpList"),
        ("a.pb", MESSAGE.SerializeToString()[:-3], "a.pb: SYNTAX"),
        ("a.pbtxt.gz", gzip.compress(SCALE.encode())[:-9], "a.pbtxt.gz: UNREADABLE"),
        ("a.tar.gz", b"nonsense", "a.tar.gz: UNREADABLE"),
        ("a.pbtxt", None, "a.pbtxt: UNREADABLE: No such file"),
        (".", None, ".: UNREADABLE: no file here ends in .pbtxt"),
    ],
    ids=range(8),
)
def test_an_unreadable_file_names_the_cause(name, data, expected, opwright):
    if data:
        Path(name).write_bytes(data)
    outcome = opwright("generate", name)
    assert outcome.status == 1
    assert outcome.err.startswith(expected)


@pytest.mark.parametrize("name", ["a.pbtxt", "a.pbtxt.gz"])
def test_a_file_past_the_size_limit_is_refused(name, opwright, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 2**20)
    data = b" " * (2**20 + 1)
    Path(name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    assert "LIMIT: the file holds more than 1 MiB" in opwright("generate", name).err


def nested(depth):
    inner = "args { " * (depth - 3) + "} " * (depth - 3)
    return op("A", takes("x", f"type: DT_VARIANT experimental_full_type {{ {inner} }}"))


def test_nesting_up_to_the_limit_is_read(generated):
    first = generated("defs/a.pbtxt", nested(limits.NESTING))
    assert generated("defs/a.pbtxt", nested(limits.NESTING)) == first


@pytest.mark.parametrize(
    "text",
    [
        nested(limits.NESTING + 1),
        'name: "A" ' + "attr { " * 100_000,
        "op {\n" * 100_000,
        "}" * 100_000,
        op("A" * (limits.NAME_LENGTH + 1)),
        op("A", f'endpoint: "{"a." * (limits.GROUP_DEPTH + 1)}b"'),
        op("A", *(attr(f"a{n}", "int") for n in range(limits.MEMBERS + 1))),
    ],
    ids=range(7),
)
def test_text_past_a_limit_is_refused(text):
    assert Rule.LIMIT in {each.rule for each in errors_of(text)}

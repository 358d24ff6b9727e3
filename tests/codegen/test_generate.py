"""The command: what it writes, what it leaves alone, and what it says."""

import os
import shutil
from pathlib import Path

import pytest

import opwright as ow
from opwright.codegen.cache import tool_versions
from opwright.codegen.cli import terminal
from opwright.codegen.output import produce, render
from tests.codegen.making import SCALE, contents, load, op, parameters

WRAPPER = Path("out/math/scale.py")


@pytest.fixture
def generate(opwright):
    define("math/scale.pbtxt", SCALE)
    define("text/case.pbtxt", op("Upper"))
    return lambda *more: opwright("generate", "defs", "--out", "out", *more)


def define(name, text):
    Path("defs", name).parent.mkdir(parents=True, exist_ok=True)
    Path("defs", name).write_text(text)


def test_the_version(opwright):
    assert opwright("--version")[:2] == (0, f"opwright {ow.__version__}\n")


@pytest.mark.parametrize("more", [[], ["--nope"], ["a.pbtxt", "--kernels", "a b"]])
def test_bad_usage_exits_with_2(more, opwright):
    assert opwright("generate", *more).status == 2


def test_only_changed_files_are_written(generate):
    assert generate().out.startswith("Generated 2 ops in out: 16 files written, 0 unch")
    for file in Path("out").rglob("*.*"):
        os.utime(file, (0, 0))
    define("math/scale.pbtxt", SCALE.replace("of prose", "of words"))
    assert "3 files written, 13 unchanged, 0 removed" in generate().out
    touched = {file.name for file in Path("out").rglob("*.*") if file.stat().st_mtime}
    assert touched == {"scale.py", "_math_s.py", "Scale.md"}


def test_check_names_what_is_stale_and_writes_nothing(generate):
    generate()
    assert generate("--check").status == 0
    WRAPPER.write_text(WRAPPER.read_text() + "# edited\n")
    Path("out/docs/index.md").unlink()
    Path("defs/text/case.pbtxt").unlink()
    before = contents("out")
    outcome = generate("--check")
    assert outcome.status == 1
    assert f"{WRAPPER}: outdated" in outcome.out
    assert f"{Path('out/docs/index.md')}: missing" in outcome.out
    assert f"{Path('out/text/upper.py')}: obsolete" in outcome.out
    assert contents("out") == before


def test_check_names_another_version_of_a_tool(generate):
    generate()
    index, black = Path("out/__init__.py"), tool_versions()["black"]
    index.write_text(index.read_text().replace(black, "1.0"))
    assert f"made by black 1.0, and this is {black}" in generate("--check").out


def test_check_accepts_the_line_endings_of_a_windows_checkout(generate):
    generate()
    WRAPPER.write_bytes(WRAPPER.read_bytes().replace(b"\n", b"\r\n"))
    assert generate("--check").status == 0


def test_files_of_ops_that_are_gone_are_removed_and_no_others(generate):
    generate()
    shutil.copy("out/text/upper.py", "out/math/my_copy.py")
    Path("out/docs/notes.md").write_text("mine")
    Path("defs/text/case.pbtxt").unlink()
    generate()
    assert not Path("out/text").exists()
    assert not Path("out/docs/text").exists()
    assert {"math/my_copy.py", "docs/notes.md"} <= set(contents("out"))


def test_a_file_in_the_way_stops_the_run(generate):
    WRAPPER.parent.mkdir(parents=True)
    WRAPPER.write_text("mine")
    outcome = generate()
    assert (outcome.status, contents("out")) == (1, {"math/scale.py": b"mine"})
    assert outcome.err.startswith(f"{WRAPPER}: FOREIGN_FILE")


def test_an_output_folder_that_is_a_file(generate):
    Path("out").write_text("mine")
    assert "UNWRITABLE" in generate().err
    assert Path("out").read_text() == "mine"


def test_errors_in_all_files_are_printed_and_the_output_stays(generate):
    generate()
    before = contents("out")
    define("math/scale.pbtxt", SCALE.replace("DT_DOUBLE", "DT_DOUBEL"))
    define("text/case.pbtxt", op("upper") + op("Lower"))
    outcome = generate()
    assert [line.split(": ")[:2] for line in outcome.err.splitlines()] == [
        [f"{Path('defs/math/scale.pbtxt')}:8:46", "BAD_VALUE"],
        [f"{Path('defs/text/case.pbtxt')}:1:6", "BAD_NAME"],
    ]
    assert (outcome.status, contents("out")) == (1, before)


def test_keep_last_takes_the_last_definition(generate):
    define("text/later.pbtxt", SCALE.replace("0.9", "0.5"))
    assert "DUPLICATE_OP" in generate().err
    assert generate("--keep-last").status == 0
    assert parameters(load("out").Scale.create) == "x, *, factor=0.5"


def test_an_interrupted_run_leaves_whole_files_and_the_next_repairs(
    generate, monkeypatch
):
    generate()
    expected = contents("out")
    shutil.rmtree("out")
    budget, copymode = iter(range(4)), shutil.copymode

    def write_a_few(file, temporary):
        if next(budget, None) is None:
            temporary.write_bytes(b"half a file")
            raise KeyboardInterrupt
        copymode(file, temporary)

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "copymode", write_a_few)
        assert generate().status != 0
    assert 0 < len(contents("out")) < len(expected)
    assert contents("out").items() <= expected.items()
    Path("out/.123.opwright-unfinished").write_text("what a killed run leaves")
    generate()
    assert contents("out") == expected


def test_a_second_run_renders_only_what_changed(generate, monkeypatch):
    generate()
    rendered, call = [], render.Renderer.__call__
    monkeypatch.setattr(
        render.Renderer, "__call__", lambda r, t: rendered.append(t.path) or call(r, t)
    )
    generate()
    assert rendered == []
    define("math/scale.pbtxt", SCALE.replace("0.9", "0.8"))
    generate()
    assert sorted(rendered) == [
        "_facade/_math_s.py",
        "_facade/math.py",
        "docs/math/Scale.md",
        "math/scale.py",
    ]


@pytest.mark.parametrize(
    ("scale", "more"),
    [
        (SCALE.replace("Multiplies", "Scales"), []),
        (SCALE.replace('"Scale"', '"Scale" superseded_by: "Upper"'), []),
        (SCALE + op("Scale_", 'endpoint: "math.scale"'), []),
        (SCALE, ["--kernels", "mine.kernels", "--package", "mine.ops"]),
    ],
    ids=range(4),
)
def test_a_cached_run_equals_a_cold_one(scale, more, generate, monkeypatch):
    generate()
    first = contents("out")
    define("math/scale.pbtxt", scale)
    generate(*more)
    assert contents("out") != first
    monkeypatch.setenv("OPWRIGHT_CACHE_DIR", "another")
    assert generate(*more, "--check").status == 0


@pytest.mark.parametrize("damaged", ["cache", "cache/results.sqlite"])
def test_an_unusable_cache_is_no_error(damaged, generate, monkeypatch):
    monkeypatch.setenv("OPWRIGHT_CACHE_DIR", "cache")
    Path(damaged).parent.mkdir(exist_ok=True)
    Path(damaged).write_text("nonsense" * 100)
    assert generate().status == 0
    assert generate("--check").status == 0


def test_several_processes_give_what_one_does(generate, monkeypatch):
    generate()
    monkeypatch.setenv("OPWRIGHT_CACHE_DIR", "another")
    monkeypatch.setattr(produce, "_FILES_FOR_A_PROCESS", 1)
    monkeypatch.setattr(produce, "_cores", lambda: 2)
    assert generate("--check").status == 0


def test_a_long_run_shows_progress_on_a_terminal(generate, monkeypatch):
    monkeypatch.setattr(terminal, "_FILES_WORTH_A_BAR", 1)
    assert generate().err == ""
    monkeypatch.setenv("OPWRIGHT_CACHE_DIR", "another")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert "Rendering" in generate().err

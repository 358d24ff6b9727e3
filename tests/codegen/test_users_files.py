"""Links, letter case, odd bytes and rival runs lose none of a user's files."""

import gzip
import os
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from opwright.codegen.output import write
from tests.codegen.making import SCALE, contents, op
from tests.site.sample import git, put

CPP = b'// caf\xe9\nREGISTER_OP("Brew").Input("x: float").Doc("Caf\xc3\xa9 \xe9.");\n'


@pytest.fixture
def generate(opwright):
    put("defs/math/a.pbtxt", SCALE)
    return lambda: opwright("generate", "defs", "--out", "out")


def test_a_linked_folder_is_read_once_and_under_its_own_name(generate):
    put("elsewhere/b.pbtxt", op("Far"))
    Path("defs/far").symlink_to("../elsewhere")
    Path("defs/alias").symlink_to("math")
    Path("defs/math/up").symlink_to("..")
    Path("elsewhere/back").symlink_to("../defs")
    Path("defs/notes.txt").symlink_to("gone")
    assert generate().status == 0
    assert {"far/far.py", "math/scale.py"} < set(contents("out"))
    assert not Path("out/alias").exists()


@pytest.mark.parametrize(
    ("link", "target"),
    [("more", "gone"), ("v1.2", "gone"), ("loop", "loop"), ("b.pbtxt", "b.pbtxt")],
)
def test_a_link_that_leads_nowhere_is_a_finding(link, target, generate):
    generate()
    before = contents("out")
    Path("defs", link).symlink_to(target)
    outcome = generate()
    assert outcome.status == 1 and f"{Path('defs', link)}: UNREADABLE" in outcome.err
    assert contents("out") == before


def test_an_unreadable_folder_keeps_its_wrappers(generate, monkeypatch):
    put("defs/locked/b.pbtxt", op("Locked"))
    generate()
    before, scandir = contents("out"), os.scandir

    def refuse(folder):  # no mode stops root
        if Path(folder) == Path("defs/locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", refuse)
    outcome = generate()
    assert outcome.status == 1 and "locked: UNREADABLE: Permission" in outcome.err
    assert contents("out") == before


@pytest.mark.parametrize(
    "arguments",
    [
        "generate loop --out out",
        "generate defs --out loop",
        "generate defs --out out --templates loop",
        "generate defs --out out --api-defs loop",
        "check defs loop",
        "diff loop defs",
        "import loop --out out",
        "translate loop --lang es",
        "docs loop",
        "docs defs --out loop",
        "init loop",
    ],
)
def test_no_command_trips_over_a_loop(arguments, generate, opwright):
    Path("loop").symlink_to("loop")
    outcome = opwright(*arguments.split())
    assert outcome.status == 1 and "loop" in outcome.out + outcome.err


def test_generated_files_are_written_through_links(generate):
    Path("out").mkdir()
    Path("pages").mkdir()
    Path("out/docs").symlink_to("../pages")
    put("defs/math/b.pbtxt", op("Gone"))
    generate()
    Path("out/math/scale.py").rename("kept.py")
    Path("kept.py").chmod(0o640)
    Path("out/math/scale.py").symlink_to("../../kept.py")
    put("defs/math/a.pbtxt", SCALE.replace("a factor", "a number"))
    Path("defs/math/b.pbtxt").unlink()
    generate()
    assert "a number" in Path("kept.py").read_text()
    assert Path("kept.py").stat().st_mode & 0o777 == 0o640
    assert not Path("pages/math/Gone.md").exists()


def test_diff_follows_the_links_of_a_commit(opwright):
    put("pyproject.toml", '[tool.opwright]\ndefinitions = "defs"\n')
    put("defs/a.pbtxt", SCALE)
    put("elsewhere/b.pbtxt", op("Far") + op("Near"))
    Path("defs/far").symlink_to("../elsewhere")
    Path("elsewhere/back").symlink_to("../defs")
    for step in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        git(".", *step)
    put("elsewhere/b.pbtxt", op("Near"))
    outcome = opwright("diff", "--against", "HEAD")
    assert "OP_REMOVED" in outcome.out and "OP_ADDED" not in outcome.out


def test_the_case_of_a_suffix_does_not_matter(generate, opwright):
    Path("defs/math/E.PBTXT.GZ").write_bytes(gzip.compress(op("Loud").encode()))
    put("defs/math/E.MD", "# Noise\n")
    assert generate().status == 0
    assert "[Noise]" in Path("out/docs/math/Loud.md").read_text()
    with tarfile.open("A.TAR.GZ", "w:gz") as archive:
        archive.add("defs/math/a.pbtxt", "A.PBTXT")
    assert "1 op " in opwright("generate", "A.TAR.GZ", "--out", "other").out
    put("defs/OPS.PY", "import opwright as ow\n@ow.op\ndef f() -> None: ...")
    assert "OPS.PY: UNREADABLE: Python imports only" in generate().err


def test_cpp_is_read_as_bytes_in_any_case_and_through_links(opwright):
    Path("real").mkdir()
    Path("real/OPS.CC").write_bytes(CPP)
    Path("src").mkdir()
    Path("src/linked").symlink_to("../real")
    assert opwright("import", "src", "--out", "defs").status == 0
    assert r"Café \\xe9." in Path("defs/OPS.pbtxt").read_text(encoding="utf-8")
    Path("real/OPS.CC").write_text(CPP.decode("latin-1"), encoding="utf-16")
    assert "BAD_ENCODING" in opwright("import", "src", "--out", "defs").err


def test_import_does_not_replace_its_input(opwright):
    Path("a.cc").write_bytes(CPP)
    Path("a.pbtxt").symlink_to("a.cc")
    outcome = opwright("import", "a.cc", "--out", ".", "--force")
    assert outcome.status == 1 and "would replace the input a.cc" in outcome.err
    assert Path("a.cc").read_bytes() == CPP


def test_rival_runs_all_succeed():
    for turn in range(4):
        paths = [f"g{turn}_{n % 5}/f{n}.py" for n in range(100)]
        files = {path: f"# {path}: generated by opwright.\n" for path in paths}
        with ThreadPoolExecutor(3) as runs:
            list(runs.map(write.write, [Path("out")] * 3, [files] * 3))
        assert set(contents("out")) == set(files)


def test_a_draft_that_a_rival_clears_away_is_written_again(monkeypatch):
    files, rename = {"a/b.py": "# a/b.py: generated by opwright.\n"}, Path.replace

    def after_a_rival(draft, file):
        monkeypatch.setattr(Path, "replace", rename)
        write.write(Path("out"), {})
        return rename(draft, file)

    monkeypatch.setattr(Path, "replace", after_a_rival)
    write.write(Path("out"), files)
    assert set(contents("out")) == set(files)


def test_output_in_a_narrow_encoding():
    put("pyproject.toml", '[tool.opwright]\ndefinitions = "a.pbtxt"\n')
    put("a.pbtxt", op("Wide", 'summary: "É and Σ."'))
    shown = subprocess.check_output(
        [sys.executable, "-m", "opwright", "show", "Wide"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert b"\xc9 and \\u03a3." in shown


def test_the_help_gives_a_flag_no_value(opwright):
    assert "--check Write nothing" in " ".join(
        opwright("generate", "--help").out.split()
    )
    assert "...\n" not in opwright("--help").out.partition("Commands")[2]

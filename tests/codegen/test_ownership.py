"""A run removes only what its own library and target wrote."""

import shutil
from pathlib import Path

import pytest

import opwright as ow
from tests.codegen.making import SCALE, contents, load, op, put

PROJECT = '[tool.opwright]\ndefinitions = "defs"\nout = "out"\n'


@pytest.fixture(params=["recorded", "fresh clone"])
def generate(request, opwright, tmp_path_factory, monkeypatch):
    put("defs/math/scale.pbtxt", SCALE)
    put("defs/text/case.pbtxt", op("Upper") + op("Lower"))
    put("other/blur.pbtxt", op("Blur"))

    def run(*arguments):
        if request.param == "fresh clone":
            monkeypatch.setenv("OPWRIGHT_CACHE_DIR", str(tmp_path_factory.mktemp("c")))
        return opwright("generate", *arguments)

    return run


def target(folder, path):
    rule = f'template = "a"\neach = "op"\npath = "{path}"'
    put(f"{folder}/target.toml", f'comment = "#"\n[[file]]\n{rule}\n')
    put(f"{folder}/a", folder)
    return f"--target={folder}"


def require_refusal(generate, *arguments):
    before, outcome = contents("out"), generate(*arguments)
    assert "OUTPUT_CLASH" in outcome.err
    assert (outcome.status, contents("out")) == (1, before)


@pytest.mark.parametrize("part", ["defs/math/scale.pbtxt", "defs/text"])
def test_a_part_of_a_project_stands_for_all_of_it(part, generate):
    put("pyproject.toml", PROJECT)
    generate()
    assert "3 ops in out: 0 files written" in generate(part).out
    assert generate("--check").status == 0
    assert "1 op in" in generate("defs/math", "--out", "elsewhere").out


def test_translating_a_part_retires_no_message(opwright):
    put("pyproject.toml", PROJECT)
    put("defs/scale.pbtxt", SCALE)
    put("defs/case.pbtxt", op("Upper"))
    opwright("translate", "--lang", "fr")
    before = contents("defs")
    assert opwright("translate", "defs/case.pbtxt", "--lang", "fr").status == 0
    assert contents("defs") == before


@pytest.mark.parametrize("whole", [["other"], ["other/blur.pbtxt", "other/tint.pbtxt"]])
def test_a_part_of_a_library_without_a_project_is_refused(whole, generate):
    put("other/tint.pbtxt", op("Tint"))
    generate(*whole, "--out", "out")
    require_refusal(generate, "other/blur.pbtxt", "--out", "out")


def test_another_library_is_refused_until_it_is_forced(generate):
    generate("defs", "--out", "out")
    require_refusal(generate, "other", "--out", "out")
    assert generate("other", "--out", "out", "--force").status == 0
    assert not Path("out/math").exists()
    require_refusal(generate, "defs", "--out", "out")


def test_other_definitions_do_not_get_a_projects_output(generate):
    put("pyproject.toml", PROJECT)
    put("other/scale.pbtxt", SCALE.replace('"Scale"', '"Scale" endpoint: "math.a"'))
    generate()
    require_refusal(generate, "other")
    Path("other/scale.pbtxt").unlink()
    assert "4 ops" in generate("defs", "other").out
    assert "3 ops" in generate().out


def test_two_projects_with_one_output(generate, monkeypatch):
    for name in ("defs", "other"):
        settings = '[tool.opwright]\ndefinitions = "."\nout = "../out"\n'
        put(f"{name}/pyproject.toml", settings)
    monkeypatch.chdir("defs")
    generate()
    monkeypatch.chdir("../other")
    assert "OUTPUT_CLASH" in generate().err
    put("pyproject.toml", settings + 'targets = ["cpp"]')
    assert generate().status == 0
    put("tint.pbtxt", op("Tint"))
    assert "0 removed" in generate().out
    assert Path("../out/math/scale.py").exists()


def test_two_targets_of_one_name(generate):
    first = target("a/bindings", "{{ op.name }}.ts")
    second = target("b/bindings", "{{ op.name }}.rs")
    generate("defs", "--out", "out", first)
    require_refusal(generate, "defs", "--out", "out", second)
    require_refusal(generate, "defs", "--out", "out", first, second)
    assert generate("defs", "--out", "out", first, "--target=b/../a/bindings")[0] == 0


def test_two_targets_with_one_path(opwright):
    put("defs/a.pbtxt", SCALE)
    first, second = (target(name, "{{ op.name }}") for name in "ab")
    opwright("generate", "defs", "--out", "out", first)
    require_refusal(opwright, "generate", "defs", "--out", "out", second)


def test_a_library_may_rename_its_ops_files_and_folder(generate):
    generate("other", "--out", "out")
    put("other/blur.pbtxt", op("Smear"))
    generate("other", "--out", "out")
    assert not Path("out/core/blur.py").exists()
    put("other/blur.pbtxt", op("Smear") + op("Tint"))
    generate("other", "--out", "out")
    shutil.rmtree("other")
    put("moved/new.pbtxt", op("Tint"))
    assert generate("moved", "--out", "out").status == 0
    assert not Path("out/core/smear.py").exists()


def test_the_flags_add_to_what_is_there_and_the_keys_decide(generate):
    put("pyproject.toml", PROJECT)
    assert "1 op in" in generate("--op", "Upper").out
    assert "2 ops in" in generate("--group", "math").out
    ops = load("out").Ops(ow.Scope(ow.Graph()))
    assert ops.text.upper().op().type == "Upper" and not hasattr(ops.text, "lower")
    generate()
    assert "0 removed" in generate("--op", "Scale").out
    assert generate("--check").status == 0
    put("pyproject.toml", PROJECT + 'groups = ["text"]')
    assert "2 ops in" in generate().out
    assert not Path("out/math").exists()


@pytest.mark.parametrize(
    ("flag", "name", "hint"), [("--op", "Uper", "Upper"), ("--group", "txt", "text")]
)
def test_an_unknown_selection(flag, name, hint, opwright):
    put("defs/text/case.pbtxt", op("Upper"))
    assert f"did you mean {hint}?" in opwright("generate", "defs", flag, name).err


def test_a_licence_header(generate):
    put("pyproject.toml", PROJECT)
    generate()
    wrapper = Path("out/math/scale.py")
    wrapper.write_text("# Copyright Acme\n" + wrapper.read_text())
    assert "1 file written" in generate().out
    put("pyproject.toml", PROJECT + 'license-header = "Copyright Acme\\n\\nMIT -->"')
    generate()
    assert wrapper.read_text().startswith("# Copyright Acme\n#\n# MIT -->\n\n# math/")
    assert "<!-- MIT - -> -->\n" in Path("out/docs/index.md").read_text()
    assert generate("--check").status == 0
    Path("defs/math/scale.pbtxt").unlink()
    generate()
    assert not wrapper.exists()

import json
from pathlib import Path

import pytest

import opwright as ow
from opwright.codegen.findings import Location
from opwright.codegen.frontends.opdef.printing import op_text
from opwright.codegen.frontends.opdef.specs import SpecText, add_specs
from opwright.opdefs.schema.op_def_pb2 import OpDef
from tests.libraries.files import DEFINITION, commit, edit, write

BASE = (
    "in x: T; in y: int32; out z: T; attr T: {float, double}; attr k: int >= 1 = 2; "
    "attr mode: string; attr rank: int; attr f: float = nan; attr s: list(int) = []"
)
ROLES = {"in": "input", "out": "output", "attr": "attr"}


def definition(specs=BASE, extra="", name="Blur"):
    parts = (each.strip().split(" ", 1) for each in specs.split(";"))
    op = OpDef(name=name)
    assert not list(
        add_specs(op, [SpecText(ROLES[r], s, Location("")) for r, s in parts])
    )
    return op_text(op).removesuffix("}\n") + extra + "}\n"


@pytest.fixture
def diff(opwright):
    def run(old, new, *options):
        files = write("old.pbtxt", old), write("new.pbtxt", new)
        status, out, _ = opwright("diff", *files, "--format=json", *options)
        changes = json.loads(out)
        assert status == any(each["verdict"] == "breaking" for each in changes)
        return [f"{each['verdict']} {each['id']} {each['name']}" for each in changes]

    return run


@pytest.mark.parametrize(
    ("old", "new", "change", "reverse"),
    [
        ("; attr rank: int", "", "ATTR_REMOVED Blur.rank", "!REQUIRED_ATTR_ADDED"),
        ("; attr k: int >= 1 = 2", "", "ATTR_REMOVED Blur.k", "ATTR_ADDED"),
        ("rank: int", "rank: float", "ATTR_RETYPED Blur.rank", "!ATTR_RETYPED"),
        ("float, double", "float", "ATTR_NARROWED Blur.T", "ATTR_WIDENED"),
        ("mode: string", "mode: {'a'}", "ATTR_NARROWED Blur.mode", "ATTR_WIDENED"),
        (">= 1", ">= 2", "MINIMUM_RAISED Blur.k", "ATTR_WIDENED"),
        ("rank: int", "rank: int >= -5", "MINIMUM_RAISED Blur.rank", "ATTR_WIDENED"),
        ("= 2", "= 3", "DEFAULT_CHANGED Blur.k", "!DEFAULT_CHANGED"),
        ("= []", "= [0]", "DEFAULT_CHANGED Blur.s", "!DEFAULT_CHANGED"),
        (" = 2", "", "DEFAULT_CHANGED Blur.k", "!DEFAULT_ADDED"),
        ("y: int32", "y: int64", "ARG_CHANGED Blur.y", "!ARG_CHANGED"),
        ("x: T", "x: Ref(T)", "ARG_CHANGED Blur.x", "ARG_WIDENED"),
        ("in x: T; ", "", "ARG_CHANGED Blur.x", "!ARG_CHANGED"),
        ("s: list(int)", "s: list(double)", "ATTR_RETYPED Blur.s", "!ATTR_RETYPED"),
        (
            "out z: T",
            "out z: NonDifferentiable(T)",
            "ARG_CHANGED Blur.z",
            "ARG_WIDENED",
        ),
        ("out z", "out w", "ARG_RENAMED Blur.w", "!ARG_RENAMED"),
        (
            "mode: string; attr rank: int",
            "rank: int; attr mode: string",
            "ATTRS_REORDERED Blur",
            "!ATTRS_REORDERED",
        ),
    ],
)
def test_each_break_and_its_reverse(old, new, change, reverse, diff):
    """A `!` marks a reverse that is a break too."""
    before, after = definition(), definition(BASE.replace(old, new))
    assert diff(before, after) == [f"breaking {change}"]
    verdict = "breaking" if reverse.startswith("!") else "compatible"
    assert [c.split()[:2] for c in diff(after, before)] == [
        [verdict, reverse.strip("!")]
    ]


@pytest.mark.parametrize(
    ("old", "new", "change"),
    [
        ("in x: int8", "in x: int8 | None", "ARG_WIDENED Blur.x"),
        ("in x: int8", "in x: int8 = 1", "DEFAULT_ADDED Blur.x"),
        (
            "attr k: int",
            "attr k: int; in x: T | None; attr T: type",
            "ARG_ADDED Blur.x",
        ),
        ("out y: int8", "out y: int8; out t: Saved(int8)", "ARG_ADDED Blur.t"),
        ("attr k: float = 0.1", "attr k: double = 0.1", "ATTR_WIDENED Blur.k"),
        ("attr k: int = 1", "attr k: int | None = 1", "ATTR_WIDENED Blur.k"),
        ("attr k: int = 1", "attr k: int | list(int) = 1", "ATTR_WIDENED Blur.k"),
        ("attr k: list(int)", "attr k: int | list(int)", "ATTR_WIDENED Blur.k"),
        ("in x: int8", "in x: int8; attr k: int | None", "ATTR_ADDED Blur.k"),
    ],
)
def test_becoming_optional_or_wider_is_compatible_one_way(old, new, change, diff):
    assert diff(definition(old), definition(new)) == [f"compatible {change}"]
    assert diff(definition(new), definition(old))[0].startswith("breaking")


def test_an_optional_input_may_not_take_the_place_of_another(diff):
    old = "in a: int8 | None"
    changes = diff(definition(old), definition(f"in b: int8 | None; {old}"))
    assert "breaking PARAMETER_CHANGED Blur" in changes


def test_release_notes(opwright):
    notice = 'deprecated { replacement: "New" explanation: "It is <b>slow." }'
    old = [definition(name=name) for name in ("Gone", "Old")]
    new = definition(extra=notice, name="Old"), definition(
        extra='summary: "Is $x$."', name="New"
    )
    write("old.pbtxt", "".join(old) + definition("attr s: string = 'a'"))
    write(
        "new.pbtxt", "".join(new) + definition("attr s: string = '*'; attr k: int = 1")
    )
    assert opwright("diff", "old.pbtxt", "new.pbtxt", "--format=markdown").out == (
        "## Added\n\n- `New`: Is $x$.\n\n"
        "## Deprecated\n\n- `Old`: Use `New` instead. It is &lt;b>slow.\n\n"
        "## Changed\n\n- `Blur`\n"
        "  - **Breaking:** Attr `s` has the default '\\*', and had 'a'.\n"
        "  - Attr `k` was added, with the default 1.\n\n"
        "## Removed\n\n- `Gone`\n"
    )


FLOAT_BY_DEFAULT = "attr T: type = DT_FLOAT"


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("in x: float", f"in x: T; {FLOAT_BY_DEFAULT}", "compatible"),
        ("out y: float", f"out y: T; {FLOAT_BY_DEFAULT}", "compatible"),
        ("in x: float", "in x: N * float; attr N: int = 1", "compatible"),
        ("in x: float", "in x: Ts; attr Ts: list(type) = [DT_FLOAT]", "compatible"),
        (
            "in x: float",
            f"in x: N * T; attr N: int = 1; {FLOAT_BY_DEFAULT}",
            "compatible",
        ),
        ("in x: T; attr T: type", f"in x: T; {FLOAT_BY_DEFAULT}", "compatible"),
        ("out y: float", "out y: Ref(float)", "compatible"),
        ("out y: Ref(float)", "out y: float", "breaking"),
        ("in x: int32", f"in x: T; {FLOAT_BY_DEFAULT}", "breaking"),
        ("in x: float", "in x: T; attr T: type", "breaking"),
        ("in x: float", "in x: N * float; attr N: int = 2", "breaking"),
        ("out y: float", "out y: N * float; attr N: int = 1", "breaking"),
        (
            f"in x: float; {FLOAT_BY_DEFAULT}",
            f"in x: T; {FLOAT_BY_DEFAULT}",
            "breaking",
        ),
        (
            "in x: N * T; attr N: int >= 0; attr T: type",
            f"in x: N * T; attr N: int >= 0; {FLOAT_BY_DEFAULT}",
            "breaking",  # `create` loses its keyword T
        ),
    ],
)
def test_an_arg_may_become_more_general(old, new, verdict, diff):
    verdicts = {each.split()[0] for each in diff(definition(old), definition(new))}
    assert min(verdicts) == verdict


@pytest.mark.parametrize(
    "widened", ["N * float; attr N: int = 1", "Ts; attr Ts: list(type) = [DT_FLOAT]"]
)
def test_an_input_that_became_a_list_of_one_still_takes_a_tensor(widened):
    blur = ow.load_ops(definition(f"in x: {widened}; out y: float")).Blur
    scope = ow.Scope(ow.Graph())
    x = scope.constant([1.0, 2.0])
    for given in (x, [x]):
        assert list(blur.create(scope, given).op().inputs) == [x]


def test_a_lost_method_is_a_break_and_a_new_one_is_not(diff):
    one = definition(extra='endpoint: "image.blur"')
    two = definition(extra='endpoint: ["image.blur", "nn.smooth"]')
    assert diff(one, two) == ["compatible METHOD_ADDED Blur"]
    assert diff(two, one) == ["breaking METHOD_REMOVED Blur"]
    rival = definition(name="Another", extra='endpoint: "core.blur"')
    assert "breaking METHOD_REMOVED Blur" in diff(definition(), definition() + rival)


def test_a_move_to_another_group_is_a_break(opwright):
    for file in ("old/image/a", "new/nn/a", "renamed/image/b", "catalog"):
        write(f"{file}.pbtxt", definition())
    status, out, _ = opwright("diff", "old", "new", "--common")
    assert status == 1 and "is the class nn.Blur, and was image.Blur" in out
    assert opwright("diff", "old", "renamed").out.endswith("no changes\n")
    assert opwright("diff", "catalog.pbtxt", "new", "--common").status == 0


@pytest.mark.parametrize(
    ("fields", "change"),
    [
        ('in_arg { name: "x" rename_to: "image" }', "PARAMETER_CHANGED Blur.x"),
        ('attr { name: "k" rename_to: "size" }', "PARAMETER_CHANGED Blur.k"),
        ('out_arg { name: "z" rename_to: "w" }', "ARG_RENAMED Blur.z"),
        ('arg_order: ["y", "x"]', "PARAMETER_CHANGED Blur"),
        ('attr { name: "k" default_value { i: 3 } }', "DEFAULT_CHANGED Blur.k"),
        ("visibility: HIDDEN", "METHOD_REMOVED Blur"),
        ("visibility: SKIP", "OP_REMOVED Blur"),
    ],
)
def test_an_overlay_can_break_callers(fields, change, diff):
    write("was.pbtxt", 'op { graph_op_name: "Blur" }')
    write("is.pbtxt", f'op {{ graph_op_name: "Blur" {fields} }}')
    same = definition(), definition(), "--api-defs=is.pbtxt"
    assert diff(*same) == []
    assert diff(*same, "--old-api-defs=was.pbtxt") == [f"breaking {change}"]


def test_swapped_inputs_are_a_break(diff):
    swapped = BASE.replace("x: T; in y: int32", "y: int32; in x: T")
    assert diff(definition(), definition(swapped)) == [
        "breaking ARG_CHANGED Blur.x",
        "breaking ARG_CHANGED Blur.y",
    ]


def test_what_is_no_part_of_a_signature_is_no_change(diff):
    specs = BASE.replace("float, double", "double, float, double")
    specs = "attr s: list(int) >= 0 = []; " + specs.rpartition(";")[0]
    extra = 'summary: "s" deprecated { explanation: "e" }'
    assert diff(definition(), definition(specs, extra)) == []


def test_ops_come_go_and_change_their_kind(diff):
    old = definition() + definition(name="Gone")
    new = definition(extra="composite: true") + definition(name="New")
    assert diff(old, new) == [
        "breaking OP_KIND_CHANGED Blur",
        "breaking OP_REMOVED Gone",
        "compatible OP_ADDED New",
    ]
    assert diff(old, new, "--common") == diff(new, old, "--common") == []


def test_a_break_is_accepted_by_its_op_or_its_member(diff, opwright):
    old, new = definition(), definition(BASE.replace("2", "3").replace("t33", "t64"))
    assert diff(old, new, "--accept", "Blur.k") == [
        "breaking ARG_CHANGED Blur.y",
        "accepted DEFAULT_CHANGED Blur.k",
    ]
    status, out, error = opwright(
        "diff", "old.pbtxt", "new.pbtxt", "--accept=Blur", "--accept=Blr"
    )
    assert status == 0 and error == "warning: --accept Blr matches no break\n"
    assert out.startswith(
        "new.pbtxt:4:3: accepted: ARG_CHANGED: input 'y' of Blur is int64, "
        "and was int32"
    )
    assert out.endswith("Compared 1 op: 2 accepted\n")


def test_an_op_that_does_not_parse_is_not_taken_for_removed(opwright):
    files = write("old.pbtxt", definition()), write("new.pbtxt", definition(extra="?"))
    status, out, error = opwright("diff", *files)
    assert (status, out) == (1, "") and "SYNTAX" in error
    assert opwright("diff", "old.pbtxt").status == 2


def test_the_old_side_comes_from_git(project, opwright, monkeypatch):
    assert "git: " in opwright("diff", "--against", "HEAD").err
    gone = write("opdefs/ü ber/gone.pbtxt", definition(name="Gone"))
    commit()
    assert opwright("diff", "--against=HEAD")[:2] == (0, "Compared 2 ops: no changes\n")
    gone.unlink()
    edit(DEFINITION, "f: 1", "f: 2")
    monkeypatch.chdir("src")
    status, out, _ = opwright("diff", "--against", "HEAD")
    assert status == 1 and out.endswith("2 breaking\n")
    assert f"HEAD:{'..' / gone}:2:3: breaking: OP_REMOVED" in out
    out = opwright("diff", "--against", "HEAD", ".." / DEFINITION).out
    assert "has the default 2.0, and had 1.0\nCompared 1 op: 1 breaking" in out


def test_the_old_overlays_come_from_git_too(project, opwright):
    commit()
    write("api/a.pbtxt", 'op { graph_op_name: "ScaledSquare" visibility: HIDDEN }')
    edit("pyproject.toml", "out =", 'api-defs = ["api"]\nout =')
    assert "METHOD_REMOVED" in opwright("diff", "--against=HEAD").out
    commit()
    assert opwright("diff", "--against=HEAD").status == 0


@pytest.mark.parametrize("ref", ["absent", "--output=file", ""])
def test_a_bad_ref_is_reported(ref, project, opwright):
    commit()
    status, _, error = opwright("diff", f"--against={ref}")
    assert status == 1 and "UNREADABLE: git: " in error
    assert not Path("file").exists()

from tests.libraries.files import DEFINITION, KERNEL, edit, python, write


def test_signature_docs_and_status(project, opwright):
    edit(KERNEL, '@ow.shape_rule("ScaledSquare")', "")
    status, out, _ = opwright("show", "math.scaled_square")
    assert status == 0 and out.startswith("ScaledSquare.create(\n    scope: ow.Scope,")
    for expected in (
        "    factor: float = 1.0,\n",
        "What each square is multiplied by.",
        ">>> ScaledSquare.create(",
        "Kernel:     in mine.kernels.math.scaled_square\nShape rule: none\n",
    ):
        assert expected in out


def test_kernels_that_do_not_import_leave_the_docs(project, opwright):
    edit(KERNEL, "import opwright as ow", "import absent")
    assert (
        "Kernel:     unknown, since importing" in opwright("show", "ScaledSquare").out
    )


def test_prose_cannot_steer_the_terminal(project, opwright):
    edit(DEFINITION, "Squares `x`", r"\033[2J שלום")
    assert r"\x1b[2J שלום" in opwright("show", "ScaledSquare").out


def test_a_typo_gets_near_names(opwright):
    write("ops.pbtxt", 'op { name: "MatMul" } op { name: "Other" }')
    assert "Kernel:     none" in opwright("show", "Other", "ops.pbtxt").out
    assert opwright("show", "mat_mull", "ops.pbtxt")[::2] == (
        1,
        "mat_mull: UNKNOWN_OP: no op has this name; did you mean MatMul?\n",
    )


def test_an_op_is_found_by_its_other_names(opwright):
    write(
        "ops.pbtxt",
        'op { name: "Old" superseded_by: "Total" equivalent: "np.sum" }'
        'op { name: "Total" since: "2" alias: "grand total" equivalent: "np.sum" }'
        'op { name: "Thin" equivalent: "tf.sparse.sum" }',
    )
    for name, first, last in [
        ("numpy.sum", "Total", "See also Old."),
        ("sum", "Total", "See also Thin, Old."),
        ("tf.sparse.sum", "Thin", "Gradient:   none"),
        ("Grand-Total", "Total", "Gradient:   none"),
    ]:
        out = opwright("show", name, "ops.pbtxt").out
        assert out.startswith(f"{first}.create(") and out.endswith(f"{last}\n")
    assert "Since:      2\nRelated:    grand total\nElsewhere:  np.sum\n" in out
    assert "did you mean Total?" in opwright("show", "grand totl", "ops.pbtxt").err


def test_built_in_ops_are_found_from_a_project(project):
    out = python("-m", "opwright", "show", "InplaceSub")
    assert "Gradient:   in opwright.runtime.kernels.array.inplace" in out


def test_an_op_made_by_a_shared_helper_names_its_own_family(tmp_path):
    out = python("-m", "opwright", "show", "Sin")
    home = "in opwright.runtime.kernels.math.trigonometry"
    assert out.endswith(f"Kernel:     {home}\nShape rule: {home}\nGradient:   {home}\n")

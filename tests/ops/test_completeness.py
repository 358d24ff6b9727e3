"""Every built-in op has all its parts, and its examples give what they show."""

import doctest
from pathlib import Path

import numpy as np
import pytest

import opwright as ow
from opwright import generated
from opwright.runtime.ops import inventory
from tests.ops.definitions import definitions
from tests.ops.table import Case, listed, rows
from tests.ops.witness import ops_run_by

TESTS = Path(__file__).parents[1]
SOME_TESTS = """
import pytest
import opwright as ow
from opwright.generated import Cos, Placeholder, Sin, Tan

def test_runs_one_op_and_only_builds_another():
    Sin.create(ow.Scope(), 1.0)
    scope = ow.Scope(ow.Graph())
    Cos.create(scope, Placeholder.create(scope, dtype="float32"))

def test_fails():
    Tan.create(ow.Scope(), 1.0)
    pytest.fail("If")
"""

every_op = pytest.mark.parametrize(
    "op", [pytest.param(op, id=f"{family}-{op.name}") for family, op in definitions()]
)


@pytest.fixture(scope="module")
def registered():
    return inventory.registered_in("opwright.runtime.kernels")


@every_op
def test_is_implemented(op, registered):
    needed = {"composite"} if op.composite else {"kernel", "shape rule", "gradient"}
    assert needed <= registered.get(op.name, {}).keys()


@every_op
def test_is_tested(op):
    cases = [case for case in rows(Case).values() if case.op == op.name]
    if cases:
        assert any(case.expect is not ... for case in cases), "no case has an answer"
        checked = [case.order for case in cases if case.sample().has_gradient]
        assert not checked or max(checked) == 2 or op.name in listed("LOWER_ORDER")
    else:
        assert op.name in listed(
            "TESTED_IN"
        ), "it has no Case, nor a place in TESTED_IN"
        assert (TESTS / listed("TESTED_IN")[op.name]).is_file()


@pytest.mark.slow
@pytest.mark.parametrize("file", sorted(set(listed("TESTED_IN").values())))
def test_is_run_where_it_is_said_to_be_tested(file):
    declared = {op for op, place in listed("TESTED_IN").items() if place == file}
    assert declared - ops_run_by(TESTS / file) == set()


def test_only_running_an_op_in_a_passing_test_counts(tmp_path):
    (tmp_path / "test_some.py").write_text(SOME_TESTS)
    assert ops_run_by(tmp_path / "test_some.py") == {"Sin"}


@every_op
def test_is_documented(op):
    assert op.summary
    assert op.example
    inferred = {
        name
        for arg in op.input_arg
        for name in (arg.type_attr, arg.type_list_attr, arg.number_attr)
    }
    free_attrs = [attr for attr in op.attr if attr.name not in inferred]
    parts = [*op.input_arg, *op.output_arg, *free_attrs]
    assert [part.name for part in parts if not part.description] == []


@every_op
def test_examples(op):
    for text in op.example:
        scope = ow.Scope()
        names = {name: getattr(generated, name) for name in mentioned_ops(text)}
        names |= {"np": np, "ow": ow, "scope": scope, "ops": generated.Ops(scope)}
        test = doctest.DocTestParser().get_doctest(text, names, op.name, None, 0)
        report = []
        failed, tried = doctest.DocTestRunner().run(test, out=report.append)
        assert tried and not failed, "".join(report)


def mentioned_ops(text):
    return [name for name in generated.__library__.ops if name in text]

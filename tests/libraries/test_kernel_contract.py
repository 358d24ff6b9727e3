"""What docs/kernels.md promises of a kernel's arguments, results and errors."""

import warnings

import numpy as np
import pytest

import opwright as ow

OPS = """op {
  name: "Probe"
  input_arg { name: "x" type_attr: "T" }
  input_arg { name: "words" type: DT_STRING number_attr: "N" }
  output_arg { name: "y" type: DT_INT32 }
  output_arg { name: "parts" type: DT_FLOAT number_attr: "N" }
  attr { name: "T" type: "type" } attr { name: "N" type: "int" has_minimum: true }
  attr { name: "lambda" type: "float" default_value { f: 0.5 } }
  attr { name: "mode" type: "string" default_value { s: "fast" } }
  attr { name: "axes" type: "list(int)" default_value { list { i: [1, 2] } } }
  attr { name: "like" type: "shape" default_value { shape { dim { size: -1 } } } }
}"""


@pytest.fixture
def run(scope):
    wrapper = ow.load_ops(OPS).Probe

    def run(kernel):
        ow.kernel(wrapper)(kernel)
        return wrapper(scope, 1.0, ["é"])

    return run


def test_arguments(run):
    def kernel(x, words, *, T, lambda_, mode, axes, like):
        assert (type(x), x.shape, words[0].item()) == (np.ndarray, (), "é".encode())
        assert (T, lambda_, mode, axes, like) == (
            np.float32,
            0.5,
            "fast",
            (1, 2),
            (None,),
        )
        return np.int64(3), [4]

    y, (part,) = run(kernel)
    assert (y.numpy().dtype, int(y), part.numpy().dtype) == (np.int32, 3, np.float32)


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ((0.5, [1]), "gave float64 for output y"),
        ((1, [1j]), "gave complex128 for output parts"),
        ((1, [1, 2]), "must hold 1 values, got 2"),
        (None, "must return 2 values"),
    ],
)
def test_a_result_that_would_lose_something(result, message, run):
    with pytest.raises(ow.InternalError, match=message):
        run(lambda x, words: result)


@pytest.mark.parametrize(
    ("raised", "seen"),
    [
        (ow.InvalidArgumentError, ow.InvalidArgumentError),
        (ValueError, ow.InvalidArgumentError),
        (IndexError, ow.InvalidArgumentError),
        (ZeroDivisionError, ow.InvalidArgumentError),
        (KeyError, ow.InternalError),
    ],
)
def test_errors(raised, seen, run):
    def kernel(x, words):
        raise raised("too big")

    with pytest.raises(seen, match=r"^Probe: .*too big"):
        run(kernel)


def test_floating_point_warnings_are_off(run):
    with warnings.catch_warnings(action="error"):
        assert float(run(lambda x, words: (0, [x / 0])).parts[0]) == np.inf


def test_the_context(graph, tmp_path):
    wrapper = ow.load_ops(OPS).Probe

    @ow.kernel(wrapper)
    def _(x, words, *, context):
        shared = context.variables
        shared["runs"] = shared.get("runs", 0) + len(
            context.read_file(words[0].item().decode())
        )
        return shared["runs"], [context.random(int(x)).random()]

    (tmp_path / "byte").write_text("b")
    seeded, unseeded = (wrapper(ow.Scope(graph), x, ["byte"]) for x in (7, 0))
    first, second = (ow.Session(graph).run([seeded, unseeded]) for _ in range(2))
    assert [runs for runs, _ in first] == [runs for runs, _ in second] == [1, 2]
    assert first[0][1] == second[0][1] and first[1][1] != second[1][1]

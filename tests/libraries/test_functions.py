"""`@ow.op` in a notebook."""

import pickle
from collections.abc import Callable, Sequence
from typing import Annotated, Generic, Literal, NamedTuple, Optional, TypeVar

import numpy as np
import pytest
from numpy.typing import DTypeLike, NDArray

import opwright as ow
from opwright.codegen.frontends.python.functions import Options, definition_of
from opwright.testing import check_op
from tests.libraries.files import python, write

F = TypeVar("F", np.float32, np.float64)
_Whole = TypeVar("_Whole", bound=np.signedinteger)
G = TypeVar("G")

CELL = '''
from __future__ import annotations
from typing import TypeVar
import numpy as np
import opwright as ow
from numpy.typing import NDArray

F = TypeVar("F", np.float32, np.float64)

@ow.op
def soft_clip(x: NDArray[F], *, limit: float = 1.0) -> NDArray[F]:
    """Squeezes `x`."""
    return limit * np.tanh(x / limit)

@ow.shape_rule(soft_clip)
def _(x):
    return x.shape

@ow.register_gradient(soft_clip)
def _(ops, op, grad):
    return [grad * (1 - ops.math.square(op.outputs[0] / op.attrs["limit"]))]
'''
X = np.array([0.1, -0.7, 9.0])


class Pair(NamedTuple, Generic[G]):
    """Two things.

    Attributes:
        low: The first.
    """

    low: NDArray[G]
    count: int


class Single(NamedTuple):
    only: NDArray[F]


NAMES = {
    **globals(),
    "names": (Annotated, Callable, DTypeLike, Literal, Optional, Sequence),
}


def run(cell, namespace=None):
    """As at a prompt, there is no file with the source."""
    namespace = {"__name__": "__main__"} if namespace is None else namespace
    exec(compile(cell, "<cell>", "exec"), namespace)
    return namespace


def defined(signature, doc=None):
    function = run(f"def f{signature}: ...", dict(NAMES))["f"]
    function.__doc__ = doc
    return definition_of(function, Options(), {})


def specs(op):
    def arg(a):
        count = f"{a.number_attr}*" if a.number_attr else ""
        return f"{a.name}:{count}{a.dtype or a.type_attr}"

    def attr(a):
        allowed = "{" + ",".join(map(str, a.allowed)) + "}" if a.allowed else ""
        minimum = f">={a.minimum}" if a.has_minimum else ""
        default = f"={a.default.data}" if a.default else ""
        return f"{a.name}:{a.kind}{allowed}{minimum}{default}"

    parts = map(arg, op.inputs), map(arg, op.outputs), map(attr, op.attrs)
    return " | ".join(" ".join(part) for part in parts).strip()


FLOATS = "type{float32,float64}"


@pytest.mark.parametrize(
    ("signature", "expected"),
    [
        ("(x: NDArray[F], y: 'NDArray[F]') -> F", f"x:F y:F | output:F | F:{FLOATS}"),
        (
            "(i: NDArray[_Whole]) -> NDArray[ow.string]",
            "i:Whole | output:string | Whole:type{int8,int16,int32,int64}",
        ),
        (
            "(x: np.ndarray, y: NDArray[np.float32 | np.float64]) -> None",
            f"x:Tx y:Ty |  | Tx:type Ty:{FLOATS}",
        ),
        (
            "(xs: list[NDArray[G]]) -> list[NDArray[G]]",
            "xs:N*G | output:N*G | G:type N:int>=1",
        ),
        (
            "(*, n: int) -> Annotated[list[NDArray[np.bool]], 'n']",
            "| output:n*bool | n:int>=0",
        ),
        (
            "(*, dtype: type[F] = np.float64) -> tuple[NDArray[F], float]",
            f"| output_0:dtype output_1:float64 | dtype:{FLOATS}=float64",
        ),
        ("(x: NDArray[F]) -> Pair[F]", f"x:F | low:F count:int64 | F:{FLOATS}"),
    ],
)
def test_tensors(signature, expected):
    assert specs(defined(signature)) == expected


@pytest.mark.parametrize(
    ("parameter", "expected"),
    [
        ("float = 0.9", "float=0.9"),
        ("float = 1", "float=1.0"),
        ("bool = True", "bool=True"),
        ("Literal['a', 'b'] = 'b'", "string{a,b}=b"),
        ("Literal[1, 2]", "int{1,2}"),
        ("Sequence[Literal['a']] = ['a']", "list(string){a}=('a',)"),
        ("tuple[int, int] = (1, 2)", "list(int)>=2=(1, 2)"),
        ("tuple[int | None, ...] = (None, 2)", "shape=(None, 2)"),
        ("DTypeLike = np.int8", "type=int8"),
        ("Callable[[int], int]", "func"),
        (
            "NDArray = np.int8([1])",
            "tensor=Tensor(dtype='int8', shape=(1,), values=(1,))",
        ),
    ],
)
def test_attrs(parameter, expected):
    assert specs(defined(f"(*, k: {parameter}) -> None")) == f"|  | k:{expected}"


@pytest.mark.parametrize(
    ("signature", "words"),
    [
        ("(x) -> None", "'x' has no annotation; an input is NDArray"),
        ("(x: NDArray[F])", "the result has no annotation"),
        ("(x: NDArray[F], k: int) -> None", "an attr stands after `*`"),
        ("(x: NDArray[F] = None) -> None", "has a default"),
        ("(x: NDArray[float]) -> None", "has the dtype float; write"),
        ("(x: 'Absent') -> None", "NameError"),
        ("(*xs: NDArray[F]) -> None", "list[NDArray[dtype]]"),
        ("(*, k: dict) -> None", "'k' is dict; an attr is an int"),
        ("(*, k: Optional[int] = None) -> None", "an attr is an int"),
        ("(*, k: Literal[1, 'a']) -> None", "an attr is an int"),
        ("(*, k: int = 1.5) -> None", "default 1.5, which is no int"),
        ("(*, k: float = 1e300) -> None", "float32's range"),
        ("(*, k: Literal['a'] = 'b') -> None", "allowed: 'a'"),
        ("(*, _k: int) -> None", "BAD_NAME"),
        ("(x: np.ndarray) -> np.ndarray", "a dtype that nothing decides"),
        ("() -> NDArray[F]", "a dtype that nothing decides"),
        ("(x: NDArray[F]) -> list[NDArray[F]]", "unknown length"),
        ("(x: NDArray[F]) -> Single", "two or more"),
        ("(x: NDArray[F]) -> tuple[NDArray[F]]", "two or more"),
    ],
)
def test_what_cannot_be_expressed_is_an_error_at_the_function(signature, words):
    file = write("cell.py", f"\n@ow.op\ndef f{signature}: ...")
    with pytest.raises(ow.InvalidArgumentError) as caught:
        exec(compile(file.read_text(), str(file.resolve()), "exec"), dict(NAMES))
    assert str(caught.value).startswith("cell.py:3:1: ") and words in str(caught.value)


@pytest.mark.parametrize("given", [np.tanh, "Name", int, lambda x: x])
def test_only_a_function_is_taken(given):
    with pytest.raises(ow.InvalidArgumentError, match="BAD_FUNCTION"):
        ow.op(given)


@pytest.mark.parametrize("name", ["_Inner", "a b", 3])
def test_a_name_must_be_an_ops(name):
    with pytest.raises(ow.InvalidArgumentError, match="name"):
        ow.op(name=name)(run("def f() -> None: ...")["f"])


GOOGLE = """Splits
    it.

    More.
    Args:
        x (ndarray): The
            values.

    Returns:
        low: Small ones.
        high: Large ones.

    Raises:
        ow.InvalidArgumentError: If empty.

    Note:
        Careful.

    Example:
        >>> 1
        1
    """
NUMPY = """
    Splits it.

    More.

    Parameters
    ----------
    x : ndarray
        The
        values.

    Returns
    -------
    low : ndarray
        Small ones.
    high : ndarray
        Large ones.

    Raises
    ------
    InvalidArgumentError
        If empty.

    Note
    ----
    Careful.

    Examples
    --------
    >>> 1
    1
    """
SPLIT = "(x: NDArray[F]) -> tuple[NDArray[F], NDArray[F]]"


@pytest.mark.parametrize("doc", [GOOGLE, NUMPY])
def test_the_docstring_gives_the_docs(doc):
    op = defined(SPLIT, doc)
    assert (op.summary, op.description) == ("Splits it.", "More.\n\n**Note:** Careful.")
    assert {a.name: a.description for a in (*op.inputs, *op.outputs)} == {
        "x": "The\nvalues.",
        "low": "Small ones.",
        "high": "Large ones.",
    }
    assert [(r.error, r.when) for r in op.raises] == [
        ("InvalidArgumentError", "If empty.")
    ]
    assert op.examples == (">>> 1\n1",)


def test_other_ways_to_write_a_docstring():
    doc = (
        "Does.\n\n>>> 1\n1\n\nReturns:\n  ndarray: One\n  thing.\n\nDeprecated:\n  Old."
    )
    op = defined("(x: NDArray[F]) -> NDArray[F]", doc)
    assert (op.description, op.examples) == ("", (">>> 1\n1",))
    assert (op.outputs[0].name, op.outputs[0].description) == ("output", "One\nthing.")
    assert op.deprecation.explanation == "Old."
    fenced = defined(SPLIT, "Does.\n\n```pycon\n>>> 1\n1\n```\n\nRaises:\n  If bad: no")
    assert (fenced.examples, fenced.description) == ((">>> 1\n1",), "")
    assert fenced.raises[0].when == "If bad: no"
    assert defined("(x: NDArray[F]) -> Pair[F]").outputs[0].description == "The first."
    with pytest.raises(Exception, match="'xs', which is no parameter; did you mean x"):
        defined(SPLIT, "Does.\n\nArgs:\n  xs: Gone.")


def test_the_class_works_in_every_mode_and_after_the_cell_runs_again():
    notebook = run(CELL)
    first = notebook["soft_clip"]
    second = run(CELL.replace("= 1.0", "= 2.0"), notebook)["soft_clip"]
    assert first.__name__ == "SoftClip" and "Squeezes `x`." in first.__doc__
    for wrapper, limit in ((first, 1), (second, 2)):
        (y,) = check_op(wrapper, X, wrt=["x"], gradient_order=2)
        np.testing.assert_allclose(y, limit * np.tanh(X / limit))
    assert pickle.loads(pickle.dumps(first)) is first
    with pytest.raises(ow.InvalidArgumentError, match="float32, float64"):
        second(ow.Scope(), np.int32([1]))


def test_a_saved_graph_loads_with_the_class():
    soft_clip, graph = run(CELL)["soft_clip"], ow.Graph()
    assert soft_clip(ow.Scope(graph).withName("y"), X).shape == (3,)
    graph.save("graph.pb")
    loaded = ow.Graph.load("graph.pb", libraries=[soft_clip])
    np.testing.assert_allclose(ow.Session(loaded).run("y:0"), np.tanh(X))


def test_another_process_unpickles_the_class_and_its_results(tmp_path, monkeypatch):
    write("clipping.py", CELL)
    monkeypatch.syspath_prepend(tmp_path)
    from clipping import soft_clip

    data = pickle.dumps((soft_clip, soft_clip(ow.Scope(), X)))
    assert pickle.loads(data)[0] is soft_clip
    program = (
        f"import pickle; c, y = pickle.loads({data!r}); print(c.__name__, y.shape)"
    )
    assert python("-c", program) == "SoftClip (3,)\n"


def test_options_local_names_and_state():
    Local = TypeVar("Local", np.int32, np.int64)

    @ow.op(name="Tally", endpoint="math.tally")
    def count(x: "NDArray[Local]", *, context: ow.Context) -> "NDArray[Local]":
        context.local["sum"] = context.local.get("sum", 0) + x
        return context.local["sum"]

    graph = ow.Graph()
    total, session = count(ow.Scope(graph), 2), ow.Session(graph)
    assert total.op().type == "Tally" and count.__definition__.endpoints == (
        "math.tally",
    )
    assert [session.run(total) for _ in range(3)] == [2, 4, 6]


@pytest.mark.slow
def test_a_numba_function():
    import numba

    @ow.op
    @numba.njit
    def shift(x: NDArray[F], *, by: float = 1.0, times: int = 1) -> NDArray[F]:
        return x + by * times

    np.testing.assert_allclose(check_op(shift, X, times=3)[0], X + 3)

"""The definition that a function's annotations give."""

import enum
import re
from collections.abc import Callable, Sequence
from typing import Annotated, Generic, Literal, NamedTuple, Optional, TypeVar

import numpy as np
import pytest
from numpy.typing import ArrayLike, DTypeLike, NDArray

import opwright as ow
from opwright.codegen.frontends.python.definitions import definition_of
from opwright.codegen.model.validate import validate
from opwright.codegen.targets.python.interface import interface_of
from opwright.codegen.targets.python.namespace import Namespace
from tests.libraries.files import run, write

F = TypeVar("F", np.float32, np.float64)
C = TypeVar("C", np.complex64, np.complex128)
_Whole = TypeVar("_Whole", bound=np.signedinteger)
G = TypeVar("G")


class Mode(enum.Enum):
    SAME = "same"
    VALID = "valid"


class Warped(NamedTuple):
    distance: NDArray[F]
    table: ow.Saved[NDArray[F]]
    steps: ow.NonDifferentiable[int]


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
    "names": (Annotated, ArrayLike, Callable, DTypeLike, Literal, Optional, Sequence),
}


def defined(signature):
    op = definition_of(run(f"@ow.op\ndef f{signature}: ...", dict(NAMES))["f"])
    assert list(validate(op)) == []
    return op


def specs(op):
    def arg(a):
        count = f"{a.number_attr}*" if a.number_attr else ""
        marks = "?" * a.is_optional + "!rng" * a.is_rng + "!saved" * a.is_saved
        marks += "" if a.is_differentiable else "!flat"
        default = f"={a.default.data}" if a.default else ""
        return f"{a.name}:{count}{a.dtype or a.type_attr}{marks}{default}"

    def attr(a):
        allowed = "{" + ",".join(map(str, a.allowed)) + "}" if a.allowed else ""
        minimum = f">={a.minimum}" if a.has_minimum else ""
        default = f"={a.default.data}" if a.default else ""
        kind = a.dtype + a.kind + "|one" * a.allows_scalar + "?" * a.is_optional
        kind += a.precision_of and f"~{a.precision_of}"
        return f"{a.name}:{kind}{allowed}{minimum}{default}"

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
        (
            "(x: NDArray[F], k: int = 2, *, zi: NDArray[F] | None = None) -> Warped",
            "x:F zi:F? | distance:F table:F!saved steps:int64!flat | "
            f"F:{FLOATS} k:int=2",
        ),
        (
            "(w: NDArray[F] | float = 0.1, v: F = 2, u: NDArray[F] = None) -> F",
            f"w:F=0.1 v:F=2 u:F? | output:F | F:{FLOATS}",
        ),
        (
            "(rng: np.random.Generator, x: ArrayLike) -> tuple[float, ow.Saved[int]]",
            "x:Tx rng:int64!rng | output:float64 output_1:int64!saved | Tx:type",
        ),
        (
            "(xs: Optional[list[NDArray[np.int8]]] = None) -> None",
            "xs:N*int8? |  | N:int>=0",
        ),
        (
            "(x: NDArray[F], n: NDArray[np.int32]) -> NDArray[np.complexfloating]",
            f"x:F n:int32 | output:Tout | F:{FLOATS} "
            "Tout:type~F{complex64,complex128}",
        ),
        (
            "(z: NDArray[C]) -> tuple[NDArray[F], NDArray[F]]",
            "z:C | output_0:F output_1:F | "
            "C:type{complex64,complex128} F:type~C{float32,float64}",
        ),
    ],
)
def test_tensors(signature, expected):
    assert specs(defined(signature)) == expected


@pytest.mark.parametrize(
    ("parameter", "expected"),
    [
        ("float = 1e-300", "double=1e-300"),
        ("int | float = 1", "double=1.0"),
        ("np.float32 = 0.9", "float=0.9"),
        ("np.int32 = np.int32(3)", "int=3"),
        ("complex = 1", "complex=(1+0j)"),
        ("int | None = None", "int?"),
        ("int = None", "int?"),
        ("Optional[int] = -1", "int?=-1"),
        ("Literal['a', None] = None", "string?{a}"),
        ("int | tuple[int, ...] | None = None", "list(int)|one?"),
        ("float | Sequence[float] = 0.5", "list(double)|one=0.5"),
        ("int | tuple[int, int] = (1, 2)", "list(int)|one>=2=(1, 2)"),
        ("Mode = Mode.VALID", "string{SAME,VALID}=VALID"),
        ("Mode | str = 'same'", "string{SAME,VALID}=SAME"),
        ("Sequence[Mode] = [Mode.SAME]", "list(string){SAME,VALID}=('SAME',)"),
        ("NDArray[F]", "tensor"),
        ("DTypeLike | None = None", "type?"),
        (
            "NDArray[np.float64] = (0.1,)",
            "float64tensor=Tensor(dtype='float64', shape=(1,), values=(0.1,))",
        ),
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
        ("(x: NDArray[F] = 'a') -> None", "a number or an array"),
        ("(x: NDArray[F] | None = 1) -> None", "ambiguous"),
        ("(rng: np.random.Generator = 1) -> None", "a fresh generator"),
        ("(x: NDArray[F]) -> ow.Saved[NDArray[F]]", "at least one output"),
        ("(x: NDArray[F]) -> NDArray[F] | None", "a result is"),
        ("(dtype: type[F] | None = None) -> NDArray[F]", "has no dtype when"),
        ("(x: NDArray[F], z: NDArray[C]) -> NDArray[np.floating]", "nothing decides"),
        ("(x: NDArray[F]) -> NDArray[np.number]", "nothing decides"),
        ("(x: NDArray[float]) -> None", "has the dtype float; write"),
        ("(x: 'Absent') -> None", "NameError"),
        ("(*xs: NDArray[F]) -> None", "list[NDArray[dtype]]"),
        ("(*, k: dict) -> None", "'k' is dict; an input is"),
        ("(*, k: int | str) -> None", "an attr is an int"),
        ("(*, k: Literal[1, 'a']) -> None", "an attr is an int"),
        ("(k: np.uint8 = 300) -> None", "which is no uint8"),
        ("(k: enum.Flag('Bits', 'A B')) -> None", "is a Flag"),
        ("(*, k: int = 1.5) -> None", "default 1.5, which is no int"),
        ("(*, k: np.float32 = 1e-300) -> None", "which is no float32"),
        ("(*, k: Literal['a'] = 'b') -> None", "allowed: 'a'"),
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


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ("n: int, x: NDArray[F], k: float = 1", "n, x, k=1.0"),
        ("x: NDArray[F], k: int | None, n: int", "x, k, n"),
        ("k: int = 1, *, x: NDArray[F] | float, n: int = 2", "k=1, *, x, n=2"),
        ("x: NDArray[F], *, k: int = 1, n: int", "x, n, *, k=1"),
        ("rng: np.random.Generator, x: NDArray[F] = 2", "rng=None, x=2"),
    ],
)
def test_create_takes_the_parameters_in_their_order(parameters, expected):
    create = interface_of(defined(f"({parameters}) -> None"), Namespace())
    spelled = (
        re.sub(r":[^=]*=? ?", lambda m: "=" * ("=" in m[0]), each)
        for each in create.declarations
    )
    assert ", ".join(spelled) == expected


def test_create_is_annotated_to_take_what_the_function_does():
    create = interface_of(defined("(k: np.int8, m: Mode) -> None"), Namespace())
    assert create.declarations == [
        "k: int | np.int8",
        'm: Literal["SAME", "VALID"] | Mode',
    ]


@pytest.mark.parametrize(("kind", "value"), [("uint8", 300), ("float16", 1e10)])
def test_a_value_that_its_numpy_type_cannot_hold_is_refused(kind, value):
    f = run(f"@ow.op\ndef f(k: np.{kind}) -> float: return k", dict(NAMES))["f"]
    assert f(3) == 3
    with pytest.raises(ow.InvalidArgumentError, match=f"{kind} cannot hold"):
        f(value)


def test_pythons_float_is_float64_as_a_default_dtype():
    text = "@ow.op\ndef f(dtype: type[G] = float) -> NDArray[G]: return dtype(1)"
    assert run(text, dict(NAMES))["f"]().dtype == np.float64


@pytest.mark.parametrize("given", [np.tanh, "Name", int, lambda x: x])
def test_only_a_function_is_taken(given):
    with pytest.raises(ow.InvalidArgumentError, match="BAD_FUNCTION"):
        ow.op(given)


@pytest.mark.parametrize("name", ["_Inner", "a b", 3])
def test_a_name_must_be_an_ops(name):
    with pytest.raises(ow.InvalidArgumentError, match="name"):
        ow.op(name=name)(run("def f() -> None: ...")["f"])

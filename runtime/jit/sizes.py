"""Symbolic sizes, which let one trace serve inputs of many shapes.

A `Size` is an integer expression in the sizes of the inputs. It also knows its value
in the call being traced, so a comparison gives a plain bool and ordinary code runs on
it unchanged. Each such decision is recorded as a guard. `evaluators` then makes
a function that checks the guards for other shapes, and evaluates the expressions.
"""

from __future__ import annotations

import functools
import math
import operator
from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

from opwright.runtime.values.shapes import SymbolicSize

F = TypeVar("F", bound=Callable[..., Any])

# An expression is a polynomial in atoms, which are numbered as they are made. It holds
# sorted pairs of a product of atoms and its coefficient. The empty product is 1.
_Product: TypeAlias = tuple[int, ...]
Terms: TypeAlias = tuple[tuple[_Product, int], ...]

_UNBOUNDED = -math.inf, math.inf


class Unsupported(Exception):
    """The compiler has no code for this case. The message says why."""


class Atom(NamedTuple):
    """An input's size, or an operation on sizes that is no polynomial."""

    form: str  # Python source, with a place for each argument
    arguments: tuple[Any, ...]
    value: Any
    low: float
    high: float


def _comparison(
    holds: Callable[[Symbols, Any], bool], shift: int = 0, sign: int = 1
) -> Callable[[Size, object], bool]:
    def compare(self: Size, other: Any) -> bool:
        if isinstance(other, float) and math.isinf(other):
            return holds(self.symbols, -sign * int(math.copysign(2, other)))
        difference = self.__sub__(other)
        if difference is NotImplemented:
            return cast(bool, NotImplemented)
        return holds(self.symbols, sign * difference + shift)

    return compare


class Size(SymbolicSize):
    """Equal expressions are one object, and a constant one is a plain int."""

    __slots__ = ("symbols", "terms", "value")
    __hash__ = object.__hash__

    def __init__(self, symbols: Symbols, terms: Terms) -> None:
        self.symbols, self.terms = symbols, terms
        atoms = symbols.atoms
        self.value: int = sum(
            factor * math.prod([atoms[i].value for i in product])
            for product, factor in terms
        )

    def __repr__(self) -> str:
        return repr(self.value)

    def __add__(self, other: Any) -> Any:
        if (theirs := _terms(other)) is None:
            return NotImplemented
        total = dict(self.terms)
        for product, factor in theirs:
            total[product] = total.get(product, 0) + factor
        return self.symbols.size(total.items())

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, Size):  # sums are not expanded, so that they divide again
            (mine, first), (theirs, second) = self._factored(), other._factored()
            return self.symbols.size([(tuple(sorted(mine + theirs)), first * second)])
        if _terms(other) is None:
            return NotImplemented
        if other == 1:
            return self
        return self.symbols.size((x, n * int(other)) for x, n in self.terms)

    def __floordiv__(self, other: Any) -> Any:
        if isinstance(other, Size):
            exact = self.quotient(other)
            return self.symbols.apply("{}//{}", self, other) if exact is None else exact
        if _terms(other) is None:
            return NotImplemented
        if (divisor := int(other)) < 0:
            return -self // -divisor
        size = self.symbols.size
        whole = size(
            (x, n // divisor) for x, n in self.terms if not (x and n % divisor)
        )
        rest = self - whole * divisor
        if not isinstance(rest, Size):
            return whole
        if rest.terms[-1][1] < 0:
            return whole - (divisor - 1 - rest) // divisor
        low, high = (x if math.isinf(x) else x // divisor for x in bounds(rest))
        return whole + self.symbols.apply("{}//{}", rest, divisor, within=(low, high))

    def __mod__(self, other: Any) -> Any:
        if isinstance(other, Size):
            is_multiple = self.quotient(other) is not None
            return 0 if is_multiple else self.symbols.apply("{}%{}", self, other)
        if (divisor := int(other)) < 0:
            return -(-self % -divisor)
        rest = self.symbols.size((x, n % divisor) for x, n in self.terms)
        if not isinstance(rest, Size):
            return rest
        return self.symbols.apply("{}%{}", rest, divisor, within=(0, divisor - 1))

    def __rfloordiv__(self, other: Any) -> Any:
        return self.symbols.apply("{}//{}", operator.index(other), self)

    def __rmod__(self, other: Any) -> Any:
        return self.symbols.apply("{}%{}", operator.index(other), self)

    def __sub__(self, other: Any) -> Any:
        return NotImplemented if _terms(other) is None else self + -other

    def __rsub__(self, other: Any) -> Any:
        return (-self).__add__(other)

    def __neg__(self) -> Any:
        return self * -1

    def __abs__(self) -> Any:
        return maximum(cast(int, self), -self)

    def __bool__(self) -> bool:
        return not self.symbols.is_zero(self)

    def __index__(self) -> int:
        return self.symbols.specialize(self)

    def __float__(self) -> float:
        return float(self.symbols.specialize(self))

    __radd__, __rmul__ = __add__, __mul__
    __eq__ = _comparison(lambda symbols, x: symbols.is_zero(x))
    __ge__ = _comparison(lambda symbols, x: symbols.is_natural(x))
    __gt__ = _comparison(lambda symbols, x: symbols.is_natural(x), -1)
    __le__ = _comparison(lambda symbols, x: symbols.is_natural(x), 0, -1)
    __lt__ = _comparison(lambda symbols, x: symbols.is_natural(x), -1, -1)

    def quotient(self, divisor: Any) -> Any:
        """`self / divisor` if that is a whole number for all inputs, and else None."""
        product, factor = self._factored()
        theirs, by = divisor._factored() if isinstance(divisor, Size) else ((), divisor)
        left = Counter(product)
        left.subtract(theirs)
        if factor % by or min(left.values()) < 0:
            return None
        return self.symbols.size([(tuple(left.elements()), factor // by)])

    def _factored(self) -> tuple[_Product, int]:
        """This as a single term, in which a sum becomes an atom."""
        if len(self.terms) == 1:
            return self.terms[0]
        common = math.gcd(*(factor for _, factor in self.terms))
        common *= 1 if self.terms[-1][1] > 0 else -1
        inner = self.symbols.size((x, n // common) for x, n in self.terms)
        return (self.symbols.atom("{}", (inner,), inner.value, bounds(inner)),), common


class Symbols:
    """The sizes and the guards of one trace."""

    def __init__(
        self, may_specialize: bool = True, constant: Container[int] = ()
    ) -> None:
        """Inputs' numbers that are among the `constant` ones get no symbol."""
        self._constant = constant
        self.atoms: list[Atom] = []
        self._may_specialize = may_specialize
        self._atom_numbers: dict[Hashable, int] = {}
        self._sizes: dict[Terms, Size] = {}
        self._by_value: dict[tuple[int, int], Size] = {}
        self.inputs: list[Sequence[Any]] = []
        # The guards: a range for each expression, and the values that it may not take.
        self.ranges: dict[Terms, tuple[float, float]] = {}
        self.excluded: set[tuple[Terms, int]] = set()

    def take(self, numbers: Sequence[int], varying: Iterable[bool]) -> tuple[Any, ...]:
        """Adds an input to the evaluator: a shape, or the elements of a small tensor.

        Returns a symbol for each number that is `varying`. Equal numbers of different
        inputs share one, but those of one input, such as a square image's sides, do
        not. Numbers below 2 stay constant, since they change how shapes broadcast.
        """
        taken, seen = [], Counter[int]()
        for number, varies in zip(numbers, varying, strict=True):
            is_symbolic = varies and number > 1 and number not in self._constant
            taken.append(self._symbol(number, seen[number]) if is_symbolic else number)
            seen[number] += is_symbolic
        self.inputs.append(taken)
        return tuple(taken)

    def pinned(self) -> set[int]:
        """The values of the symbols that the guards allow no other value."""
        ranges = ((n, self.bounds(x.terms)) for (n, _), x in self._by_value.items())
        return {number for number, (low, high) in ranges if low == high}

    def size(self, terms: Iterable[tuple[_Product, int]]) -> Any:
        """The int or `Size` that is the sum of `terms`, whose products all differ."""
        key = tuple(sorted([term for term in terms if term[1]]))
        if not key or not key[-1][0]:
            return key[0][1] if key else 0
        if len(key) == len(key[0][0]) == 1:
            (((number,), factor),) = key
            if (atom := self.atoms[number]).form == "{}":
                return atom.arguments[0] * factor
        if key not in self._sizes:
            self._sizes[key] = Size(self, key)
        return self._sizes[key]

    def atom(
        self,
        form: str,
        arguments: tuple[Any, ...],
        value: Any,
        within: tuple[float, float] = _UNBOUNDED,
    ) -> int:
        """The number of the atom, which is added if it is new."""
        key = form, *[x.terms if isinstance(x, Size) else x for x in arguments]
        number = self._atom_numbers.setdefault(key, len(self.atoms))
        if number == len(self.atoms):
            self.atoms.append(Atom(form, arguments, value, *within))
        return number

    def apply(
        self, form: str, *arguments: Any, within: tuple[float, float] = _UNBOUNDED
    ) -> Any:
        """The size that one of `_OPERATIONS` gives, known to be `within` a range."""
        if within[0] == within[1]:
            return int(within[0])
        value = _OPERATIONS[form](*map(traced_value, arguments))
        return self.size([((self.atom(form, arguments, value, within),), 1)])

    def is_natural(self, x: Any) -> bool:
        """Whether `x` is 0 or more, which a guard then keeps so."""
        low, high = bounds(x)
        if low >= 0 or high < 0:
            return low >= 0
        self._restrict(x, *((0, math.inf) if x.value >= 0 else (-math.inf, -1)))
        return bool(x.value >= 0)

    def is_zero(self, x: Any) -> bool:
        """Whether `x` is 0, which a guard then keeps so."""
        low, high = bounds(x)
        if low > 0 or high < 0 or low == high:
            return low == high == 0
        if x.value == 0:
            self._restrict(x, 0, 0)
        else:
            terms, sign, constant = _normalized(x.terms)
            self.excluded.add((terms, -sign * constant))
        return bool(x.value == 0)

    def specialize(self, x: Size) -> int:
        """The value of `x`, for code that needs a real int. A guard keeps it so."""
        low, high = bounds(x)
        if low != high and not self._may_specialize:
            raise Unsupported("it would have to be compiled again for each size")
        self._restrict(x, x.value, x.value)
        return x.value

    def bounds(self, terms: Terms) -> tuple[float, float]:
        """The least and the greatest value that the guards leave an expression."""
        low: float = 0
        high: float = 0
        for product, factor in terms:
            ends: list[float] = [factor]
            for atom in map(self.atoms.__getitem__, product):
                ends = [a and b and a * b for a in ends for b in (atom.low, atom.high)]
            low, high = low + min(ends), high + max(ends)
        key, sign, constant = _normalized(terms)
        least, most = sorted([sign * x for x in self.ranges.get(key, _UNBOUNDED)])
        return max(low, least + constant), min(high, most + constant)

    def _symbol(self, value: int, occurrence: int) -> Size:
        if (key := (value, occurrence)) not in self._by_value:
            number = self.atom("", key, value, (2, math.inf))
            self._by_value[key] = self.size([((number,), 1)])
        return self._by_value[key]

    def _restrict(self, x: Size, low: float, high: float) -> None:
        terms, sign, constant = _normalized(x.terms)
        low, high = sorted([sign * (low - constant), sign * (high - constant)])
        old_low, old_high = self.ranges.get(terms, _UNBOUNDED)
        self.ranges[terms] = max(low, old_low), min(high, old_high)


_OPERATIONS: dict[str, Callable[..., int]] = {
    "{}//{}": operator.floordiv,
    "{}%{}": operator.mod,
    "{0} if {0} > {1} else {1}": max,
}


def _terms(x: Any) -> Terms | None:
    if isinstance(x, Size):
        return x.terms
    is_integer = hasattr(x, "__index__") and not getattr(x, "ndim", 0)
    return (((), operator.index(x)),) if is_integer else None


def _normalized(terms: Terms) -> tuple[Terms, int, int]:
    """`key`, `sign` and `constant`, where the expression is `sign * key + constant`."""
    constant, terms = (0, terms) if terms[0][0] else (terms[0][1], terms[1:])
    if terms[-1][1] > 0:
        return terms, 1, constant
    return tuple([(product, -factor) for product, factor in terms]), -1, constant


def traced_value(x: Any) -> Any:
    """The value of a size in the call being traced. This adds no guard."""
    return x.value if isinstance(x, Size) else x


def bounds(x: Any) -> tuple[float, float]:
    """The least and the greatest value that a size may have."""
    return x.symbols.bounds(x.terms) if isinstance(x, Size) else (x, x)


def is_static(*sizes: int) -> bool:
    """Whether all `sizes` are plain ints."""
    return not any(isinstance(size, Size) for size in sizes)


def same(first: int, second: int) -> bool:
    """Whether two sizes are equal for all inputs. This adds no guard."""
    return first is second or (is_static(first, second) and first == second)


def same_shape(first: Sequence[int], second: Sequence[int]) -> bool:
    """Whether two shapes are equal for all inputs. This adds no guard."""
    return len(first) == len(second) and all(map(same, first, second))


def typical(size: int, otherwise: int) -> int:
    """A size for a heuristic to work with: itself, or `otherwise` if it is symbolic."""
    return otherwise if isinstance(size, Size) else size


def exact_quotient(size: int, divisor: int) -> int | None:
    """`size / divisor` if that is a whole number for all inputs, and else None."""
    if isinstance(size, Size):
        return cast(int | None, size.quotient(divisor))
    return size // divisor if is_static(divisor) and not size % divisor else None


def maximum(first: int, second: int) -> int:
    """Like `max`, but it adds no guard."""
    low, high = bounds(difference := first - second)
    if low >= 0 or high <= 0:
        return first if low >= 0 else second
    within = tuple(map(max, bounds(first), bounds(second)))
    form = "{0} if {0} > {1} else {1}"
    return cast(
        int, cast(Any, difference).symbols.apply(form, first, second, within=within)
    )


def minimum(first: int, second: int) -> int:
    """Like `min`, but it adds no guard."""
    return -maximum(-first, -second)


def ceil_div(size: int, part: int) -> int:
    """How many parts of this length cover `size`."""
    return (size + part - 1) // part


def deferred(function: F) -> F:
    """Makes the evaluator call `function` on real sizes, in place of tracing it.

    That suits a heuristic with many branches. It must return a tuple of positive ints.
    """

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        results = function(*map(traced_value, arguments))
        symbols = next((x.symbols for x in arguments if isinstance(x, Size)), None)
        if symbols is None:
            return results
        form = "{}(" + "{}," * len(arguments) + ")"
        whole = symbols.atom(form, (function, *arguments), 0)
        result = symbols.size([((whole,), 1)])
        atoms = (
            symbols.atom(f"{{}}[{place}]", (result,), value, (1, math.inf))
            for place, value in enumerate(results)
        )
        return tuple([symbols.size([((atom,), 1)]) for atom in atoms])

    return cast(F, call)

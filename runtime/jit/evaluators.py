"""Compiles the guards and the symbolic sizes of a trace into one Python function."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, cast

from opwright.runtime.jit.sizes import Atom, Size, Symbols, Terms

Evaluator: TypeAlias = Callable[[Sequence[Sequence[int]]], tuple[int, ...] | None]


def evaluator(symbols: Symbols, wanted: Sequence[Any]) -> Evaluator:
    """A function from the inputs' numbers to `wanted`, or to None if a guard fails.

    Its source holds only integers and our own operators.
    """
    return _EvaluatorSource(symbols.atoms).compile(symbols, wanted)


class _EvaluatorSource:
    """Writes straight-line Python, in which each expression is computed once."""

    def __init__(self, atoms: Sequence[Atom]) -> None:
        self._atoms = atoms
        self._lines: list[str] = []
        self._names: dict[Terms, str] = {}
        self._functions: dict[str, Any] = {}

    def compile(self, symbols: Symbols, wanted: Sequence[Any]) -> Evaluator:
        names = (f"n{i}" for i in itertools.count())
        named = [[(next(names), x) for x in numbers] for numbers in symbols.inputs]
        targets = "".join(f"[{','.join(n for n, _ in each)}]," for each in named)
        self._lines.append(f"[{targets}] = inputs")
        for name, x in itertools.chain.from_iterable(named):
            if isinstance(x, Size) and x.terms not in self._names:
                self._names[x.terms] = name
                self._require(f"{name} > 1")
            else:
                self._require(f"{name} == {self._name(x)}")
        for terms, (low, high) in symbols.ranges.items():
            above = "" if math.isinf(low) else f"{int(low)} <= "
            below = "" if math.isinf(high) else f" <= {int(high)}"
            self._require(f"{above}{self._sum(terms)}{below}")
        for terms, value in symbols.excluded:
            self._require(f"{self._sum(terms)} != {value}")
        results = "".join(f"{self._name(x)}," for x in wanted)
        body = "\n        ".join([*self._lines, f"return ({results})"])
        # Another rank fails to unpack, and a later guard may be what excludes a 0.
        source = (
            f"def evaluate(inputs):\n    try:\n        {body}\n"
            "    except (ValueError, ZeroDivisionError):\n        return None"
        )
        exec(source, self._functions)
        return cast(Evaluator, self._functions.pop("evaluate"))

    def _require(self, condition: str) -> None:
        self._lines.append(f"if not {condition}: return None")

    def _name(self, x: Any) -> str:
        if isinstance(x, Size):
            return self._sum(x.terms)
        if type(x) is int:
            return f"({x})"
        self._functions[name := f"c{len(self._functions)}"] = x
        return name

    def _sum(self, terms: Terms) -> str:
        if terms not in self._names:
            for number in _missing_atoms(terms, self._atoms, self._names):
                self._write_atom(number)
        if terms not in self._names:
            products = (
                [str(factor)] * (factor != 1 or not product)
                + [self._names[_alone(i)] for i in product]
                for product, factor in terms
            )
            self._assign(terms, "+".join(map("*".join, products)))
        return self._names[terms]

    def _write_atom(self, number: int) -> None:
        atom = self._atoms[number]
        self._assign(_alone(number), atom.form.format(*map(self._name, atom.arguments)))

    def _assign(self, terms: Terms, source: str) -> None:
        self._names[terms] = name = f"v{len(self._lines)}"
        self._lines.append(f"{name} = {source}")


def _alone(atom: int) -> Terms:
    return (((atom,), 1),)


def _missing_atoms(
    terms: Terms, atoms: Sequence[Atom], known: dict[Terms, str]
) -> list[int]:
    """The atoms that `terms` depends on and that are not `known`, oldest first."""
    found, pending = set(), [terms]
    while pending:
        for number in (i for product, _ in pending.pop() for i in product):
            if number not in found and _alone(number) not in known:
                found.add(number)
                arguments = atoms[number].arguments
                pending += [x.terms for x in arguments if isinstance(x, Size)]
    return sorted(found)

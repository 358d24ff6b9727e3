"""The inputs, outputs and attrs that a function's annotations declare."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from inspect import Parameter
from typing import Any, TypeVar, get_args, get_origin

from opwright.codegen.frontends.python import hints
from opwright.codegen.frontends.python.defaults import value_of
from opwright.codegen.frontends.python.hints import Inexpressible, TensorHint, spelled
from opwright.codegen.model.definitions import Arg, Attr
from opwright.codegen.model.values import Value

_INPUTS = "an input is NDArray[dtype] or list[NDArray[dtype]]"
_ATTRS = (
    "an attr is an int, float, bool, str, Literal, type[dtype], NDArray or Callable, "
    "or a Sequence of one of those"
)
_RESULTS = (
    "a result is NDArray[dtype], a list of them, a tuple or NamedTuple of two or more "
    "of those, or None"
)


class Signature:
    """Reads a function's parameters and result. What it cannot goes to `problems`."""

    def __init__(self, signature: inspect.Signature, names: Mapping[str, Any]) -> None:
        self.inputs: list[Arg] = []
        self.outputs: list[Arg] = []  # unnamed, unless they are a NamedTuple's
        self.result_docstring: str | None = None
        self.takes_context = False
        self.problems: list[str] = []
        self._names = names
        self._parameters = signature.parameters
        self._implied: list[Attr] = []
        self._declared: list[Attr] = []
        self._variables: dict[TypeVar, str] = {}
        # An attr such as `dtype: type[F]` lends its name to the inputs' variable.
        for parameter in sorted(self._parameters.values(), key=_is_input):
            with self._reading(f"parameter {parameter.name!r}"):
                self._read_parameter(parameter)
        if not self.problems:
            with self._reading("the result"):
                self._read_result(signature.return_annotation)

    @property
    def attrs(self) -> list[Attr]:
        return [*self._implied, *self._declared]

    @contextmanager
    def _reading(self, subject: str) -> Iterator[None]:
        try:
            yield
        except Inexpressible as error:
            self.problems.append(f"{subject} {error}")

    def _read_parameter(self, parameter: Parameter) -> None:
        name, is_input = parameter.name, _is_input(parameter)
        if parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            raise Inexpressible(
                "takes any number of arguments; name each attr, and take several "
                "arrays as list[NDArray[dtype]]"
            )
        if name == "context" and not is_input and _is_context(parameter.annotation):
            self.takes_context = True
            return
        if parameter.annotation is Parameter.empty:
            raise Inexpressible(f"has no annotation; {_INPUTS if is_input else _ATTRS}")
        hint = hints.evaluated(parameter.annotation, self._names)
        if not is_input:
            self._declared.append(self._attr(name, hint, parameter.default))
        elif (tensor := hints.tensor_hint(hint)) is None:
            raise Inexpressible(
                f"is {spelled(hint)}; {_INPUTS}, and an attr stands after `*`"
            )
        elif parameter.default is not Parameter.empty:
            raise Inexpressible("has a default, which only an attr, after `*`, can")
        else:
            self.inputs.append(self._input(name, tensor))

    def _attr(self, name: str, hint: Any, default: Any) -> Attr:
        if (found := hints.attr_hint(hint)) is None:
            raise Inexpressible(f"is {spelled(hint)}; {_ATTRS}")
        if found.variable and self._variables.setdefault(found.variable, name) != name:
            raise Inexpressible(f"repeats {self._variables[found.variable]!r}")
        return Attr(
            name,
            found.kind,
            default=(
                None if default is Parameter.empty else value_of(default, found.kind)
            ),
            allowed_values=_allowed(found.kind, found.allowed),
            has_minimum=found.minimum is not None,
            minimum=found.minimum or 0,
        )

    def _input(self, name: str, hint: TensorHint) -> Arg:
        arg = self._typed(name, hint) or Arg(
            name, type_attr=self._type_attr(name, hint)
        )
        if not hint.is_list:
            return arg
        if hint.length:
            return replace(arg, number_attr=self._length(hint))
        count = self._unused(f"N{name}" if self._lists() else "N")
        self._implied.append(Attr(count, "int", has_minimum=True, minimum=1))
        return replace(arg, number_attr=count)

    def _typed(self, name: str, hint: TensorHint) -> Arg | None:
        """The arg, if its dtype is fixed or some attr gives it already."""
        if hint.variable in self._variables:
            return Arg(name, type_attr=self._variables[hint.variable])
        is_fixed = hint.variable is None and len(hint.dtypes) == 1
        return Arg(name, dtype=hint.dtypes[0]) if is_fixed else None

    def _type_attr(self, input_name: str, hint: TensorHint) -> str:
        variable = hint.variable
        name = self._unused(
            variable.__name__.strip("_") if variable else f"T{input_name}"
        )
        if variable:
            self._variables[variable] = name
        dtype = hints.dtype_name(getattr(variable, "__default__", None))
        default = Value("type", dtype) if dtype else None
        allowed = _allowed("type", hint.dtypes)
        self._implied.append(Attr(name, "type", "", default, allowed))
        return name

    def _unused(self, name: str) -> str:
        while name in self._parameters or any(a.name == name for a in self._implied):
            name += "_"
        return name

    def _lists(self) -> dict[str, str]:
        """The attr that holds each list input's length."""
        return {arg.name: arg.number_attr for arg in self.inputs if arg.is_list}

    def _length(self, hint: TensorHint) -> str:
        lists = self._lists()
        if hint.length in lists:
            return lists[hint.length]
        if not hint.length and len(lengths := set(lists.values())) == 1:
            return lengths.pop()
        for index, attr in enumerate(self._declared):
            if (attr.name, attr.kind) == (hint.length, "int"):
                self._declared[index] = replace(attr, has_minimum=True)
                return attr.name
        raise Inexpressible(
            "is a list of unknown length; name an int attr or an earlier list input "
            'that gives it, as in Annotated[list[NDArray[F]], "count"]'
        )

    def _read_result(self, annotation: Any) -> None:
        if annotation is inspect.Signature.empty:
            raise Inexpressible(f"has no annotation; {_RESULTS}")
        whole = hints.evaluated(annotation, self._names)
        if whole is type(None):
            return
        for name, hint in self._parts(whole):
            if (tensor := hints.tensor_hint(hint, is_result=True)) is None:
                raise Inexpressible(f"is {spelled(whole)}; {_RESULTS}")
            if (arg := self._typed(name, tensor)) is None:
                raise Inexpressible(
                    "has a dtype that nothing decides; for an input's dtype, write "
                    'T = TypeVar("T") and annotate both as NDArray[T]; or name one, as '
                    "in NDArray[np.float32]; or add an attr `dtype: type[T]`"
                )
            length = self._length(tensor) if tensor.is_list else ""
            self.outputs.append(replace(arg, number_attr=length))

    def _parts(self, result: Any) -> list[tuple[str, Any]]:
        """The name and the annotation of each output."""
        hint = hints.bare(result)
        holder, given = get_origin(hint) or hint, get_args(hint)
        if holder is tuple and len(given) > 1 and ... not in given:
            return [("", each) for each in given]
        if len(getattr(holder, "_fields", ())) < 2:
            return [("", result)]
        self.result_docstring = holder.__doc__
        home = getattr(sys.modules.get(holder.__module__), "__dict__", {})
        variables = getattr(holder, "__parameters__", ())
        names = {**self._names, **home, **{each.__name__: each for each in variables}}
        annotations = inspect.get_annotations(holder)
        fields = (
            hints.evaluated(annotations.get(f, Any), names) for f in holder._fields
        )
        parts = (hints.substituted(each, variables, given) for each in fields)
        return list(zip(holder._fields, parts, strict=True))


def _is_input(parameter: Parameter) -> bool:
    return parameter.kind is not Parameter.KEYWORD_ONLY


def _is_context(annotation: Any) -> bool:
    name = getattr(annotation, "__name__", str(annotation))
    return annotation is Parameter.empty or name.rpartition(".")[2] == "Context"


def _allowed(kind: str, values: tuple[Any, ...]) -> Value | None:
    return Value(kind if "(" in kind else f"list({kind})", values) if values else None

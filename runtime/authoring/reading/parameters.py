"""The inputs, outputs and attrs that a function's annotations declare."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from inspect import Parameter
from types import NoneType
from typing import Any, TypeVar, get_args, get_origin

from opwright.opdefs.schema.dtypes import FAMILIES
from opwright.runtime.authoring.annotations import NON_DIFFERENTIABLE, SAVED
from opwright.runtime.authoring.reading import hints, typing_forms
from opwright.runtime.authoring.reading.defaults import (
    attr_default,
    converter,
    input_default,
)
from opwright.runtime.authoring.reading.hints import AttrHint, TensorHint
from opwright.runtime.authoring.reading.typing_forms import (
    BadAnnotation,
    evaluated,
    spelled,
)
from opwright.runtime.ops.signature import REQUIRED, Arg, Attr

_PARAMETERS = (
    "an input is NDArray[dtype] or a list of them; an attr is an int, float, complex, "
    "bool, str, NumPy scalar type, enum, Literal, type[dtype] or Callable, or a "
    "Sequence of one of those; either may add `| None`"
)
_RESULTS = (
    "a result is NDArray[dtype], a list of them, a scalar, a tuple or NamedTuple of "
    "two or more of those, or None"
)
_REAL, _COMPLEX = set(FAMILIES["floating"]), set(FAMILIES["complex"])


class AnnotationReader:
    """Reads a function's parameters and result, and collects any `problems`."""

    def __init__(self, signature: inspect.Signature, names: Mapping[str, Any]) -> None:
        self.inputs: list[Arg] = []
        self.outputs: list[Arg] = []  # unnamed, unless they are a NamedTuple's
        self.result_type: type | None = None  # that NamedTuple
        self.python_types: dict[str, type] = {}
        self.scalar_types: list[type | None] = []  # one for each public output
        self.takes_context = False
        self.problems: list[str] = []
        self._names = names
        self._parameters = signature.parameters
        self._implied: dict[str, Attr] = {}  # dtypes and lengths
        self._declared: dict[str, Attr] = {}  # parameters
        self._variables: dict[TypeVar, str] = {}  # the attr of each
        self._tensors: list[tuple[Parameter, TensorHint, bool]] = []
        self._rng: list[Arg] = []
        for parameter in self._parameters.values():
            with self._reading(f"parameter {parameter.name!r}"):
                self._read_parameter(parameter)
        # Inputs come second, since `dtype: type[F]` gives their F its name.
        for parameter, hint, is_optional in self._tensors:
            with self._reading(f"parameter {parameter.name!r}"):
                self.inputs.append(self._input(parameter, hint, is_optional))
        self.inputs += self._rng
        if not self.problems:
            with self._reading("the result"):
                self._read_result(signature.return_annotation)

    @property
    def attrs(self) -> list[Attr]:
        return [*self._implied.values(), *self._declared.values()]

    @contextmanager
    def _reading(self, subject: str) -> Iterator[None]:
        try:
            yield
        except BadAnnotation as error:
            self.problems.append(f"{subject} {error}")

    def _read_parameter(self, parameter: Parameter) -> None:
        if parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            raise BadAnnotation(
                "takes any number of arguments; name each attr, and take several "
                "arrays as list[NDArray[dtype]]"
            )
        if _is_context(parameter):
            self.takes_context = True
            return
        if parameter.annotation is Parameter.empty:
            raise BadAnnotation(f"has no annotation; {_PARAMETERS}")
        hint = evaluated(parameter.annotation, self._names)
        is_optional = hints.allows_none(hint) or parameter.default is None
        if hints.is_generator(hint):
            self._read_rng(parameter)
            return
        tensor, attr = hints.input_hint(hint), hints.attr_hint(hint)
        # After `*`, a plain array is a constant of the op: a tensor attr.
        is_keyword = parameter.kind is Parameter.KEYWORD_ONLY
        has_number = isinstance(parameter.default, int | float | complex)
        if tensor and (is_optional or has_number or not (attr and is_keyword)):
            self._tensors.append((parameter, tensor, is_optional))
        elif attr:
            self._declared[parameter.name] = self._attr(parameter, attr, is_optional)
        else:
            raise BadAnnotation(f"is {spelled(hint)}; {_PARAMETERS}")

    def _read_rng(self, parameter: Parameter) -> None:
        if self._rng:
            raise BadAnnotation(
                f"is a second generator; draw from {self._rng[0].name!r}"
            )
        if parameter.default is not None and parameter.default is not Parameter.empty:
            raise BadAnnotation(
                "has a default; give it None or no default, since a caller who leaves "
                "it out gets a fresh generator"
            )
        self._rng.append(Arg(parameter.name, dtype="int64", rng=True))

    def _attr(self, parameter: Parameter, hint: AttrHint, is_optional: bool) -> Attr:
        name, default = parameter.name, parameter.default
        if hint.variable and self._variables.setdefault(hint.variable, name) != name:
            raise BadAnnotation(f"repeats {self._variables[hint.variable]!r}")
        if hint.python_type:
            self.python_types[name] = hint.python_type
        if default is Parameter.empty:
            default = REQUIRED
        elif default is not None:
            default = attr_default(default, hint)
        return Attr(
            name,
            hint.kind,
            default=default,
            allowed=hint.allowed,
            minimum=hint.minimum,
            # None is a shape already: one of unknown rank.
            optional=is_optional and hint.kind != "shape",
            allows_scalar=hint.allows_scalar,
            convert=converter(hint),
            dtype=hint.dtype,
            container=hint.container,
        )

    def _input(self, parameter: Parameter, hint: TensorHint, is_optional: bool) -> Arg:
        name, default = parameter.name, parameter.default
        arg = self._typed(name, hint) or Arg(name, type_attr=self._add_type(name, hint))
        if default is not None and default is not Parameter.empty:
            if is_optional:
                raise BadAnnotation(
                    "allows None and has another default, so None would be ambiguous; "
                    "drop one of the two"
                )
            arg = arg._replace(default=input_default(default, hint))
        arg = arg._replace(optional=is_optional)
        if not hint.is_list:
            return arg
        if hint.length:
            return arg._replace(number_attr=self._length(hint))
        count = self._unused(f"N{name}" if self._lists() else "N")
        self._implied[count] = Attr(count, "int", minimum=0 if is_optional else 1)
        return arg._replace(number_attr=count)

    def _typed(self, name: str, hint: TensorHint) -> Arg | None:
        """Returns the arg if its dtype is fixed, or some attr gives it already."""
        if hint.variable in self._variables:
            return Arg(name, type_attr=self._variables[hint.variable])
        is_fixed = hint.variable is None and len(hint.dtypes) == 1
        return Arg(name, dtype=hint.dtypes[0]) if is_fixed else None

    def _add_type(self, arg_name: str, hint: TensorHint, **derived: Any) -> str:
        """Adds the type attr of an input or output, and returns its name."""
        variable = hint.variable
        wanted = variable.__name__.strip("_") if variable else f"T{arg_name}"
        name = self._unused(wanted)
        if variable:
            self._variables[variable] = name
        default = hints.dtype_name(getattr(variable, "__default__", None))
        self._implied[name] = Attr(
            name,
            "type",
            default=default if default and not derived else REQUIRED,
            allowed=hint.dtypes,
            **derived,
        )
        return name

    def _unused(self, name: str) -> str:
        while name in self._parameters or name in self._implied:
            name += "_"
        return name

    def _lists(self) -> dict[str, str]:
        """The attr that holds each list input's length."""
        return {arg.name: arg.number_attr for arg in self.inputs if arg.number_attr}

    def _length(self, hint: TensorHint) -> str:
        lists = self._lists()
        if hint.length in lists:
            return lists[hint.length]
        if not hint.length and len(lengths := set(lists.values())) == 1:
            return lengths.pop()
        attr = self._declared.get(hint.length)
        if attr and attr.kind == "int" and not attr.optional:
            attr.minimum = 0
            return attr.name
        raise BadAnnotation(
            "is a list of unknown length; name an int attr or an earlier list input "
            'that gives it, as in Annotated[list[NDArray[F]], "count"]'
        )

    def _read_result(self, annotation: Any) -> None:
        if annotation is inspect.Signature.empty:
            raise BadAnnotation(f"has no annotation; {_RESULTS}")
        whole = evaluated(annotation, self._names)
        if whole is NoneType:
            return
        for name, hint in self._parts(whole):
            if (tensor := hints.output_hint(hint)) is None:
                raise BadAnnotation(f"is {spelled(whole)}; {_RESULTS}")
            arg = self._typed(name, tensor) or self._derived(name, tensor)
            marks = typing_forms.metadata(hint)
            if SAVED not in marks:
                self.scalar_types.append(hints.scalar_type(hint))
            self.outputs.append(
                arg._replace(
                    number_attr=self._length(tensor) if tensor.is_list else None,
                    saved=SAVED in marks,
                    differentiable=NON_DIFFERENTIABLE not in marks,
                )
            )
        if all(arg.saved for arg in self.outputs):
            raise BadAnnotation("is all ow.Saved; callers need at least one output")
        fixed = {arg.type_attr for arg in self.inputs}
        for arg in self.outputs:
            attr = self._declared.get(arg.type_attr or "")
            if attr and attr.optional and attr.name not in fixed:
                raise BadAnnotation(
                    f"has no dtype when {attr.name!r} is None; give that a dtype as "
                    "its default"
                )

    def _derived(self, name: str, hint: TensorHint) -> Arg:
        """Types a real or complex result by the precision of the only type attr."""
        allowed, types = set(hint.dtypes), []
        if allowed and (allowed <= _REAL or allowed <= _COMPLEX):
            types = [
                attr
                for attr in self.attrs
                if attr.kind == "type" and not (attr.real_of or attr.complex_of)
                if not attr.optional
            ]
        inexact = [attr for attr in types if (_REAL | _COMPLEX) & set(attr.allowed)]
        sources = inexact or [attr for attr in types if not attr.allowed]
        if len(sources) > 1 and self._merge(sources):
            del sources[1:]
        if len(sources) != 1:
            raise BadAnnotation(
                "has a dtype that nothing decides; for an input's dtype, write "
                'T = TypeVar("T") and annotate both as NDArray[T]; or name one, as '
                "in NDArray[np.float32]; or add an attr `dtype: type[T]`"
            )
        relation = {"real_of" if allowed <= _REAL else "complex_of": sources[0].name}
        return Arg(name, type_attr=self._add_type(name or "out", hint, **relation))

    def _merge(self, types: list[Attr]) -> bool:
        """Gives one dtype to inputs that are annotated alike, and with no TypeVar."""
        first, *others = names = [attr.name for attr in types]
        named = {*self._variables.values(), *self._declared}
        if named.intersection(names) or len({attr.allowed for attr in types}) > 1:
            return False
        self.inputs = [
            arg._replace(type_attr=first) if arg.type_attr in others else arg
            for arg in self.inputs
        ]
        for name in others:
            del self._implied[name]
        return True

    def _parts(self, result: Any) -> list[tuple[str, Any]]:
        """The name and the annotation of each output."""
        hint = typing_forms.bare(result)
        holder, given = get_origin(hint) or hint, get_args(hint)
        if holder is tuple and len(given) > 1 and ... not in given:
            return [("", each) for each in given]
        if len(getattr(holder, "_fields", ())) < 2:
            return [("", result)]
        self.result_type = holder
        home = getattr(sys.modules.get(holder.__module__), "__dict__", {})
        variables = getattr(holder, "__parameters__", ())
        names = {**self._names, **home, **{each.__name__: each for each in variables}}
        annotations = inspect.get_annotations(holder)
        fields = (evaluated(annotations.get(f, Any), names) for f in holder._fields)
        parts = (typing_forms.substituted(each, variables, given) for each in fields)
        return list(zip(holder._fields, parts, strict=True))


def _is_context(parameter: Parameter) -> bool:
    annotation = parameter.annotation
    name = getattr(annotation, "__name__", str(annotation)).rpartition(".")[2]
    is_context = annotation is Parameter.empty or name == "Context"
    is_keyword = parameter.kind is Parameter.KEYWORD_ONLY
    return parameter.name == "context" and is_keyword and is_context

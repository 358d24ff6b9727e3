"""The definition that an annotated function stands for."""

from __future__ import annotations

import inspect
import reprlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from types import FunctionType
from typing import Any, NamedTuple

from opwright.codegen.findings import BadInput, Finding, Location, Rule, choices
from opwright.codegen.frontends.python.docstrings import Docs, Result, docs_of
from opwright.codegen.frontends.python.origin import origin_of
from opwright.codegen.frontends.python.signatures import Signature
from opwright.codegen.model import names, validate
from opwright.codegen.model.definitions import Arg, Definition


class Options(NamedTuple):
    """What `@ow.op(...)` is told, because no annotation can say it."""

    name: str | None = None
    endpoints: Sequence[str] = ()
    stateful: bool = False


def written_function(given: object) -> FunctionType:
    """The `def` inside a Numba dispatcher or another wrapper. Raises `BadInput`."""
    function = inspect.unwrap(given) if callable(given) else given
    if not isinstance(function, FunctionType):
        message = (
            f"got {reprlib.repr(given)}; it takes a function written with `def`, or "
            "one that numba.njit has compiled"
        )
        raise BadInput(Finding(Location("ow.op"), Rule.BAD_FUNCTION, message))
    return function


def definition_of(
    given: Callable[..., Any], options: Options, local_names: Mapping[str, Any]
) -> Definition:
    """A valid definition. Annotations may use `local_names`. Raises `BadInput`."""
    function = written_function(given)
    own_variables = {v.__name__: v for v in getattr(function, "__type_params__", ())}
    namespace = {**function.__globals__, **local_names, **own_variables}
    signature = Signature(inspect.signature(function), namespace)
    docs = docs_of(function.__doc__, several_results=len(signature.outputs) > 1)
    origin = origin_of(function, docs.examples)
    if problems := signature.problems or _other_problems(function, signature, docs):
        raise BadInput(
            *(
                origin.finding(Rule.BAD_FUNCTION, f"in {function.__name__}, {problem}")
                for problem in problems
            )
        )
    described = docs.parameters
    op = Definition(
        name=options.name or names.camel_case(function.__name__),
        origin=origin,
        inputs=tuple(
            replace(arg, description=described.get(arg.name, ""))
            for arg in signature.inputs
        ),
        outputs=_outputs(signature, docs),
        attrs=tuple(
            replace(attr, description=described.get(attr.name, ""))
            for attr in signature.attrs
        ),
        summary=docs.summary,
        description=docs.description,
        examples=tuple(docs.examples),
        raises=tuple(docs.raises),
        deprecation=docs.deprecation,
        is_stateful=options.stateful
        or signature.takes_context
        or not signature.outputs,
        endpoints=tuple(options.endpoints),
    )
    if op.name.startswith("_"):
        message = "a name that starts with _ is internal, and would get no wrapper"
        raise BadInput(origin.finding(Rule.BAD_NAME, message))
    if findings := list(validate.validate(op)):
        raise BadInput(*findings)
    return op


def _other_problems(
    function: FunctionType, signature: Signature, docs: Docs
) -> list[str]:
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        return ["the result must be returned, without `async` or `yield`"]
    known = [
        *inspect.signature(function).parameters,
        *(a.name for a in signature.attrs),
    ]
    return [
        f"the docstring describes {name!r}, which is no parameter; "
        + choices(name, known, "it has")
        for name in docs.parameters
        if name not in known
    ]


def _outputs(signature: Signature, docs: Docs) -> tuple[Arg, ...]:
    """A NamedTuple names the outputs, or else the entries under "Returns" may."""
    outputs, results = signature.outputs, docs.results
    described = docs_of(signature.result_docstring).attributes
    described |= {each.name: each.description for each in results}
    if len(results) != len(outputs):  # then one text is about them all
        text = " ".join(each.description for each in results if not each.name)
        results = [Result("", text)] * len(outputs)
    named = []
    for index, (arg, result) in enumerate(zip(outputs, results, strict=True)):
        fallback = f"output_{index}" if len(outputs) > 1 else "output"
        name = arg.name or (result.name if result.name.isidentifier() else fallback)
        description = described.get(name, result.description)
        named.append(replace(arg, name=name, description=description))
    return tuple(named)

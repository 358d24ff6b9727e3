"""The signature of the op that an annotated function defines."""

from __future__ import annotations

import inspect
import re
import reprlib
from collections.abc import Callable, Mapping
from pathlib import Path
from tokenize import TokenError
from types import FunctionType, MappingProxyType
from typing import Any, NamedTuple, TypeVar

from opwright.runtime.authoring.reading.docstrings import (
    DocEntry,
    FunctionDocs,
    docs_of,
)
from opwright.runtime.authoring.reading.escapes import written_docstring
from opwright.runtime.authoring.reading.parameters import AnnotationReader
from opwright.runtime.ops.signature import Arg, Signature
from opwright.runtime.values.errors import InvalidArgumentError, require, suggestion

_OP_NAME = re.compile(r"[A-Z]\w*(>[A-Z]\w*)*", re.ASCII)
_ROLE = re.compile(r":[\w:]+:`~?")  # the start of Sphinx's :func:`ramp`
_OUTPUT_NAME = re.compile(r"[A-Za-z]\w*", re.ASCII)


class SourceSpan(NamedTuple):
    """Where a function's `def` is, and its lines from there on if they are known."""

    file: str
    line: int
    column: int = 1
    lines: tuple[str, ...] = ()


class BadFunctionError(InvalidArgumentError):
    """A function cannot be an op. The generator reports each of its `problems`."""

    span: SourceSpan
    problems: list[str]


class FunctionSignature(Signature):
    """A signature, with what else its function says about the op."""

    written: Any  # the `def`, without Numba's or any other wrapper
    docs: FunctionDocs  # with one entry in `results` for each output
    python_types: dict[str, type]  # of the attrs that are enums or NumPy scalars
    scalar_types: list[type | None]  # for each public output that is annotated as one
    is_garbled: bool  # whether its docstring holds TeX, and lacks its `r`


def signature_of(
    function: Callable[..., Any],
    *,
    name: str | None = None,
    stateful: bool = False,
    composite: bool = False,
    local_names: Mapping[str, Any] = MappingProxyType({}),
) -> FunctionSignature:
    """Reads `function`, whose annotations may use `local_names`.

    Raises:
        InvalidArgumentError: With the function's file and line, if it cannot be an op.
    """
    written = written_function(function)
    variables = {v.__name__: v for v in getattr(written, "__type_params__", ())}
    namespace = {**written.__globals__, **local_names, **variables}
    reader = AnnotationReader(inspect.signature(written), namespace)
    docstring, is_garbled = written_docstring(written)
    types = {name for name, value in namespace.items() if isinstance(value, TypeVar)}
    types |= {reader.result_type.__name__} if reader.result_type else set()
    docs = docs_of(docstring, sum(not arg.saved for arg in reader.outputs), types)
    name = name or "".join(w[:1].upper() + w[1:] for w in written.__name__.split("_"))
    if problems := reader.problems or _other_problems(written, name, reader, docs):
        raise _refusal(written, problems)
    if docs.deprecation is None:  # `@warnings.deprecated` says it too
        docs.deprecation = getattr(function, "__deprecated__", None)
    notice = _ROLE.sub("`", f"{name} is deprecated. {docs.deprecation}".strip())
    docs.results = _output_entries(reader, docs.results)
    signature = FunctionSignature(
        name,
        inputs=reader.inputs,
        outputs=(
            arg._replace(name=entry.name)
            for arg, entry in zip(reader.outputs, docs.results, strict=True)
        ),
        attrs=reader.attrs,
        stateful=stateful or reader.takes_context or not reader.outputs,
        composite=composite,
        deprecated=None if docs.deprecation is None else notice,
        result_class=reader.result_type,
    )
    signature.written, signature.python_types = written, reader.python_types
    signature.docs, signature.is_garbled = docs, is_garbled
    signature.scalar_types = reader.scalar_types
    return signature


def written_function(given: object) -> FunctionType:
    """Returns the `def` inside a Numba dispatcher or another wrapper."""
    function: Any = inspect.unwrap(given) if callable(given) else given
    require(
        isinstance(function, FunctionType),
        f"ow.op: BAD_FUNCTION: got {reprlib.repr(given)}; it takes a function written "
        "with `def`, or one that numba.njit has compiled",
    )
    return function  # type: ignore[no-any-return]


def without_warning(function: Any) -> Any:
    """Removes the wrapper of `@deprecated`, since the op warns its caller itself."""
    module = getattr(function, "__globals__", {}).get("__name__")
    is_wrapper = module in ("warnings", "_py_warnings", "typing_extensions")
    return function.__wrapped__ if is_wrapper else function


def span_of(function: FunctionType) -> SourceSpan:
    """Without the source, as at Python's prompt, only the first line is known."""
    code = function.__code__
    path = Path(code.co_filename)
    is_near = path.is_relative_to(Path.cwd())
    file = str(path.relative_to(Path.cwd())) if is_near else code.co_filename
    try:
        lines, first = inspect.getsourcelines(code)
    except (OSError, SyntaxError, TokenError):
        lines, first = [], 0
    for offset, line in enumerate(lines):
        if found := re.match(rf"(\s*)(async )?def {re.escape(code.co_name)}\b", line):
            column = len(found[1]) + 1
            return SourceSpan(file, first + offset, column, tuple(lines[offset:]))
    return SourceSpan(file, code.co_firstlineno)


def _refusal(function: FunctionType, problems: list[str]) -> BadFunctionError:
    span = span_of(function)
    problems = [f"in {function.__name__}, {problem}" for problem in problems]
    place = f"{span.file}:{span.line}:{span.column}"
    error = BadFunctionError("\n".join(f"{place}: BAD_FUNCTION: {p}" for p in problems))
    error.span, error.problems = span, problems
    return error


def _other_problems(
    function: FunctionType, name: str, reader: AnnotationReader, docs: FunctionDocs
) -> list[str]:
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        return ["the result must be returned, without `async` or `yield`"]
    if not _OP_NAME.fullmatch(name):
        return [
            f"the op's name {name!r} must be a capital letter, then ASCII letters, "
            "digits and _; give another with @ow.op(name=...)"
        ]
    known = [*inspect.signature(function).parameters, *(a.name for a in reader.attrs)]
    return [
        f"the docstring describes {described!r}, which is no parameter"
        + (suggestion(described, known) or f"; it has {', '.join(known) or 'none'}")
        for described in docs.parameters
        if described not in known
    ]


def _output_entries(
    reader: AnnotationReader, results: list[DocEntry]
) -> list[DocEntry]:
    """Names and describes each output, from its NamedTuple or else from "Returns"."""
    outputs = reader.outputs
    described = docs_of(getattr(reader.result_type, "__doc__", None))
    texts = {**described.parameters, **described.attributes, **dict(results)}
    public = [index for index, arg in enumerate(outputs) if not arg.saved]
    if len(results) == len(outputs):
        entries = dict(enumerate(results))
    elif len(results) == len(public):
        entries = dict(zip(public, results, strict=True))
    else:  # one text is about them all
        fields = {arg.name for arg in outputs if arg.name}
        shared = " ".join(each.text for each in results if each.name not in fields)
        entries = dict.fromkeys(public, DocEntry("", shared))
    labels = [entry.name for entry in entries.values()]

    def entry_of(index: int, arg: Arg) -> DocEntry:
        label, text = entries.get(index, ("", ""))
        if arg.name:
            is_of_another = label != arg.name and any(label == a.name for a in outputs)
            return DocEntry(
                arg.name, texts.get(arg.name, "" if is_of_another else text)
            )
        if _OUTPUT_NAME.fullmatch(label) and labels.count(label) == 1:
            return DocEntry(label, text)
        return DocEntry("output" if public == [index] else f"output_{index}", text)

    return [entry_of(index, arg) for index, arg in enumerate(outputs)]

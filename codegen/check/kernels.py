"""Compares definitions with their kernels, shape rules, bodies and gradients."""

from __future__ import annotations

import difflib
import inspect
import itertools
import re
import sys
from collections.abc import Collection, Iterator
from functools import partial
from types import CodeType
from typing import Any

from opwright.codegen.check import parameters
from opwright.codegen.check.live import modules_loaded_by, place_in
from opwright.codegen.findings import Finding, Location, Rule, choices
from opwright.codegen.model import library as model
from opwright.codegen.model.definitions import Definition
from opwright.codegen.model.library import Op
from opwright.opdefs.schema.dtypes import NAMES, UNSUPPORTED
from opwright.runtime.autodiff import array_rules
from opwright.runtime.ops import inventory
from opwright.runtime.ops.dtype_filter import DTypeFilter
from opwright.runtime.ops.library import Library, is_within
from opwright.runtime.ops.op_type import op_type_in
from opwright.runtime.ops.registrations import Registration, Role
from opwright.runtime.ops.signature import parameter_name


def check_functions(op: Op, library: Library) -> Iterator[Finding]:
    """Checks an op against its registered functions, which are already imported."""
    definition = op.definition
    needed: Role = "composite" if definition.is_composite else "kernel"
    home = library.kernel_module(op.family) or ""
    op_type = op_type_in(library, op.name)
    functions = op_type.implementation.all_functions()
    roles, special = dict(functions), op_type.kernels_by_dtype()
    if needed not in roles:
        message = (
            f"{op.name} has no {_noun(needed)}; write one in {home} with "
            f'@ow.{needed}("{op.name}"), or start it with `opwright new --missing`'
        )
        yield definition.origin.field("name").finding(Rule.NO_KERNEL, message)
    taken: set[str] = set()
    for _, function in functions:
        taken |= parameters.attrs_taken(function, definition) | _strings_in(function)
    for role in roles:
        if (own := op_type.registration(role)) and own.function:
            yield from _check_function(definition, role, own, library, home)
    for each in special:
        yield from _check_function(definition, "kernel", each, library, home)
        for mistake in each.dtypes.mistakes(op_type.signature):
            message = f"this kernel of {op.name} {mistake}"
            yield Finding(_place_of(each), Rule.KERNEL_MISMATCH, message)
    if special and "kernel" not in op_type.implementation.functions:
        yield from _unserved_dtypes(definition, [each.dtypes for each in special])
    is_judged = needed in roles and (special or op_type.registration(needed))
    yield from unused_attrs(definition, taken if is_judged else None)


def _unserved_dtypes(op: Definition, served: list[DTypeFilter]) -> Iterator[Finding]:
    """Reports the dtypes that the definition allows and no kernel accepts."""
    limited = {name for each in served for name, _ in each.limits}
    attrs = [a for a in op.attrs if a.kind == "type"]
    attrs = [a for a in attrs if parameter_name(a.name) in limited]
    allowed = ([n for n in a.allowed or NAMES if n not in UNSUPPORTED] for a in attrs)
    names = [attr.name for attr in attrs]
    lacking = (
        " with ".join(map("{} = {}".format, names, chosen))
        for chosen in itertools.product(*allowed)
        if not any(all(map(each.allows, names, chosen)) for each in served)
    )
    if shown := list(itertools.islice(lacking, len(NAMES))):
        message = (
            f"{op.name} has no kernel for {', '.join(shown)}; write a general one "
            f'with @ow.kernel("{op.name}"), or change the definition'
        )
        place = op.origin.field("attr", op.attrs.index(attrs[0]))
        yield place.finding(Rule.KERNEL_DTYPE, message)


def unused_attrs(op: Definition, taken: Collection[str] | None) -> Iterator[Finding]:
    """Reports unused attrs. If `taken` is None, only dtype attrs are judged."""
    used = {name for arg in (*op.inputs, *op.outputs) for name in arg.attrs}
    used |= {attr.precision_of for attr in op.attrs}
    for index, attr in enumerate(op.attrs):
        is_wanted = attr.item_kind != "type" if taken is None else attr.name in taken
        if attr.name not in used and not is_wanted:
            message = (
                f"attr {attr.name!r} of {op.name} is used by no input, output or "
                "function; use it or remove it"
            )
            yield op.origin.field("attr", index).finding(Rule.UNUSED_ATTR, message)


def strays(
    running: Library, library: model.Library, defined: Collection[str]
) -> Iterator[tuple[str, Finding]]:
    """Yields each function that is registered for an unknown op, with that name."""
    for package in filter(None, (running.kernels, *library.function_modules)):
        for name, role, found in inventory.written_in(package):
            if name in defined:
                continue
            meant = _meant_by(name, running) if role == "gradient" else defined
            if meant or role != "gradient":
                message = (
                    f"this {_noun(role)} is for {name!r}, which is not defined; "
                    f"{choices(name, sorted(meant), 'defined')}"
                )
                yield name, Finding(_place_of(found), Rule.KERNEL_WITHOUT_OP, message)


def _meant_by(gradient: str, library: Library) -> list[str]:
    """The op of which a gradient's name may be a misspelling, if any."""
    by_folded = {name.casefold(): name for name in library.ops}
    word = gradient.replace("_", "").casefold()
    for near in difflib.get_close_matches(word, by_folded, n=5):
        is_lacking = not op_type_in(library, by_folded[near]).registration("gradient")
        if is_lacking or difflib.SequenceMatcher(None, word, near).ratio() > 0.9:
            return [by_folded[near]]
    return []


def _check_function(
    op: Definition, role: Role, found: Registration, library: Library, home: str
) -> Iterator[Finding]:
    subject, place = f"the {_noun(role)} of {op.name}", _place_of(found)
    if role == ("kernel" if op.is_composite else "composite"):
        verb = "says" if op.is_composite else "lacks"
        message = f"{subject} never runs: the definition {verb} `composite: true`"
        yield Finding(place, Rule.KERNEL_WITHOUT_OP, message)
    elif role in ("vjp", "jvp") and found.function:
        signature = op_type_in(library, op.name).signature
        for problem in array_rules.mistakes(found.function, role, signature):
            yield Finding(place, Rule.KERNEL_MISMATCH, f"{subject} {problem}")
    elif found.function:
        problems = list(parameters.mismatches(found.function, role, op))
        if not _is_shared(found):  # a shared one may use another op's names
            problems += parameters.out_of_order(found.function, role, op)
        for problem in problems:
            yield Finding(place, Rule.KERNEL_MISMATCH, f"{subject} {problem}")
    if op.function:  # its wrapper loads the function's module, and no other
        home = op.function.rpartition(".")[0]
    is_own = library.holds(found.module) and not is_within(home, found.module)
    if is_own and found.module not in modules_loaded_by(home, library.kernels or ""):
        message = f"{subject} is in {found.module}, but its wrapper loads only {home}"
        yield Finding(place, Rule.MISPLACED_KERNEL, message)


def _is_shared(found: Registration) -> bool:
    neighbours = inventory.written_in(found.module)
    return sum(each.function is found.function for _, _, each in neighbours) > 1


def _code_of(function: Any) -> CodeType | None:
    while isinstance(function, partial):
        function = function.func
    return getattr(inspect.unwrap(function), "__code__", None)


def _strings_in(function: Any) -> set[str]:
    """The quoted words in a function's source, as in `op.attrs["factor"]`."""
    try:
        source = inspect.getsource(_code_of(function) or function)
    except (OSError, TypeError):  # a ufunc has none
        return set()
    return set(re.findall(r"""["'](\w+)(?=["'])""", source))


def _place_of(found: Registration) -> Location:
    code = _code_of(found.function)
    file = getattr(sys.modules.get(found.module), "__file__", None) or found.module
    is_there = code is not None and code.co_filename == file
    return place_in(file, code.co_firstlineno if code and is_there else 0)


def _noun(role: Role) -> str:
    return "body" if role == "composite" else role

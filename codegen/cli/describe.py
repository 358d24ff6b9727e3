"""An op as text for a terminal."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator

from opwright.codegen.cache import DiskCache
from opwright.codegen.check import live
from opwright.codegen.model.library import Library, Op
from opwright.codegen.settings import Settings
from opwright.codegen.targets.python import interface
from opwright.codegen.targets.python.namespace import Namespace
from opwright.runtime.ops import registry
from opwright.runtime.ops.op_type import OpType, op_type_of
from opwright.runtime.ops.registrations import Registration, Role
from opwright.runtime.values.errors import OpError

# Control characters in a definition's prose must not reach the terminal.
_CONTROLS = re.compile("[\0-\b\v-\x1f\x7f-\x9f\ud800-\udfff]")
_MARGIN = 12


def describe(op: Op, library: Library, settings: Settings, cache: DiskCache) -> str:
    """The signature of `create`, the wrapper's docstring, and what implements it."""
    with live.running(library, settings, cache) as running:
        wrapper = running.wrapper(op.name)
        facts = {
            "Defined": str(op.definition.origin.location),
            "On Ops": ", ".join(f"ops.{method}" for method in op.methods) or "no",
            **dict(_other_facts(op)),
            **dict(_status(op_type_of(wrapper))),
        }
    table = "\n".join(
        f"{label + ':':<{_MARGIN}}{fact}" for label, fact in facts.items()
    )
    text = f"{_signature(op)}\n\n{inspect.getdoc(wrapper)}\n\n{table}"
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def _other_facts(op: Op) -> Iterator[tuple[str, str]]:
    facts = {"Since": [op.since], "Related": op.aliases, "Elsewhere": op.equivalents}
    return ((label, ", ".join(items)) for label, items in facts.items() if any(items))


def _signature(op: Op) -> str:
    create = interface.interface_of(op.definition, Namespace([op.class_name]))
    lines = "".join(f"    {p},\n" for p in ("scope: ow.Scope", *create.declarations))
    return (
        f"{op.class_name}.create(\n{lines}) -> {op.class_name}{create.type_arguments}"
    )


def _home(found: Registration) -> str:
    return f"in {found.module}"


def _status(op_type: OpType) -> Iterator[tuple[str, str]]:
    try:
        functions = op_type.implementation.functions
    except OpError as error:
        yield "Kernel", f"unknown, since {error}"
        return

    def place(role: Role) -> str:
        if role not in functions:
            return "none"
        if functions[role] is registry.nothing_flows:
            return "none; the outputs count as constants"
        own = op_type.registration(role)
        return _home(own) if own else "that of the built-in op"

    if op_type.signature.composite:
        yield "Kernel", f"a composite; body: {place('composite')}"
    else:
        special = [f"for {x.dtypes}: {_home(x)}" for x in op_type.kernels_by_dtype()]
        for (framework, device), kernel in op_type.framework_kernels().items():
            where = f"{framework} on {device}" if device else framework
            special.append(f"for {where}: in {getattr(kernel, '__module__', kernel)}")
        general = f"otherwise: {place('kernel')}" if special else place("kernel")
        yield "Kernel", f"\n{'':<{_MARGIN}}".join([*special, general])
        yield "Shape rule", place("shape rule")
        yield "Gradient", place("gradient")

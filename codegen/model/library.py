"""A library as it will be generated: its ops, their places, and the facade's groups."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from opwright.codegen.findings import Finding
from opwright.codegen.model import names
from opwright.codegen.model.definitions import ArgDef, AttrDef, Definition
from opwright.codegen.model.lowering import in_tensorflow_terms
from opwright.codegen.model.parameters import (
    is_inferred,
    is_optional,
    parameters_in_order,
)
from opwright.codegen.model.reference import summary_and_description
from opwright.codegen.model.type_variables import TypeVariable, type_variables_of

CORE = "core"


class Claim(NamedTuple):
    """A name that an op asks for. Another op may ask for the same one."""

    group: str  # linalg
    name: str  # Inv
    method: str  # inv


@dataclass(frozen=True, repr=False)
class Op:
    """A valid definition, with its overlays applied and its names chosen."""

    definition: Definition
    class_name: str  # AddV2
    group: str  # math, or linalg.sparse
    module: str  # add_v2
    page: str  # math/AddV2.md
    family: str  # math.arithmetic: the definition's file, and so the kernel's module
    claims: tuple[Claim, ...]
    methods: tuple[str, ...] = ()  # ("math.add_v2",): where it is on `Ops`

    def __repr__(self) -> str:
        return f"<Op {self.name} {self.digest}>"

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def summary(self) -> str:
        return summary_and_description(self.definition)[0]

    @property
    def description(self) -> str:
        return summary_and_description(self.definition)[1]

    @property
    def aliases(self) -> tuple[str, ...]:
        return self.definition.aliases

    @property
    def equivalents(self) -> tuple[str, ...]:
        return self.definition.equivalents

    @property
    def since(self) -> str:
        return self.definition.since

    @property
    def is_composite(self) -> bool:
        return self.definition.is_composite

    @property
    def inputs(self) -> tuple[ArgDef, ...]:
        return self.definition.inputs

    @property
    def outputs(self) -> tuple[ArgDef, ...]:
        return self.definition.outputs

    @property
    def public_outputs(self) -> tuple[ArgDef, ...]:
        return self.definition.public_outputs

    @property
    def attrs(self) -> tuple[AttrDef, ...]:
        return self.definition.attrs

    @cached_property
    def parameters(self) -> list[ArgDef | AttrDef]:
        """The inputs and attrs that a caller gives, in the order of `create`."""
        return parameters_in_order(self.definition)

    @cached_property
    def required_attrs(self) -> list[AttrDef]:
        return [a for a in self.attrs if not is_optional(a, self.definition)]

    @cached_property
    def optional_attrs(self) -> list[AttrDef]:
        attrs = (each for each in self.parameters if isinstance(each, AttrDef))
        return [attr for attr in attrs if is_optional(attr, self.definition)]

    @cached_property
    def inferred_attrs(self) -> list[AttrDef]:
        """The attrs whose values follow from the inputs."""
        return [attr for attr in self.attrs if is_inferred(attr, self.definition)]

    @cached_property
    def type_variables(self) -> list[TypeVariable]:
        return type_variables_of(self.definition)

    @cached_property
    def digest(self) -> str:
        """A hash of everything about the op, for cache keys."""
        content = [getattr(self, name) for name in self.__dataclass_fields__]
        return hashlib.sha256(ascii(content).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Method:
    """A method of the facade."""

    name: str
    op: Op


@dataclass(frozen=True)
class Endpoint:
    """A public name of an op. No two in a group are equal, even ignoring case."""

    group: str
    name: str  # in PascalCase
    method: str  # empty if the op is hidden, or another op got the method
    op: Op


@dataclass(frozen=True)
class Family:
    """The ops of one file of definitions."""

    name: str  # dotted
    ops: tuple[Op, ...]


@dataclass(frozen=True)
class Group:
    """A package of wrappers, and an attribute of the facade."""

    name: str  # dotted
    ops: tuple[Op, ...]  # whose classes are here
    methods: tuple[Method, ...]
    subgroups: tuple[str, ...]  # dotted, in full
    endpoints: tuple[Endpoint, ...]


@dataclass(frozen=True)
class Library:
    """Every op that gets a class, and every group, both sorted by name."""

    ops: tuple[Op, ...]
    groups: tuple[Group, ...]
    warnings: tuple[Finding, ...] = ()
    skipped: tuple[Definition, ...] = ()  # valid, but internal or marked SKIP

    @property
    def function_modules(self) -> list[str]:
        """The names of the Python modules that define ops."""
        paths = filter(None, (op.definition.function for op in self.ops))
        return sorted({path.rpartition(".")[0] for path in paths})

    @cached_property
    def by_name(self) -> dict[str, Op]:
        return {op.name: op for op in self.ops}

    @property
    def endpoints(self) -> list[Endpoint]:
        return [endpoint for group in self.groups for endpoint in group.endpoints]

    @cached_property
    def in_tensorflow_terms(self) -> Library:
        """The library with only what TensorFlow's OpDef can say."""
        lowered = grouped(
            replace(op, definition=in_tensorflow_terms(op.definition))
            for op in self.ops
        )
        return replace(self, ops=lowered.ops, groups=lowered.groups)

    @cached_property
    def families(self) -> list[Family]:
        members = defaultdict(list)
        for op in self.ops:
            members[op.family].append(op)
        return [Family(name, tuple(members[name])) for name in sorted(members)]

    def without(self, ops: Iterable[Op]) -> Library:
        """The library less some ops, whose methods go to the next op in line."""
        if not (gone := {op.name for op in ops}):
            return self
        kept = grouped(op for op in self.ops if op.name not in gone)
        return replace(self, ops=kept.ops, groups=kept.groups)


def grouped(ops: Iterable[Op]) -> Library:
    """Gives each claim to one op, and sorts the ops into their groups."""
    ranked = sorted(ops, key=_precedence, reverse=True)
    taken: set[tuple[str, str]] = set()
    placed: list[Op] = []
    endpoints: dict[str, list[Endpoint]] = defaultdict(list)
    unnamed: list[Op] = []
    for op in ranked:
        won = [claim for claim in op.claims if (claim.group, claim.method) not in taken]
        taken.update((claim.group, claim.method) for claim in won)
        is_visible = op.definition.visibility != "HIDDEN"
        methods = tuple(f"{c.group}.{c.method}" for c in won if is_visible)
        placed.append(op := replace(op, methods=methods))
        for group, name, method in won:
            endpoints[group].append(Endpoint(group, name, method * is_visible, op))
        unnamed += [] if won else [op]
    for op in unnamed:
        endpoints[op.group].append(Endpoint(op.group, op.class_name, "", op))
    placed.sort(key=lambda op: op.name)
    members = defaultdict(list)
    for op in placed:
        members[op.group].append(op)
    groups = (
        _group(name, members[name], endpoints[name], children)
        for name, children in sorted(group_tree({*members, *endpoints}).items())
        if name
    )
    return Library(tuple(placed), tuple(groups))


def group_tree(groups: Iterable[str]) -> dict[str, list[str]]:
    """The sorted names directly below each group and its parents. The root is ""."""
    children: dict[str, set[str]] = {"": set()}
    for group in groups:
        children.setdefault(group, set())
        while group:
            group, _, child = group.rpartition(".")
            children.setdefault(group, set()).add(child)
    return {group: sorted(below) for group, below in children.items()}


def _precedence(op: Op) -> tuple[bool, bool, bool, str]:
    """A sort key: the greatest gets a contested name. Ties go as in TF Java."""
    definition = op.definition
    is_visible = definition.visibility != "HIDDEN"
    return is_visible, bool(definition.endpoints), not definition.deprecation, op.name


def _group(
    name: str, ops: list[Op], endpoints: list[Endpoint], children: list[str]
) -> Group:
    # An endpoint's name may become a file's, and some file systems ignore case.
    unique = names.assign_ignoring_case([each.name for each in endpoints])
    endpoints = [
        Endpoint(name, title, each.method, each.op)
        for each, title in zip(endpoints, unique, strict=True)
    ]
    methods = (Method(each.method, each.op) for each in endpoints if each.method)
    return Group(
        name,
        ops=tuple(ops),
        methods=tuple(sorted(methods, key=lambda method: method.name)),
        subgroups=tuple(f"{name}.{child}" for child in children),
        endpoints=tuple(sorted(endpoints, key=lambda each: each.name)),
    )

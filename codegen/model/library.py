"""A library as it will be generated: its ops, their places, and the facade's groups."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from opwright.codegen.findings import Finding
from opwright.codegen.model.definitions import Arg, Attr, Definition
from opwright.codegen.model.parameters import is_optional, parameters_in_order
from opwright.codegen.model.reference import summary_and_description

CORE = "core"


@dataclass(frozen=True, repr=False)
class Op:
    """A valid definition, with its overlays applied and its names chosen."""

    definition: Definition
    class_name: str  # AddV2
    group: str  # math, or linalg.sparse
    module: str  # add_v2
    page: str  # math/AddV2.md
    family: str  # math.arithmetic: the definition's file, and so the kernel's module
    methods: tuple[str, ...]  # ("math.add_v2",): where it is on `Ops`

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
    def inputs(self) -> tuple[Arg, ...]:
        return self.definition.inputs

    @property
    def outputs(self) -> tuple[Arg, ...]:
        return self.definition.outputs

    @property
    def attrs(self) -> tuple[Attr, ...]:
        return self.definition.attrs

    @cached_property
    def parameters(self) -> list[Arg | Attr]:
        """What a caller gives: the inputs, `required_attrs`, then `optional_attrs`."""
        return parameters_in_order(self.definition)

    @cached_property
    def required_attrs(self) -> list[Attr]:
        return [a for a in self.attrs if not is_optional(a, self.definition)]

    @cached_property
    def optional_attrs(self) -> list[Attr]:
        attrs = (each for each in self.parameters if isinstance(each, Attr))
        return [attr for attr in attrs if is_optional(attr, self.definition)]

    @cached_property
    def digest(self) -> str:
        """Changes whenever anything about the op does. Cache keys rely on that."""
        content = [getattr(self, name) for name in self.__dataclass_fields__]
        return hashlib.sha256(ascii(content).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Method:
    """A method of the facade."""

    name: str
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

    @cached_property
    def families(self) -> list[Family]:
        members = defaultdict(list)
        for op in self.ops:
            members[op.family].append(op)
        return [Family(name, tuple(members[name])) for name in sorted(members)]

    def without(self, ops: Iterable[Op]) -> Library:
        """The same library, less some of its ops."""
        gone = {op.name for op in ops}
        groups = (
            replace(
                group,
                ops=tuple(op for op in group.ops if op.name not in gone),
                methods=tuple(m for m in group.methods if m.op.name not in gone),
            )
            for group in self.groups
        )
        kept = (op for op in self.ops if op.name not in gone)
        return Library(tuple(kept), tuple(groups))

"""A library as it will be generated: its ops, their places, and the facade's groups."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cached_property

from opwright.codegen.findings import Finding
from opwright.codegen.model.definitions import Definition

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

    @cached_property
    def by_name(self) -> dict[str, Op]:
        return {op.name: op for op in self.ops}

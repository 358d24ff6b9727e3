"""Gives each op its class, group, module, page and methods."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from opwright.codegen.findings import Finding, Rule, in_order
from opwright.codegen.model import names
from opwright.codegen.model.definitions import Definition
from opwright.codegen.model.library import (
    CORE,
    Claim,
    Library,
    Op,
    group_tree,
    grouped,
)
from opwright.codegen.model.names import Reserved


def lay_out(
    definitions: Iterable[Definition], reserved: Reserved, findings: list[Finding]
) -> Library:
    """Builds the library of valid `definitions`. Their order does not matter."""
    wanted: list[Definition] = []
    skipped: list[Definition] = []
    for op in definitions:
        (skipped if op.visibility == "SKIP" or op.name[0] == "_" else wanted).append(op)
    # Namespaced names come last, so `A_B` keeps its class name and `A>B` is renamed.
    kept = sorted(wanted, key=lambda op: (">" in op.name, op.name))
    endpoints = {op.name: _endpoints(op, reserved) for op in kept}
    members: dict[str, list[Definition]] = defaultdict(list)
    for op in kept:
        members[endpoints[op.name][0][0]].append(op)
    subgroups = group_tree(group for each in endpoints.values() for group, _ in each)
    spelled = (op.name.replace(">", "_") for op in kept)
    classes = dict(
        zip(
            endpoints,
            names.assign(spelled, reserved.keywords, reserved.classes),
            strict=True,
        )
    )
    ops: dict[str, Op] = {}
    for group, held in members.items():
        modules = _modules(
            [classes[op.name] for op in held], {*subgroups[group], *reserved.keywords}
        )
        pages = _pages([classes[op.name] for op in held], subgroups[group])
        for op, module, page in zip(held, modules, pages, strict=True):
            ops[op.name] = Op(
                definition=op,
                class_name=classes[op.name],
                group=group,
                module=module,
                page=f"{group.replace('.', '/')}/{page}.md",
                family=_family(op.source),
                claims=_claims(endpoints[op.name], subgroups, reserved),
            )
    library = grouped(ops.values())
    findings += _contested_methods(library)
    return replace(library, warnings=in_order(findings), skipped=tuple(skipped))


def _endpoints(op: Definition, reserved: Reserved) -> list[tuple[str, str]]:
    """Each group and name that `op` asks for. The first group gets its class."""
    folders = [names.identifier(part) for part in PurePosixPath(op.source).parts[:-1]]
    paths = [endpoint.split(".") for endpoint in op.endpoints] or [[*folders, op.name]]
    pairs = [(_group(path[:-1], reserved), path[-1]) for path in paths]
    return pairs[:1] if op.visibility == "HIDDEN" else pairs


def _group(path: Sequence[str], reserved: Reserved) -> str:
    taken = (reserved.keywords, reserved.groups, names.RESERVED_FILES)
    return ".".join(names.avoiding(names.snake_case(p), *taken) for p in path) or CORE


def _family(source: str) -> str:
    if not source:
        return ""
    parts = PurePosixPath(source).with_suffix("").parts
    return ".".join(map(names.identifier, parts))


def _claims(
    endpoints: Iterable[tuple[str, str]],
    subgroups: dict[str, list[str]],
    reserved: Reserved,
) -> tuple[Claim, ...]:
    claims: dict[tuple[str, str], Claim] = {}
    for group, name in endpoints:
        on_root = (reserved.root_methods, subgroups[""]) if group == CORE else ()
        method = names.avoiding(
            names.snake_case(name), reserved.keywords, subgroups[group], *on_root
        )
        title = names.camel_case(name.replace(">", "_"))
        claims.setdefault((group, method), Claim(group, title, method))
    return tuple(claims.values())


def _contested_methods(library: Library) -> Iterator[Finding]:
    owners = {method: op for op in library.ops for method in op.methods}
    for op in library.ops:
        for claim in () if op.definition.visibility == "HIDDEN" else op.claims:
            method = f"{claim.group}.{claim.method}"
            if (owner := owners[method]) is not op:
                message = (
                    f"{owner.name} and {op.name} both claim ops.{method}, which "
                    f"goes to {owner.name}; give {op.name} another endpoint"
                )
                at = op.definition.origin.field("name")
                yield at.finding(Rule.CONTESTED_METHOD, message, warning=True)


def _modules(classes: Iterable[str], taken: Container[str]) -> list[str]:
    return names.assign(map(names.snake_case, classes), taken, names.RESERVED_FILES)


def _pages(classes: Sequence[str], subgroups: Sequence[str]) -> list[str]:
    """Names each class's page, so that no two differ only in letter case."""
    reserved = ("index", "readme", *subgroups, *names.RESERVED_FILES)
    return names.assign_ignoring_case(classes, reserved)

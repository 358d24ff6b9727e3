"""Gives each op its class, group, module, page and methods."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from pathlib import PurePosixPath

from opwright.codegen.findings import Finding, Rule, in_order
from opwright.codegen.model import names
from opwright.codegen.model.definitions import Definition
from opwright.codegen.model.library import CORE, Group, Library, Method, Op
from opwright.codegen.model.names import Reserved


def lay_out(
    definitions: Iterable[Definition], reserved: Reserved, findings: list[Finding]
) -> Library:
    """The library that valid `definitions` make, whatever their order."""
    wanted: list[Definition] = []
    skipped: list[Definition] = []
    for op in definitions:
        (skipped if op.visibility == "SKIP" or op.name[0] == "_" else wanted).append(op)
    # A namespaced name comes last, so that it is `A>B` that gives way to `A_B`.
    kept = sorted(wanted, key=lambda op: (">" in op.name, op.name))
    endpoints = {op.name: _endpoints(op, reserved) for op in kept}
    members: dict[str, list[Definition]] = defaultdict(list)
    for op in kept:
        members[endpoints[op.name][0][0]].append(op)
    claims = [
        (op, e) for op in kept if op.visibility != "HIDDEN" for e in endpoints[op.name]
    ]
    subgroups = _tree({*members, *(group for _, (group, _) in claims)})
    winners = _settle(claims, subgroups, reserved, findings)
    methods: dict[str, list[str]] = defaultdict(list)
    for (group, method), op in winners.items():
        methods[op.name].append(f"{group}.{method}")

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
                methods=tuple(methods[op.name]),
            )

    on_facade: dict[str, list[Method]] = defaultdict(list)
    for (group, method), op in sorted(winners.items(), key=lambda item: item[0]):
        on_facade[group].append(Method(method, ops[op.name]))
    groups = (
        Group(
            name,
            ops=tuple(ops[n] for n in sorted(op.name for op in members[name])),
            methods=tuple(on_facade[name]),
            subgroups=tuple(f"{name}.{child}" for child in children),
        )
        for name, children in sorted(subgroups.items())
        if name
    )
    return Library(
        tuple(ops[n] for n in sorted(ops)),
        tuple(groups),
        in_order(findings),
        tuple(skipped),
    )


def _endpoints(op: Definition, reserved: Reserved) -> list[tuple[str, str]]:
    """Each group and method that `op` asks for. The first group gets its class."""
    folders = [names.identifier(part) for part in PurePosixPath(op.source).parts[:-1]]
    paths = [endpoint.split(".") for endpoint in op.endpoints] or [[*folders, op.name]]
    pairs = (
        (_group(path[:-1], reserved), names.snake_case(path[-1])) for path in paths
    )
    return list(dict.fromkeys(pairs))


def _group(path: Sequence[str], reserved: Reserved) -> str:
    taken = (reserved.keywords, reserved.groups, names.RESERVED_FILES)
    return ".".join(names.avoiding(names.snake_case(p), *taken) for p in path) or CORE


def _family(source: str) -> str:
    if not source:
        return ""
    parts = PurePosixPath(source).with_suffix("").parts
    return ".".join(map(names.identifier, parts))


def _tree(groups: Iterable[str]) -> dict[str, list[str]]:
    """The sorted names directly below each group and its parents. The root is ""."""
    children: dict[str, set[str]] = {"": set()}
    for group in groups:
        children.setdefault(group, set())
        while group:
            group, _, child = group.rpartition(".")
            children.setdefault(group, set()).add(child)
    return {group: sorted(below) for group, below in children.items()}


def _settle(
    claims: Iterable[tuple[Definition, tuple[str, str]]],
    subgroups: dict[str, list[str]],
    reserved: Reserved,
    findings: list[Finding],
) -> dict[tuple[str, str], Definition]:
    """The op that gets each method."""
    winners: dict[tuple[str, str], Definition] = {}
    on_root = {*reserved.root_methods, *subgroups[""]}
    for op, (group, wanted) in sorted(claims, key=lambda claim: _rank(claim[0])):
        method = names.avoiding(
            wanted,
            reserved.keywords,
            subgroups[group],
            on_root if group == CORE else (),
        )
        winner = winners.setdefault((group, method), op)
        if winner is not op:
            message = (
                f"{winner.name} and {op.name} both claim ops.{group}.{method}, which "
                f"goes to {winner.name}; give {op.name} another endpoint"
            )
            at = op.origin.field("name")
            findings.append(at.finding(Rule.CONTESTED_METHOD, message, warning=True))
    return winners


def _rank(op: Definition) -> tuple[bool, bool, str]:
    return not op.endpoints, op.deprecation is not None, op.name


def _modules(classes: Iterable[str], taken: Container[str]) -> list[str]:
    return names.assign(map(names.snake_case, classes), taken, names.RESERVED_FILES)


def _pages(classes: Sequence[str], subgroups: Sequence[str]) -> list[str]:
    """Pages are named after classes, and some file systems ignore case."""
    reserved = {"index", "readme", *subgroups, *names.RESERVED_FILES}
    folded = names.assign(
        (name.upper() for name in classes), {r.upper() for r in reserved}
    )
    return [
        name + unique[len(name) :] for name, unique in zip(classes, folded, strict=True)
    ]

"""Turns each `REGISTER_OP(...).Input(...)...;` among tokens into an OpDef."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Final, Literal

from tree_sitter import Node

from opwright.codegen import limits
from opwright.codegen.findings import Finding, Location, Rule
from opwright.codegen.frontends.cpp import syntax
from opwright.codegen.frontends.cpp.doc_text import add_docs, comment_text
from opwright.codegen.frontends.cpp.preprocess import DECLARERS
from opwright.codegen.frontends.cpp.strings import Strings, Unresolved
from opwright.codegen.frontends.cpp.syntax import Statement, text_of
from opwright.codegen.frontends.cpp.tokens import CLOSING, OPENING, Token
from opwright.codegen.frontends.opdef.read import to_definition
from opwright.codegen.frontends.opdef.specs import SpecText, add_specs
from opwright.codegen.model import validate
from opwright.codegen.model.origin import SimpleOrigin
from opwright.opdefs.schema.op_def_pb2 import OpDef

_ROLES: Final[dict[str, Literal["input", "output", "attr"]]] = {
    "Input": "input",
    "Output": "output",
    "Attr": "attr",
}
_FLAGS: Final = {
    "SetIsStateful": "is_stateful",
    "SetDoNotOptimize": "is_stateful",  # which is how TensorFlow records it
    "SetIsCommutative": "is_commutative",
    "SetIsAggregate": "is_aggregate",
    "SetAllowsUninitializedInput": "allows_uninitialized_input",
    "SetIsDistributedCommunication": "is_distributed_communication",
}
# These take C++ functions, which a definition cannot hold.
_CODE: Final = (
    "SetShapeFn",
    "SetTypeConstructor",
    "SetForwardTypeFn",
    "SetReverseTypeFn",
)
_METHODS: Final = (*DECLARERS, *_ROLES, *_FLAGS, "Doc", "ControlOutput", "Deprecated")
_SPEC_OR_MACRO = re.compile(r'\w*"\s*\w+\s*:\s*[A-Za-z{"]|[A-Z_][A-Z0-9_]*$|k[A-Z]')
_LOOK_AHEAD: Final = 100  # tokens
_OTHER_DECLARER = re.compile(
    r"(?!\w*(KERNEL|GRADIENT|XLA))\w*REGISTER(_\w+)?_OPS?(_\w+)?"
)


@dataclass
class Declaration:
    """One `REGISTER_OP`. `op` is None if part of its signature could not be read."""

    location: Location
    op: OpDef | None = None
    findings: list[Finding] = field(default_factory=list)


def declarations_in(tokens: Sequence[Token]) -> Iterator[Declaration]:
    """Every declaration, and every unknown macro that looks like one."""
    strings = Strings(tokens)
    for start, token in enumerate(tokens):
        if token.text in DECLARERS:
            yield _Chain(*_outline(tokens, start), strings).declaration()
        elif _declares_unseen(tokens, start):
            message = (
                f"{token.text} seems to declare an op, but its #define was not found; "
                "name the folder of its header with -I"
            )
            finding = Finding(token.location, Rule.UNRESOLVED, message)
            yield Declaration(token.location, findings=[finding])


def _declares_unseen(tokens: Sequence[Token], start: int) -> bool:
    name = tokens[start].text
    if not _may_be_macro(tokens[start]) or len(name) > limits.NAME_LENGTH:
        return False
    before, after = (
        tokens[place].text if 0 <= place < len(tokens) else ""
        for place in (start - 1, start + 1)
    )
    if after != "(" or before in (".", "->", "(", ",", "=", "return"):
        return False
    return bool(_OTHER_DECLARER.fullmatch(name)) or _has_specs(tokens, start)


def _has_specs(tokens: Sequence[Token], start: int) -> bool:
    """Whether the calls hold specs such as `"x: T"`, as a NodeBuilder's do not."""
    outer, inner = _outline(tokens[start : start + _LOOK_AHEAD], 0)
    if len(outer) < 6 or outer[3].text != "." or outer[4].text not in _ROLES:
        return False
    first, *rest = [token.text for token in inner[5]] or [""]
    return "," not in rest and bool(_SPEC_OR_MACRO.match(first))


def _outline(
    tokens: Sequence[Token], start: int
) -> tuple[list[Token], dict[int, list[Token]]]:
    """The tokens up to the `;` with empty brackets, and what follows each opening one.

    Arguments are parsed apart: a shape function need not parse at all, and an unknown
    macro in the docs should not cost the op.
    """
    outer: list[Token] = [tokens[start]]
    inner: dict[int, list[Token]] = defaultdict(list)
    depth = 0
    for position in range(start + 1, len(tokens)):
        token = tokens[position]
        if token.text in DECLARERS or (depth == 0 and token.text in (";", *CLOSING)):
            if token.text == ";" and token.comments.after:
                outer[-1] = outer[-1]._replace(comments=token.comments)
            break
        depth -= token.text in CLOSING
        (inner[len(outer) - 1] if depth else outer).append(token)
        depth += token.text in OPENING
    return outer, inner


class _Chain:
    """Reads the calls of one declaration, from the name on."""

    def __init__(
        self, tokens: list[Token], inner: dict[int, list[Token]], strings: Strings
    ) -> None:
        self._tokens = tokens
        self._inner = inner
        self._places = {id(token): place for place, token in enumerate(tokens)}
        self._start = tokens[0]
        self._strings = strings
        self._op = OpDef()
        self._specs: list[SpecText] = []
        self._docs = ""
        self._comments: dict[str, list[str]] = defaultdict(list)  # by role
        self._errors: list[Finding] = []  # with any of these, the op is left out
        self._notes: list[Finding] = []

    def declaration(self) -> Declaration:
        for name, arguments in self._calls():
            if name.text not in _CODE:
                self._read_call(name, arguments)
        place, op = self._start.location, self._op
        if not self._errors:
            self._errors += add_specs(op, self._specs)
        if not self._errors:
            definition = to_definition(op, SimpleOrigin(Location(place.file)))
            problems = validate.validate(definition)
            self._errors += (replace(each, location=place) for each in problems)
        if self._errors:
            outcome = f"{op.name[: limits.NAME_LENGTH] or 'this op'} is left out"
            errors = [
                replace(f, message=f"{f.message} ({outcome})") for f in self._errors
            ]
            return Declaration(place, None, errors)
        add_docs(op, self._docs)
        self._add_comments()
        if self._start.conditions:
            condition = self._start.conditions[-1].text
            message = f"{op.name} is imported, though declared under `{condition}`"
            self._notes.append(Finding(place, Rule.CONDITIONAL, message, warning=True))
        return Declaration(place, op, self._notes)

    def _add_comments(self) -> None:
        """Describes an argument by its C++ comment, unless `.Doc` describes it."""
        op = self._op
        members: dict[str, Iterable[OpDef.ArgDef | OpDef.AttrDef]]
        members = {"input": op.input_arg, "output": op.output_arg, "attr": op.attr}
        for role, comments in self._comments.items():
            for member, comment in zip(members[role], comments, strict=True):
                member.description = member.description or comment

    def _comment_on(self, name: Token, arguments: list[Token]) -> str:
        """The comment after a call on its line, or else the one directly above it."""
        place = self._places[id(name)]
        dot, _, _, *ending = self._tokens[place - 1 : place + 4]
        is_one_line = self._tokens[-1].location.line == self._start.location.line
        if is_one_line and not name.made_by:
            return ""  # the comment is about the whole op
        after = (each.comments.after for each in (arguments[-1], *ending))
        runs = (*after, dot.comments.above, name.comments.above)
        return next(filter(None, map(comment_text, runs)), "")

    def _calls(self) -> list[tuple[Token, list[Token] | None]]:
        """Each name in the chain, with the tokens of its arguments if it is called."""
        chain = Statement(self._tokens, before="auto _ = ")
        node = chain.value()
        calls: list[tuple[Token, list[Token] | None]] = []
        while node is not None:
            arguments = None
            if brackets := node.child_by_field_name("arguments"):
                arguments, node = (
                    self._inner[chain.index_of(brackets)],
                    node.children[0],
                )
            if node.type == "identifier":
                return [(self._start, arguments), *reversed(calls)]
            if node.type != "field_expression":
                break
            calls.append((chain.tokens_of(node.children[-1])[0], arguments))
            node = node.children[0]
        for before, token in pairwise(self._tokens):
            if before.text == ")" and _may_be_macro(token):
                self._errors.append(Unresolved(token).finding)
                return []
        message = (
            'a declaration must be a chain such as REGISTER_OP("A").Input("x: T");'
        )
        self._errors.append(Finding(self._start.location, Rule.BAD_CPP, message))
        return []

    def _read_call(self, name: Token, arguments: list[Token] | None) -> None:
        try:
            # An undecided `#if` may enclose the whole declaration, but not a part.
            for token in (name, *(arguments or ())):
                if set(token.conditions) - set(self._start.conditions):
                    raise Unresolved(token, token.conditions[-1])
            if arguments is None or name.text not in _METHODS:
                raise Unresolved(name)
            self._apply(name, arguments)
        except Unresolved as error:
            if name.text != "Doc":
                self._errors.append(error.finding)
                return
            message = f"{error.finding.message} ({self._op.name} is left without docs)"
            self._notes.append(replace(error.finding, message=message))

    def _apply(self, name: Token, arguments: list[Token]) -> None:
        call = Statement(arguments, before="auto _ = f(", after=")")
        whole = call.value()
        if whole is None and (macro := next(filter(_may_be_macro, arguments), None)):
            raise Unresolved(macro)

        def text(node: Node) -> str:
            value = self._strings.value(node, call, self._start.conditions)
            return value.decode(errors="backslashreplace")

        method, op = name.text, self._op
        is_call = whole is not None and whole.children[0].type == "identifier"
        match whole.children[-1].named_children if whole and is_call else None:
            case [node] if method in DECLARERS:
                op.name = text(node)
            case [node] if method in _ROLES:
                spec = SpecText(_ROLES[method], text(node), arguments[0].location)
                self._specs.append(spec)
                self._comments[spec.role].append(self._comment_on(name, arguments))
            case [] if method in _FLAGS:
                setattr(op, _FLAGS[method], True)
            case [node] if method == "Doc":
                self._docs = text(node)
            case [node] if method == "ControlOutput":
                op.control_output.append(text(node))
            case [number, node] if method == "Deprecated":
                version = syntax.integer_of(text_of(number))
                if version is None or not 0 <= version < 2**31:
                    raise Unresolved(arguments[0])
                op.deprecation.version, op.deprecation.explanation = version, text(node)
            case _:
                message = f"these are not arguments that {method} takes"
                self._errors.append(Finding(name.location, Rule.BAD_CPP, message))


def _may_be_macro(token: Token) -> bool:
    return token.text.isidentifier() and token.text.isupper()

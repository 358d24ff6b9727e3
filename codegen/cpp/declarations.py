"""Turns each `REGISTER_OP(...).Input(...)...;` among tokens into an OpDef."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Final, Literal

from tree_sitter import Node

from opwright.codegen import limits, validate
from opwright.codegen.cpp import syntax
from opwright.codegen.cpp.doc_text import add_docs
from opwright.codegen.cpp.preprocess import DECLARER
from opwright.codegen.cpp.strings import Strings, Unresolved
from opwright.codegen.cpp.syntax import Statement, text_of
from opwright.codegen.cpp.tokens import CLOSING, OPENING, Token
from opwright.codegen.findings import Finding, Location, Rule
from opwright.codegen.outline import Block
from opwright.codegen.parse import Origin
from opwright.codegen.read import to_definition
from opwright.codegen.specs import Spec, add_specs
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
# These take C++ functions, for which a definition has no place.
_CODE: Final = (
    "SetShapeFn",
    "SetTypeConstructor",
    "SetForwardTypeFn",
    "SetReverseTypeFn",
)
_DECLARERS: Final = (DECLARER, "REGISTER_SYSTEM_OP")
_OTHER_DECLARER = re.compile(
    r"(?!\w*(KERNEL|GRADIENT|XLA))\w*REGISTER(_\w+)?_OPS?(_\w+)?"
)


@dataclass
class Declaration:
    """One declaration. `op` is None if its signature could not be had whole."""

    location: Location
    op: OpDef | None = None
    findings: list[Finding] = field(default_factory=list)


def declarations_in(tokens: Sequence[Token]) -> Iterator[Declaration]:
    """Every declaration, and every unknown macro that looks like one."""
    strings = Strings(tokens)
    for start, token in enumerate(tokens):
        if token.text in _DECLARERS:
            yield _Chain(_statement(tokens, start), strings).declaration()
        elif _declares_unseen(tokens, start):
            message = (
                f"{token.text} seems to declare an op, but its #define was not found; "
                "name the folder of its header with -I"
            )
            finding = Finding(token.location, Rule.UNRESOLVED, message)
            yield Declaration(token.location, findings=[finding])


def _declares_unseen(tokens: Sequence[Token], start: int) -> bool:
    name = tokens[start].text
    if not name.isupper() or len(name) > limits.NAME_LENGTH or not name.isidentifier():
        return False
    ahead = [token.text for token in tokens[start + 1 : start + 20]]
    if ahead[:1] != ["("] or (start and tokens[start - 1].text in (".", "(", ",")):
        return False
    after = ahead[ahead.index(")") + 1 :][:2] if ")" in ahead else []
    is_chained = after in ([".", method] for method in _ROLES)
    return is_chained or bool(_OTHER_DECLARER.fullmatch(name))


def _statement(tokens: Sequence[Token], start: int) -> list[Token]:
    """Up to the `;`, without the C++ functions, which need not even parse."""
    kept: list[Token] = [tokens[start]]
    depth, is_code = 0, False
    for position in range(start + 1, len(tokens)):
        token = tokens[position]
        if token.text in _DECLARERS or (depth == 0 and token.text in (";", *CLOSING)):
            break
        if depth == 0:
            is_code = kept[-1].text in _CODE
        depth -= token.text in CLOSING
        if depth == 0 or not is_code:
            kept.append(token)
        depth += token.text in OPENING
    return kept


class _Chain:
    """Reads the calls of one declaration, from the name on."""

    def __init__(self, tokens: list[Token], strings: Strings) -> None:
        self._start = tokens[0]
        self._statement = Statement(tokens, before="auto _ = ")
        self._strings = strings
        self._op = OpDef()
        self._specs: list[Spec] = []
        self._docs = ""
        self._errors: list[Finding] = []  # with any of these, the op is left out
        self._notes: list[Finding] = []

    def declaration(self) -> Declaration:
        for name, arguments in self._calls():
            self._read_call(name, arguments)
        place, op = self._start.location, self._op
        if not self._errors:
            self._errors += add_specs(op, self._specs)
        if not self._errors:
            definition = to_definition(op, Origin(Block(place.file)))
            problems = validate.validate(definition)
            self._errors += (replace(each, location=place) for each in problems)
        if self._errors:
            outcome = f"{op.name[: limits.NAME_LENGTH] or 'this op'} is left out"
            errors = [
                replace(f, message=f"{f.message} ({outcome})") for f in self._errors
            ]
            return Declaration(place, None, errors)
        add_docs(op, self._docs)
        if self._start.conditions:
            condition = self._start.conditions[-1].text
            message = f"{op.name} is imported, though declared under `{condition}`"
            self._notes.append(Finding(place, Rule.CONDITIONAL, message, warning=True))
        return Declaration(place, op, self._notes)

    def _calls(self) -> list[tuple[Node, list[Node] | None]]:
        """Each name in the chain, with its arguments if it is called."""
        statement = self._statement
        declarator = statement.first("init_declarator")
        node = declarator and declarator.child_by_field_name("value")
        calls: list[tuple[Node, list[Node] | None]] = []
        while node is not None and not statement.tree.has_error:
            arguments = None
            if listed := node.child_by_field_name("arguments"):
                arguments, node = listed.named_children, node.children[0]
            if node.type == "identifier":
                return [(node, arguments), *reversed(calls)]
            if node.type != "field_expression":
                break
            calls.append((node.children[-1], arguments))
            node = node.children[0]
        self._errors.append(self._not_a_chain())
        return []

    def _not_a_chain(self) -> Finding:
        tokens = self._statement.tokens_of(self._statement.tree)
        for before, token in pairwise(tokens):
            if (
                before.text == ")"
                and token.text.isupper()
                and token.text.isidentifier()
            ):
                return Unresolved(token).finding
        place = (self._statement.fault() or self._start).location
        message = (
            'a declaration must be a chain such as REGISTER_OP("A").Input("x: T");'
        )
        return Finding(place, Rule.BAD_CPP, message)

    def _read_call(self, name: Node, arguments: list[Node] | None) -> None:
        method, token = text_of(name), self._statement.tokens_of(name)[0]
        if method in _CODE:
            return
        try:
            self._require_certain(name, *(arguments or ()))
            match method, arguments:
                case _, [text] if method in _DECLARERS:
                    self._op.name = self._text(text)
                case _, [text] if method in _ROLES:
                    place = self._statement.tokens_of(text)[0].location
                    self._specs.append(Spec(_ROLES[method], self._text(text), place))
                case _, [] if method in _FLAGS:
                    setattr(self._op, _FLAGS[method], True)
                case "Doc", [text]:
                    self._docs = self._text(text)
                case "ControlOutput", [text]:
                    self._op.control_output.append(self._text(text))
                case "Deprecated", [version, text]:
                    self._op.deprecation.version = self._version(version)
                    self._op.deprecation.explanation = self._text(text)
                case _ if method in (
                    *_DECLARERS,
                    *_ROLES,
                    *_FLAGS,
                    "Doc",
                    "Deprecated",
                ):
                    message = f"{method} has the wrong number of arguments"
                    self._errors.append(Finding(token.location, Rule.BAD_CPP, message))
                case _:
                    raise Unresolved(token)
        except Unresolved as error:
            if method != "Doc":
                self._errors.append(error.finding)
                return
            message = f"{error.finding.message} ({self._op.name} is left without docs)"
            self._notes.append(replace(error.finding, message=message))

    def _text(self, node: Node) -> str:
        value = self._strings.value(node, self._statement, self._start.conditions)
        return value.decode(errors="backslashreplace")

    def _version(self, node: Node) -> int:
        version = syntax.integer_of(text_of(node))
        if version is None or not 0 <= version < 2**31:
            raise Unresolved(self._statement.tokens_of(node)[0])
        return version

    def _require_certain(self, *nodes: Node) -> None:
        """The whole declaration may be under an open `#if`, but a part may not."""
        for node in nodes:
            for token in self._statement.tokens_of(node):
                if set(token.conditions) - set(self._start.conditions):
                    raise Unresolved(token, token.conditions[-1])

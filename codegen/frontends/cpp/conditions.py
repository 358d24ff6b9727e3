"""Decides the expression of an `#if`, as far as the known macros allow."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

from tree_sitter import Node

from opwright.codegen import limits
from opwright.codegen.frontends.cpp.syntax import Statement, integer_of, text_of
from opwright.codegen.frontends.cpp.tokens import Token

_UNARY: dict[str, Callable[[int], int]] = {"!": operator.not_, "-": operator.neg}
_BINARY: dict[str, Callable[[int, int], int]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}


def decide(tokens: Sequence[Token]) -> bool | None:
    """Evaluates an expanded `#if`; None if that depends on an unknown macro."""
    value = _value(Statement(tokens, before="int _ = ").value(), limits.NESTING)
    return None if value is None else bool(value)


def _value(node: Node | None, depth: int) -> int | None:
    if node is None or depth == 0:
        return None
    if node.type in ("number_literal", "true", "false"):
        return {"true": 1, "false": 0}.get(node.type, integer_of(text_of(node)))
    sign = text_of(node.child_by_field_name("operator"))
    operands = [_value(child, depth - 1) for child in node.named_children]
    known = [each for each in operands if each is not None]
    if sign == "&&" and not all(known):
        return 0
    if sign == "||" and any(known):
        return 1
    if len(known) < len(operands):
        return None
    if node.type == "parenthesized_expression":
        return known[0]
    if node.type == "unary_expression" and sign in _UNARY:
        return _UNARY[sign](*known)
    if node.type == "binary_expression" and sign in _BINARY:
        return _BINARY[sign](*known)
    return {"&&": 1, "||": 0}.get(sign)

"""The value of a string expression: literals side by side, or a named constant."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence

from tree_sitter import Node

from opwright.codegen import limits
from opwright.codegen.findings import Finding, Rule
from opwright.codegen.frontends.cpp.syntax import Statement, literal_of, text_of
from opwright.codegen.frontends.cpp.tokens import Condition, Token

# `(text)`, `{text}`, and literals that follow each other.
_JOINED = (
    "concatenated_string",
    "parenthesized_expression",
    "initializer_list",
    "argument_list",
)
_JOINING_CALLS = ("StrCat", "string", "string_view")
_MODIFIERS = ("char", "const", "string", "string_view", "auto", "*", "&")


class Unresolved(Exception):
    """The meaning of `token` is not known, or depends on `condition`."""

    def __init__(self, token: Token, condition: Condition | None = None) -> None:
        if condition:
            rule = Rule.CONDITIONAL
            message = (
                f"this depends on `{condition.text}` at {condition.location}; decide "
                "it with -D NAME=VALUE or -U NAME"
            )
        else:
            rule = Rule.UNRESOLVED
            message = (
                f"{token.text[:200]} is not known; if it is a macro or a constant, "
                "name the folder of its header with -I, or define it with -D"
            )
        self.finding = Finding(token.location, rule, message)


class Strings:
    """Evaluates strings, with the constants that the tokens of one file declare."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self._tokens = tokens
        self._declared: dict[str, list[int]] = defaultdict(list)
        self._known: dict[tuple[int, frozenset[Condition]], bytes] = {}
        for place in range(1, len(tokens) - 1):
            before, name, after = tokens[place - 1 : place + 2]
            if before.text in _MODIFIERS and after.text in ("=", "[", "(", "{"):
                self._declared[name.text].append(place)

    def value(
        self,
        node: Node,
        statement: Statement,
        assumed: Collection[Condition],
        depth: int = 0,
    ) -> bytes:
        """What `node` stands for where the conditions `assumed` hold."""
        tokens = statement.tokens_of(node)
        if node.type in ("string_literal", "raw_string_literal"):
            return literal_of(node)
        if depth < limits.NESTING and node.type.endswith("identifier"):
            return self._constant(tokens[-1], assumed, depth + 1)
        parts = _parts_of(node)
        if depth >= limits.NESTING or parts is None:
            raise Unresolved(tokens[0])
        joined = b""
        for part in parts:
            joined += self.value(part, statement, assumed, depth + 1)
            if len(joined) > limits.CPP_BYTES:
                raise Unresolved(tokens[0])
        return joined

    def _constant(
        self, use: Token, assumed: Collection[Condition], depth: int
    ) -> bytes:
        """The value of a named constant, which must have only one in the file."""
        places = self._declared.get(use.text, [])
        try:
            values = {self._initial(place, assumed, depth) for place in places}
        except Unresolved:
            raise Unresolved(use) from None
        if len(values) == 1:
            return values.pop()
        doubts = [c for place in places for c in self._tokens[place].conditions]
        raise Unresolved(use, next((c for c in doubts if c not in assumed), None))

    def _initial(self, place: int, assumed: Collection[Condition], depth: int) -> bytes:
        key = (place, frozenset(assumed))
        if key not in self._known:
            end = place
            while end < len(self._tokens) and self._tokens[end].text != ";":
                end += 1
            tokens = self._tokens[place:end]
            for token in tokens:
                if token.conditions != tokens[0].conditions:
                    raise Unresolved(token)
            statement = Statement(tokens, before="const char ")
            if (node := statement.value()) is None:
                raise Unresolved(tokens[0])
            self._known[key] = self.value(node, statement, assumed, depth)
        return self._known[key]


def _parts_of(node: Node) -> list[Node] | None:
    """The strings that `node` joins, or None if it does something else."""
    is_sum = text_of(node.child_by_field_name("operator")) == "+"
    if node.type in _JOINED or (node.type == "binary_expression" and is_sum):
        return node.named_children
    function = text_of(node.child_by_field_name("function"))
    if function.rpartition(":")[2].strip() in _JOINING_CALLS:
        return node.named_children[1:]
    return None

"""Keeps the macros of one file, and expands them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from opwright.codegen import limits
from opwright.codegen.findings import BadInput, Finding, Rule
from opwright.codegen.frontends.cpp.tokens import Condition, Token, spelled


class Macro(NamedTuple):
    """A `#define`. `parameters` is None for an object-like macro."""

    parameters: tuple[str, ...] | None
    body: tuple[Token, ...]
    conditions: tuple[Condition, ...] = ()  # undecided `#if`s that choose its body
    is_certain: bool = True  # if not, it may not be defined at all

    @property
    def text(self) -> str:
        return f"{self.parameters} {spelled(list(self.body))}"


class Macros:
    """The known macros. Any other name may be defined in a header that we lack."""

    def __init__(self) -> None:
        self.defined: dict[str, Macro] = {}
        self.undefined: set[str] = set()
        self._made = 0

    def define(self, line: Sequence[Token], conditions: tuple[Condition, ...]) -> None:
        """Defines a macro, from the tokens after `#define`."""
        name, *body = line
        parameters = None
        if body and body[0].text == "(" and not body[0].spaced:
            texts = [token.text for token in body]
            end = texts.index(")") if ")" in texts else len(texts)
            listed = (text for text in texts[1:end] if text != ",")
            parameters = tuple(text.replace("...", "__VA_ARGS__") for text in listed)
            body = body[end + 1 :]
        macro = Macro(parameters, tuple(body), is_certain=not conditions)
        # If only one body is ever defined, code that compiles must mean it.
        rival = self.defined.get(name.text)
        if conditions and rival and (rival.text != macro.text or rival.conditions):
            macro = macro._replace(conditions=conditions)
        self.defined[name.text] = macro
        self.undefined.discard(name.text)

    def undefine(self, name: str, conditions: tuple[Condition, ...] = ()) -> None:
        macro = self.defined.get(name)
        if not conditions:
            self.defined.pop(name, None)
            self.undefined.add(name)
        elif macro and macro.is_certain:
            self.defined[name] = macro._replace(is_certain=False)
        else:
            self.defined.pop(name, None)

    def is_defined(self, name: str) -> bool | None:
        if name in self.defined:
            return self.defined[name].is_certain or None
        return False if name in self.undefined else None

    def can_give(self, tokens: Iterable[Token], names: Iterable[str]) -> bool:
        """Whether expanding `tokens` may yield one of `names`."""
        reached: set[str] = set()
        new = {token.text for token in tokens}
        while new:
            reached |= new
            used = (self.defined[name] for name in new if name in self.defined)
            new = {token.text for macro in used for token in macro.body} - reached
        return not reached.isdisjoint(names)

    def expand(self, tokens: Iterable[Token], depth: int = 0) -> list[Token]:
        """`tokens` with every known macro replaced, and the result expanded again."""
        done: list[Token] = []
        ahead = list(tokens)[::-1]
        while ahead:
            token = ahead.pop()
            macro = self.defined.get(token.text)
            if macro is None or token.text in token.made_by:
                done.append(token)
            elif macro.parameters is None:
                ahead += reversed(self._replacement(token, macro, [], depth))
            elif (arguments := self._take_arguments(token, ahead)) is None:
                done.append(token)
            else:
                ahead += reversed(self._replacement(token, macro, arguments, depth))
        return done

    def _take_arguments(
        self, use: Token, ahead: list[Token]
    ) -> list[list[Token]] | None:
        """Reads a macro call's arguments. Their commas are kept, for `__VA_ARGS__`."""
        if not ahead or ahead[-1].text != "(":
            return None
        arguments: list[list[Token]] = [[]]
        depth = 0
        for count, token in enumerate(reversed(ahead), 1):
            depth += {"(": 1, ")": -1}.get(token.text, 0)
            if depth == 0:
                del ahead[-count:]
                self._spend(count, use)
                return arguments
            if count > 1:
                arguments[-1].append(token)
            if depth == 1 and token.text == ",":
                arguments.append([])
        self._spend(len(ahead), use)
        return None

    def _replacement(
        self, use: Token, macro: Macro, arguments: list[list[Token]], depth: int
    ) -> list[Token]:
        if max(depth, len(use.made_by)) > limits.NESTING:
            message = f"macros are nested more than {limits.NESTING} deep"
            raise BadInput(Finding(use.location, Rule.LIMIT, message))
        given = _by_parameter(macro.parameters or (), arguments)
        made_by = use.made_by | {use.text}
        conditions = (*use.conditions, *macro.conditions)
        texts = ["", *(token.text for token in macro.body), ""]
        result: list[Token] = []
        last: list[Token] = []
        for before, token, after in zip(texts, macro.body, texts[2:], strict=False):
            if token.text == "##" or (token.text == "#" and after in given):
                continue
            own = token._replace(
                location=use.location, conditions=conditions, made_by=made_by
            )
            if token.text not in given:
                part = [own]
            elif before == "#":
                quoted = re.sub(r'["\\]', r"\\\g<0>", spelled(given[token.text]))
                part = [own._replace(text=f'"{quoted}"')]
            elif "##" in (before, after):
                part = list(given[token.text])
            else:
                part = self.expand(given[token.text], depth + 1)
            if before == "##" and last and part and last[-1].text != ",":
                part[0] = own._replace(text=result.pop().text + part[0].text)
            self._spend(sum(1 + len(each.text) // 64 for each in part), use)
            result += part
            last = part or (last if before == "##" else [])
        return [
            each._replace(made_by=each.made_by | made_by, conditions=merged)
            for each in result
            for merged in [tuple(dict.fromkeys((*each.conditions, *conditions)))]
        ]

    def _spend(self, count: int, use: Token) -> None:
        self._made += count
        if self._made > limits.MACRO_TOKENS:
            message = f"macros expand to more than {limits.MACRO_TOKENS:,} tokens"
            raise BadInput(Finding(use.location, Rule.LIMIT, message))


def _by_parameter(
    parameters: Sequence[str], arguments: list[list[Token]]
) -> dict[str, list[Token]]:
    plain = [each[:-1] for each in arguments[:-1]] + arguments[-1:]
    return {
        name: (
            [token for each in arguments[place:] for token in each]
            if name == "__VA_ARGS__"
            else plain[place] if place < len(plain) else []
        )
        for place, name in enumerate(parameters)
    }

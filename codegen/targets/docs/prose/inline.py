"""Inline Markdown: the code, formulas, links and op names within a paragraph."""

from __future__ import annotations

import keyword
import re
from collections import Counter
from collections.abc import Container, Iterator, Mapping

# To skip prices, no space may be just inside a `$`, and no digit after the closing one.
DOLLAR_FORMULA = (
    r"\$\$(?P<display>[^`]{1,4000}?)\$\$"
    r"|\$`(?P<ticked>[^`]{1,1000})`\$"
    r"|\$(?=\S)(?P<tex>[^$`]{1,1000})(?<=[^\s\\])\$(?!\d)"
)
_LETTER = "A-Za-z0-9_À-ɏ"  # not \w, since Hebrew joins its prefixes to a name
_ADDRESS = r"(?:[^()<>\s]|\([^()<>\s]*\))"
_NAME = rf"(?<![{_LETTER}.])[A-Za-z_](?:[{_LETTER}]|>(?=[A-Z])|\.(?=[A-Za-z_]{{2}}))*"
_PIECE = re.compile(
    rf"""
      (?P<formula> {DOLLAR_FORMULA} | \\\\?\( (?P<bracketed>[^`]{{1,1000}}?) \\\\?\) )
    | (?P<escape> \\[!-/:-@\[-`{{-~] )
    | (?P<code> (?P<ticks>`++) (?P<span>.{{1,4000}}?) (?<!`)(?P=ticks)(?!`) )
    | (?P<link> (?P<image>!)? \[ (?P<label>(?:[^][]|\[[^][]*\]){{0,1000}}+) \]
                \( (?P<target>{_ADDRESS}++) (?:\s+"[^"]*")? \) )
    | (?P<url> <https?://[^\s<>]+> | https?://{_ADDRESS}+(?<![.,;:!?'"`*]) )
    | (?P<field> \{{[a-z_]+\}} )
    | (?P<name> {_NAME} )
    | (?P<tag> (?<=.) <br\ ?/?>\s* )
    | (?P<special> <(?=[^\s=]) | `+ | \$ | (?<=\])\( | (?<=\]):(?!\s*http)
                 | (?<=[\w)\]])\*+(?=[\w(]) )
    """,
    re.VERBOSE | re.DOTALL,
)
_WEB = re.compile(r"https?://|mailto:", re.IGNORECASE)
_PAGE = re.compile(r"[\w./%-]+\.md(#[\w-]*)?")
_CAPITALISED = re.compile(r"[A-Z]\w*(?:>[A-Z]\w*)*", re.ASCII)
_ORDINARY_WORD = re.compile(r"[A-Z][a-z]*|[A-Z]+")
_IDENTIFIER = re.compile(r"[a-z0-9][A-Z]|\w_|_\w|[A-Za-z]\d|\w\w\.\w\w")


def capitalised_words(text: str) -> set[str]:
    """Every word that might be an op's name. Quick, for use on a whole library."""
    return set(_CAPITALISED.findall(text))


def mentions(text: str, ops: Container[str]) -> set[str]:
    """The `ops` that English `text` surely names."""
    return {name for found in _PIECE.finditer(text) if (name := _op(found, ops))}


def escaped(
    text: str,
    links: Mapping[str, str],
    images: Mapping[str, str],
    is_english: bool = True,
) -> str:
    """`text` with HTML and unsafe links escaped, and op names turned into `links`.

    In English, a name that is an ordinary word, such as Sum, is linked only where its
    capital letter has no other explanation.
    """

    def replace(found: re.Match[str]) -> str:
        piece = found[0]
        if name := _op(found, links, is_english):
            return f"[{piece}]({links[name]})"
        if found["formula"]:
            return _formula(found)
        if found["link"]:
            return _link(found, images)
        if found["url"]:
            return f"<{piece.strip('<>')}>"
        if found["special"]:
            return "&lt;" if piece == "<" else "".join(f"\\{each}" for each in piece)
        return piece.replace("\n", " ")  # or the next line could start a block of HTML

    return _PIECE.sub(replace, text)


def formulas_in(text: str) -> list[str]:
    """The TeX of each formula."""
    return [_tex(found) for found in _PIECE.finditer(text) if found["formula"]]


def untranslatable(text: str, ops: Container[str] = ()) -> Counter[str]:
    """The code, formulas, addresses and identifiers that a translation must keep."""
    return Counter(_verbatim(text, ops))


def has_words(text: str) -> bool:
    """Whether anything is left to translate."""

    def words(found: re.Match[str]) -> str:
        is_word = found["name"] and not _IDENTIFIER.search(found["name"])
        return found[0] if is_word else found["label"] or ""

    return any(map(str.isalpha, _PIECE.sub(words, text)))


def names_in(text: str) -> Counter[str]:
    """Each word in Latin letters that is not within code, a formula or a link."""
    return Counter(found[0] for found in _PIECE.finditer(text) if found["name"])


def _verbatim(text: str, ops: Container[str]) -> Iterator[str]:
    for found in _PIECE.finditer(text):
        if found["link"]:
            yield f"({found['target']})"
            yield from _verbatim(found["label"], ())
        elif found["name"]:
            if _IDENTIFIER.search(found[0]) or _op(found, ops):
                yield found[0]
        elif found.lastgroup in ("formula", "code", "url", "field"):
            yield " ".join(found[0].split())


def _op(found: re.Match[str], ops: Container[str], is_english: bool = True) -> str:
    """The op that a piece names, or ""."""
    if found["code"]:
        name = found["span"]
        return name if name in ops and not keyword.iskeyword(name) else ""
    name = found["name"] or ""
    if name not in ops:
        return ""
    is_plain = is_english and _ORDINARY_WORD.fullmatch(name)
    return "" if is_plain and not _is_name_by_position(found) else name


def _is_name_by_position(found: re.Match[str]) -> bool:
    """Whether nothing else explains the capital: a new sentence, a list or a title."""
    before = found.string[max(found.start() - 40, 0) : found.start()]
    after = found.string[found.end() : found.end() + 6]
    if keyword.iskeyword(found[0]) or re.match(r"[-–]\w|\s[A-Z0-9]|'", after):
        return False
    if re.search(r"(?:[,(]|\b[a-z]+\n)\s*\Z", before):
        return bool(re.match(r"[,.;)]|\s(?:and|or)\s", after))
    return bool(re.search(r"(?:\b[a-z]+|\A(?:Like|Unlike|See|Use|As)) \Z", before))


def _tex(found: re.Match[str]) -> str:
    if found["bracketed"]:  # written for a page that halves backslashes
        return re.sub(r"\\\\(?=[A-Za-z])", r"\\", found["bracketed"]).replace("$", "")
    return found["display"] or found["ticked"] or found["tex"]


def _formula(found: re.Match[str]) -> str:
    # To TeX a space means nothing, but it keeps `<` from starting a tag.
    tex = re.sub(r"<(?=\S)|\](?=\()", r"\g<0> ", " ".join(_tex(found).split()))
    if found["ticked"]:
        return f"$`{tex}`$"
    return f"$${tex}$$" if found["display"] else f"${tex}$"


def _link(found: re.Match[str], images: Mapping[str, str]) -> str:
    """Turns a remote image into a link, and keeps `x[i](y)` and script URLs as text."""
    target, label = found["target"], escaped(found["label"], {}, {})
    if found["image"] and target in images:
        return f"![{label}]({images[target]})"
    if _WEB.match(target) or _PAGE.fullmatch(target):
        return f"[{label or escaped(target.rpartition('/')[2], {}, {})}]({target})"
    rest = found.string[found.end("label") + 2 : found.end()]
    return f"{found['image'] or ''}\\[{label}]\\({escaped(rest, {}, {})}"

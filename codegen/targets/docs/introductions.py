"""A family's introduction: the Markdown file beside its definitions, and its images."""

from __future__ import annotations

import base64
import mimetypes
import posixpath
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from opwright.codegen.files import in_any_case, read_bytes, read_text
from opwright.codegen.model.library import Library, Op

_SUFFIX = re.compile(r"(?:\.\w+)?(?:\.gz)?\Z", re.IGNORECASE)
_TITLE = re.compile(r"\A\s*# +(.+)\n?")
_LOCAL_IMAGE = re.compile(r"!\[[^][]*\]\(([^():\s]+)[^()]*\)")


@dataclass(frozen=True)
class Introduction:
    """The page that introduces the ops of one definition file."""

    file: str
    page: str  # math/about-segment.md; no op's name has a hyphen
    title: str
    text: str
    ops: tuple[Op, ...]
    images: dict[str, str]  # the address of each on the page, by its path as written
    drawings: dict[str, str]  # the SVG files to put beside the page


def introductions_of(library: Library) -> list[Introduction]:
    """The introduction of each family that has one. Raises `BadInput`."""
    families: dict[str, list[Op]] = defaultdict(list)
    for op in library.ops:
        families[op.definition.origin.file].append(op)
    found: dict[str, Introduction] = {}
    for definitions, ops in families.items():
        file = in_any_case(Path(_SUFFIX.sub(".md", definitions, count=1)))
        if ops[0].family and file.is_file():
            name = ops[0].family.rpartition(".")[2]
            stem = f"{posixpath.dirname(ops[0].page)}/about-{name}"
            while stem.lower() in found:
                stem += "_"
            found[stem.lower()] = _read(file, stem, tuple(ops))
    return list(found.values())


def _read(file: Path, stem: str, ops: tuple[Op, ...]) -> Introduction:
    text = read_text(file)
    heading = _TITLE.match(text)
    images, drawings = {}, {}
    for number, path in enumerate(dict.fromkeys(_LOCAL_IMAGE.findall(text)), 1):
        image = file.parent / unquote(path)
        kind = mimetypes.guess_type(image.name)[0] or ""
        if kind == "image/svg+xml":
            # An XML declaration must come first, and our header comment will.
            drawing = re.sub(r"\A<\?xml[^>]*>\s*", "", read_text(image))
            drawings[f"{stem}-{number}.svg"] = drawing
            images[path] = f"{posixpath.basename(stem)}-{number}.svg"
        elif kind.startswith("image/"):  # embedded, as `generate` writes only text
            data = base64.b64encode(read_bytes(image)).decode()
            images[path] = f"data:{kind};base64,{data}"
    return Introduction(
        file=str(file),
        page=f"{stem}.md",
        title=heading[1].strip() if heading else file.stem,
        text=text[heading.end() if heading else 0 :].strip("\n"),
        ops=ops,
        images=images,
        drawings=drawings,
    )

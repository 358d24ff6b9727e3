"""A library's manual: a folder of Markdown pages that the site also holds."""

from __future__ import annotations

import os
import posixpath
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from opwright.codegen.files import names_below, read_bytes, read_text
from opwright.codegen.findings import BadInput, Finding, Location, Rule
from opwright.codegen.settings import Settings
from opwright.codegen.site import html
from opwright.codegen.site.provenance import repository_address
from opwright.codegen.targets.docs import pages
from opwright.codegen.targets.docs.prose import markdown

FOLDER = "docs"  # a reserved group name, so it cannot clash

_FRONT_MATTER = re.compile(r"\A---\n\w+:.*?\n---\n", re.DOTALL)  # for other tools


@dataclass(frozen=True)
class ManualPage:
    """A page, at `path` on the site."""

    path: str
    title: str
    text: str
    addresses: dict[str, str]  # each relative URL's replacement; "" drops the link


@dataclass
class Manual:
    """The pages in reading order, and the files that they show or link to."""

    pages: list[ManualPage] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)  # by their paths on the site
    warnings: list[Finding] = field(default_factory=list)


def read_manual(settings: Settings) -> Manual:
    """The manual in the folder that `settings` name, if any. Raises `BadInput`."""
    manual = Manual()
    if not (folder := settings.manual):
        return manual
    unreadable: list[Finding] = []
    names = names_below(folder, markdown.is_page, unreadable)
    if unreadable:
        raise BadInput(*unreadable)
    files = [folder / name for name in names]
    if not files:
        message = "`manual` names this folder, and it holds no .md file"
        raise BadInput(Finding(Location(str(folder)), Rule.UNREADABLE, message))
    manual.pages = [_page(file, folder, settings, manual) for file in files]
    index = f"{FOLDER}/{pages.INDEX}"
    linked = [
        posixpath.join(FOLDER, unquote(address.partition("#")[0]))
        for page in manual.pages
        if page.path == index
        for address in page.addresses.values()
    ]
    order = [index, *linked, *(page.path for page in manual.pages)]
    manual.pages.sort(key=lambda page: order.index(page.path))
    return manual


def _page(file: Path, folder: Path, settings: Settings, manual: Manual) -> ManualPage:
    text, path = read_text(file), _place(file, folder, FOLDER)
    addresses = {}
    for address, is_image in html.relative_addresses(text):
        name, mark, anchor = map(unquote, address.partition("#"))
        target = file.parent / name
        if (target / pages.INDEX).is_file():
            target /= pages.INDEX
        place = _place(target, settings.out / pages.FOLDER, "")
        if not (place or target.exists()):
            manual.warnings.append(_broken_link(file, text, name))
            addresses[address] = ""
            continue
        if not place and target.is_file():
            outside = f"{FOLDER}/image-{len(manual.files)}{target.suffix}"
            place = _place(target, folder, FOLDER) or (outside if is_image else "")
            if place and not markdown.is_page(target.name):
                manual.files[place] = read_bytes(target)
        to = (
            markdown.link(path, place)
            if place
            else repository_address(target, settings)
        )
        addresses[address] = to and to + mark + anchor
    text = _FRONT_MATTER.sub("", text)
    heading = re.search(r"^# +(.+)", text, re.MULTILINE)
    return ManualPage(path, heading[1] if heading else file.stem, text, addresses)


def _broken_link(file: Path, text: str, name: str) -> Finding:
    place = Location(str(file), text.count("\n", 0, max(text.find(name), 0)) + 1, 1)
    message = f"{name} does not exist, so the site shows no link"
    return Finding(place, Rule.BROKEN_LINK, message, warning=True)


def _place(file: Path, folder: Path, on_site: str) -> str:
    """The path on the site of a file in `folder`; "" if it is elsewhere or hidden."""
    for locate in (os.path.abspath, os.path.realpath):  # prefer a symlink's own path
        path, root = Path(locate(file)), Path(locate(folder))
        if path.is_relative_to(root):
            if markdown.is_page(path.name):
                path = path.with_suffix(".md")
            parts = path.relative_to(root).parts
            is_hidden = any(part.startswith(".") for part in parts)
            return "" if is_hidden else posixpath.join(on_site, *parts)
    return ""

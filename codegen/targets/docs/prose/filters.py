"""The Jinja filters for prose. Each one calls the page's `ProseWriter`."""

from __future__ import annotations

from dataclasses import replace

from jinja2 import pass_context
from jinja2.runtime import Context

from opwright.codegen.targets.docs.prose.writer import ProseWriter


@pass_context
def prose(
    context: Context, text: str, top_heading: int = 3, is_fixed: bool = False
) -> str:
    return _writer(context).prose(text, top_heading, is_fixed)


@pass_context
def cell(context: Context, text: str, links: bool = True) -> str:
    writer = _writer(context)
    return (writer if links else replace(writer, links={})).cell(text)


@pass_context
def fixed(context: Context, text: str, /, **fields: object) -> str:
    return _writer(context).fixed(text, **fields)


def _writer(context: Context) -> ProseWriter:
    return context.get("writer") or ProseWriter()

"""What templates call to word a page. Each call goes to the page's `voice`."""

from __future__ import annotations

from dataclasses import replace

from jinja2 import pass_context
from jinja2.runtime import Context

from opwright.codegen.targets.docs.prose.voice import Voice


@pass_context
def prose(
    context: Context, text: str, top_heading: int = 3, is_fixed: bool = False
) -> str:
    return _voice(context).prose(text, top_heading, is_fixed)


@pass_context
def cell(context: Context, text: str, links: bool = True) -> str:
    voice = _voice(context)
    return (voice if links else replace(voice, links={})).cell(text)


@pass_context
def fixed(context: Context, text: str, /, **fields: object) -> str:
    return _voice(context).fixed(text, **fields)


def _voice(context: Context) -> Voice:
    return context.get("voice") or Voice()

"""Hands each source to the front end that can read it."""

from __future__ import annotations

from collections.abc import Iterable

from opwright.codegen.cache import NO_CACHE, DiskCache
from opwright.codegen.findings import Finding
from opwright.codegen.frontends.opdef import read
from opwright.codegen.frontends.python.modules import read_modules
from opwright.codegen.frontends.sources import Source
from opwright.codegen.model.definitions import Definition


def definitions_in(
    sources: Iterable[Source], findings: list[Finding], cache: DiskCache = NO_CACHE
) -> list[Definition]:
    """Every definition that can be read, in the order of `sources`."""
    listed = list(sources)
    imported = read_modules(listed, findings)
    return [
        op
        for source in listed
        for op in (
            imported.get(source, [])
            if source.module
            else read.read_definitions([source], findings, cache)
        )
    ]

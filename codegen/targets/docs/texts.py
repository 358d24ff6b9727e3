"""The prose on an op's page."""

from __future__ import annotations

from collections.abc import Iterator

from opwright.codegen.model.library import Op
from opwright.codegen.targets.python.interface import reference_of


def texts_of(op: Op) -> Iterator[tuple[str, str]]:
    """Pairs of a place, such as "Scale: input x", and the prose there."""
    docs = reference_of(op.definition)
    texts = [
        ("deprecation", docs.deprecation.explanation if docs.deprecation else ""),
        ("summary", docs.summary),
        *(("alias", alias) for alias in op.aliases),
        ("description", docs.description),
        *((f"input {each.name}", each.description) for each in docs.inputs),
        *((f"attr {each.name}", each.description) for each in docs.attrs),
        *((f"output {each.name}", each.description) for each in docs.outputs),
        *(("error", each.when) for each in docs.raises),
        *(("example", p.text) for each in docs.examples for p in each if not p.is_code),
    ]
    return ((f"{op.name}: {part}", text) for part, text in texts)

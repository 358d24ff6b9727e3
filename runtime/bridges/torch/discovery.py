"""Defines an operator when `torch.ops` is first asked for it.

So `torch.export.load` finds an op in any process that has imported it, before or after
PyTorch, and a program that never uses PyTorch does not import it.
"""

from __future__ import annotations

import sys
from functools import partial
from typing import Any

from opwright.runtime.bridges.torch import names

_waiting: set[str] = set()  # namespaces, until PyTorch is imported


def publish(module: str) -> None:
    """Makes the ops of `module` available in `torch.ops`."""
    _waiting.update(names.namespaces(module))
    if hasattr(sys.modules.get("torch"), "ops"):
        _watch_namespaces()
    elif _ImportHook not in sys.meta_path:
        sys.meta_path.insert(0, _ImportHook)


def _watch_namespaces() -> None:
    while _waiting:
        name = _waiting.pop()
        namespace = getattr(sys.modules["torch"].ops, name)
        if isinstance(namespace, type(sys)):
            vars(namespace)["__getattr__"] = partial(_define, name)


def _define(namespace: str, attribute: str) -> Any:
    """Always raises, so that PyTorch's own lookup runs next and finds the operator."""
    op = names.public_part(attribute)
    if not attribute.startswith("__") and names.op_named(names.Name(namespace, op)):
        from opwright.runtime.bridges.torch import operators

        operators.define(names.Name(namespace, op), attribute)
    raise AttributeError(attribute)


class _ImportHook:
    """Waits for `import torch`, and then removes itself."""

    @classmethod
    def find_spec(cls, name: str, *_: Any) -> Any:
        if name != "torch":
            return None
        others = (each for each in sys.meta_path if each is not cls)
        spec = next(filter(None, (each.find_spec(name, None) for each in others)), None)
        if spec is not None and spec.loader is not None:
            load = spec.loader.exec_module

            def load_and_watch(module: Any) -> None:
                load(module)
                if module.__name__ == "torch" and cls in sys.meta_path:
                    sys.meta_path.remove(cls)
                    _watch_namespaces()

            vars(spec.loader)["exec_module"] = load_and_watch
        return spec

"""Makes an op of a Python function while a program runs."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from types import FrameType
from typing import Any

from opwright.codegen.findings import BadInput
from opwright.codegen.frontends.python.functions import (
    Options,
    definition_of,
    written_function,
)
from opwright.codegen.model import layout
from opwright.codegen.targets.python.names import RESERVED
from opwright.loading import in_memory
from opwright.runtime.ops.library import as_library
from opwright.runtime.ops.registry import kernel
from opwright.runtime.values.errors import InvalidArgumentError, require


def op(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    endpoint: str | Sequence[str] = (),
    stateful: bool = False,
) -> Any:
    """Makes an annotated NumPy or Numba function an op, and gives its wrapper class.

    The array parameters are the inputs, and the keyword-only ones the attrs. The
    docstring gives the docs, and the function itself is the kernel.

    Args:
        function: The function, unless this is called for its options alone.
        name: The op's name, if not the function's in CamelCase.
        endpoint: Its method of a library's `Ops`, such as "nn.soft_clip", or several.
        stateful: Whether equal inputs may give other outputs, or it has an effect.
    """
    is_several = isinstance(endpoint, list | tuple)
    endpoints: Any = endpoint if is_several else [endpoint]
    require(
        all(isinstance(each, str) for each in (name or "", *endpoints)),
        f"name and endpoint must be strings, got {name!r} and {endpoint!r}",
    )
    options = Options(name, endpoints, bool(stateful))
    if function is None:
        return lambda function: _wrapper_of(function, options, sys._getframe(1))
    return _wrapper_of(function, options, sys._getframe(1))


def _wrapper_of(
    function: Callable[..., Any], options: Options, caller: FrameType
) -> Any:
    try:
        # A postponed annotation is text, which may name the caller's local variables.
        definition = definition_of(function, options, caller.f_locals)
    except BadInput as error:
        raise InvalidArgumentError(str(error)) from None
    package = in_memory(layout.lay_out([definition], RESERVED, []))
    wrapper = as_library(package).wrapper(definition.name)
    kernel(wrapper)(function)
    written, module = written_function(function), caller.f_globals.get("__name__", "")
    name = written.__qualname__
    wrapper.__definition__ = replace(
        definition, function=f"{module}.{written.__name__}"
    )
    members = getattr(sys.modules.get(module), "__dict__", None)
    is_top_level = members is written.__globals__ and name.isidentifier()
    if is_top_level and written.__globals__.get(name) is not function:
        # The class takes the function's place, so that is where pickle will find it.
        wrapper.__module__, wrapper.__qualname__ = module, name
    return wrapper

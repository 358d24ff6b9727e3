"""`@ow.op`, which makes an annotated function an op and leaves it a function."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any, NamedTuple

from opwright.opdefs.schema.names import snake_case
from opwright.runtime.authoring.function_ops import FunctionOp
from opwright.runtime.authoring.reading.function import signature_of, without_warning
from opwright.runtime.bridges import functions as bridges
from opwright.runtime.graph.scope import Scope
from opwright.runtime.ops import registry
from opwright.runtime.values.errors import require


class OpOptions(NamedTuple):
    """What `@ow.op(...)` is told, because no annotation can say it."""

    name: str | None
    endpoints: tuple[str, ...]
    stateful: bool
    composite: bool
    traits: dict[str, Any]
    aliases: tuple[str, ...]
    equivalents: Any
    since: str
    superseded_by: str


def op(
    function: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    endpoint: str | Sequence[str] = (),
    stateful: bool = False,
    composite: bool = False,
    elementwise: bool = False,
    batched: bool | Sequence[str] = False,
    aliases: str | Sequence[str] = (),
    equivalents: str | Sequence[str] = (),
    since: str = "",
    superseded_by: str = "",
) -> Any:
    """Makes an annotated NumPy or Numba function an op.

    The array parameters are the inputs, and the others the attrs. The docstring gives
    the docs, and the function itself is the kernel.

    The result is still a function. It returns arrays for arrays, operands for operands,
    and PyTorch, JAX or TensorFlow tensors for those. Its `create` takes a scope first.

    Args:
        function: The function, unless this is called for its options alone.
        name: The op's name, if not the function's in CamelCase.
        endpoint: Its method of a library's `Ops`, such as "nn.soft_clip", or several.
        stateful: Whether equal inputs may give other outputs, or it has an effect.
        composite: Whether to trace the body, a NumPy formula, into built-in ops. Its
            shape and gradient then follow, and it runs natively in each framework.
        elementwise: Whether each result depends only on the inputs at its position.
        batched: Whether the leading axes of all, or the named, inputs are batch axes.
        aliases: Other names by which the reference's search finds the op.
        equivalents: The same function in other libraries, such as "numpy.clip".
        since: The version of the library that added the op.
        superseded_by: The name of an op to prefer.
    """
    require(
        all(isinstance(each, str) for each in (name or "", since, superseded_by)),
        f"name, since and superseded_by must be strings, got {name!r}, {since!r} and "
        f"{superseded_by!r}",
    )
    traits = {
        "elementwise": bool(elementwise),
        "batched": batched if isinstance(batched, bool) else _names("batched", batched),
    }
    options = OpOptions(
        name,
        _names("endpoint", endpoint),
        bool(stateful),
        bool(composite),
        {trait: value for trait, value in traits.items() if value},
        _names("aliases", aliases),
        _names("equivalents", equivalents),
        since,
        superseded_by,
    )
    if function is None:
        return lambda function: _define(function, options, sys._getframe(1))
    return _define(function, options, sys._getframe(1))


def _names(option: str, given: Any) -> tuple[str, ...]:
    names = tuple(given) if isinstance(given, list | tuple) else (given,)
    require(
        all(isinstance(each, str) for each in names),
        f"{option} must be a name or a list of names, got {given!r}",
    )
    return names


def _define(function: Callable[..., Any], options: OpOptions, caller: FrameType) -> Any:
    signature = signature_of(
        function,
        name=options.name,
        stateful=options.stateful,
        composite=options.composite,
        local_names=caller.f_locals,  # a postponed annotation may name any of these
    )
    if not isinstance(batched := options.traits.get("batched", ()), bool):
        inputs = [arg.name for arg in signature.inputs]
        require(set(batched) <= set(inputs), f"batched must name some of {inputs}")
    module = caller.f_globals.get("__name__", "__main__")
    op_type = FunctionOp(signature, module, options.endpoints)

    def call(*arguments: Any, **keywords: Any) -> Any:
        if arguments and isinstance(arguments[0], Scope):
            return op_type.create(*arguments, **keywords)
        framework = bridges.framework_of((*arguments, *keywords.values()))
        if framework == bridges.IN_A_BODY:
            from opwright.runtime.array_api.composite import call_op

            return call_op(call, arguments, keywords)
        if framework:
            return bridges.call_in(framework, op_type, key, arguments, keywords)
        return op_type.call(arguments, keywords)

    functools.update_wrapper(call, signature.written, updated=())
    call.__module__ = module
    vars(call).update(
        __wrapped__=function,
        __op_type__=op_type,
        __op_options__=options,
        create=op_type.wrapper.create,
    )
    own_name = snake_case(options.name) if options.name else call.__name__
    key = bridges.expose(call, own_name)
    where, body = registry.Site(module, None), without_warning(function)
    if options.composite:
        from opwright.runtime.array_api.composite import NumPyBody  # slow to import

        registry.composite(call, library=where)(NumPyBody(body, signature))
    else:
        registry.kernel(call, library=where)(body)
    registry.traits(call, library=where, **options.traits)
    return call

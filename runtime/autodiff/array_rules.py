"""`@ow.vjp` and `@ow.jvp`: derivatives that are written on arrays.

Each runs as the kernel of an op of its own, such as `SoftDtw>Vjp`, which reads the
forward op's inputs and outputs. So the forward kernel never runs again.
"""

from __future__ import annotations

import inspect
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple, NoReturn, TypeAlias

import numpy as np

from opwright.runtime.building.applying import apply, builtin
from opwright.runtime.building.binding import call_with
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.operation import Operation, call_of
from opwright.runtime.graph.scope import Scope, plain
from opwright.runtime.ops import randomness
from opwright.runtime.ops.call import Call
from opwright.runtime.ops.guarding import Guarded
from opwright.runtime.ops.interfaces import Interfaces
from opwright.runtime.ops.layout import Layout
from opwright.runtime.ops.op_type import Implementation, OpType
from opwright.runtime.ops.parameters import names_taken, parameters_of
from opwright.runtime.ops.registrations import Role, Routine
from opwright.runtime.ops.registry import F, OpLike, registrar, site
from opwright.runtime.ops.signature import Arg, Attr, Signature, parameter_name
from opwright.runtime.ops.traits import Traits
from opwright.runtime.values import dtypes
from opwright.runtime.values.arrays import read_only
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import (
    InternalError,
    OpError,
    UnimplementedError,
    as_op_error,
)
from opwright.runtime.values.shapes import Spec

Kind: TypeAlias = Literal["vjp", "jvp"]
Tensors: TypeAlias = Sequence[Output[Any]]

SUFFIXES: dict[Kind, str] = {"vjp": ">Vjp", "jvp": ">Jvp"}
_PARTS = ("vectors", "inputs", "outputs")  # the vectors are gradients or tangents


class _LatestRun(threading.local):
    """Which results of the rule that this thread ran last were None."""

    absent: Collection[int] = ()


_latest = _LatestRun()


def vjp(*ops: OpLike, library: object = None) -> Callable[[F], F]:
    """Registers an op's backward pass, as a function of arrays.

    It takes by position a gradient for each public output, and by name whichever
    inputs, outputs and attrs it needs. It returns an array or None for each input: a
    tuple, or the array alone for an op of one input.
    """
    where = site(library)
    add_rule, add_gradient = registrar("vjp", ops, where), registrar(
        "gradient", ops, where
    )

    def register(function: F) -> F:
        add_rule(function)
        add_gradient(vjp_gradient)
        return function

    return register


def jvp(*ops: OpLike, library: object = None) -> Callable[[F], F]:
    """Registers an op's forward-mode derivative, as a function of arrays.

    It takes by position a tangent for each input, and by name whichever inputs, outputs
    and attrs it needs. It returns an array or None for each public output.
    """
    return registrar("jvp", ops, site(library))


def vjp_gradient(ops: Any, op: Any, *grads: Output[Any] | None) -> list[Any]:
    """The gradient function of every op that has a `vjp`."""
    operation = getattr(op, "operation", op)
    call = call_of(operation)
    flat = dict(zip(call.outputs.public(range(len(op.outputs))), grads, strict=True))
    found = _apply_to(operation, "vjp", ops.scope, flat)
    entries = call.inputs.group([found.get(i) for i in range(len(operation.inputs))])
    return list(entries[:-1] if call.op_type.signature.is_random else entries)


def apply_jvp(
    scope: Scope, operation: Operation, tangents: Sequence[Output[Any] | None]
) -> list[Output[Any] | None]:
    """The tangent of each output, or None, from that of each input, or None."""
    found = _apply_to(operation, "jvp", scope, dict(enumerate(tangents)))
    return [found.get(index) for index in range(len(operation.outputs))]


def derivative_op(forward: OpType, kind: Kind) -> OpType:
    """The op that runs the `vjp` or `jvp` of `forward`."""
    if kind not in forward.derivatives:
        forward.derivatives[kind] = _DerivativeOp(forward, kind)
    return forward.derivatives[kind]


def mistakes(function: Routine, kind: str, signature: Signature) -> Iterator[str]:
    """Why `function` cannot be this op's rule, each as the end of a sentence."""
    args = signature.public_outputs if kind == "vjp" else signature.inputs
    given = [arg.name for arg in args if not arg.rng]
    try:
        names = names_taken(function, len(given), _names_in(signature))
        inspect.signature(function).bind(*given, **names)
    except (InternalError, TypeError):
        vector = "gradient" if kind == "vjp" else "tangent"
        yield (
            f"takes ({', '.join(each.name for each in parameters_of(function))}); it "
            f"is given by position a {vector} for each of {given}, and by name any of "
            f"{_names_in(signature)}"
        )
    except ValueError:  # compiled code may not tell its parameters
        pass


def _names_in(signature: Signature) -> list[str]:
    args = (*signature.inputs, *signature.outputs)
    return [*(arg.name for arg in args), *signature.attrs]


class _Rule(NamedTuple):
    """A `vjp` or `jvp`, and the name in the op that each of its keywords stands for."""

    function: Routine
    names: dict[str, str]


def _rule(call: Call, kind: Kind) -> _Rule:
    implementation, signature = call.implementation, call.op_type.signature
    if kind not in implementation.array_rules:
        if (function := implementation.functions.get(kind)) is None:
            mode = "forward" if kind == "jvp" else "reverse"
            raise UnimplementedError(
                f"{signature.name} has no @ow.{kind}, which {mode} mode needs"
            )
        for mistake in mistakes(function, kind, signature):
            raise InternalError(f"the {kind} {mistake}")
        count = len(_sides(call, kind)[0].places)
        names = names_taken(function, count, _names_in(signature))
        implementation.array_rules[kind] = _Rule(Guarded(function, kind), names)
    rule: _Rule = implementation.array_rules[kind]
    return rule


class _Side(NamedTuple):
    """The inputs or the outputs, and the places of those that a rule takes or gives."""

    layout: Layout
    places: list[int | slice | None]


def _sides(call: Call, kind: Kind) -> tuple[_Side, _Side]:
    """The side whose vectors a rule takes, and the side whose vectors it returns."""
    signature = call.op_type.signature
    inputs, outputs = (
        _Side(
            layout,
            [
                p
                for x, p in zip(args, layout.places, strict=True)
                if not (x.rng or x.saved)
            ],
        )
        for args, layout in (
            (signature.inputs, call.inputs),
            (signature.outputs, call.outputs),
        )
    )
    return (outputs, inputs) if kind == "vjp" else (inputs, outputs)


def _indices(layout: Layout, names: set[str]) -> list[int]:
    """The flat indices of the args called `names`."""
    stems = (name.partition("[")[0] for name in layout.names)
    return [index for index, stem in enumerate(stems) if stem in names]


def _apply_to(
    operation: Operation, kind: Kind, scope: Scope, vectors: dict[int, Any]
) -> dict[int, Output[Any]]:
    """Applies a rule of `operation`. Both dicts are by flat index."""
    call, inputs, outputs = call_of(operation), operation.inputs, operation.outputs
    _rule(call, kind)
    # Either rule is the other's gradient, so the node keeps what both read.
    kinds = [each for each in SUFFIXES if each in call.implementation.functions]
    named = {name for each in kinds for name in _rule(call, each).names.values()}
    kept = _indices(call.outputs, named)
    if kind == "jvp":  # the node takes its results' shapes from these
        kept = sorted({*kept, *call.outputs.differentiable})
    source, target = _sides(call, kind)
    like = outputs if kind == "vjp" else inputs
    given = [
        (
            builtin(plain(scope), "ZerosLike", like[i])
            if vectors[i] is None
            else vectors[i]
        )
        for i in source.layout.differentiable
    ]
    results = _apply(call, kind, scope, given, inputs, {i: outputs[i] for i in kept})
    # A graph's node must give zeros for None, since its rule has not run yet.
    absent = _latest.absent if results and results[0].op().graph is None else ()
    found = zip(target.layout.differentiable, results, strict=True)
    return {index: result for index, result in found if index not in absent}


def _apply(
    call: Call,
    kind: Kind,
    scope: Scope,
    vectors: Tensors,
    inputs: Tensors,
    outputs: dict[int, Output[Any]],
) -> Tensors:
    layout = _sides(call, kind)[1].layout
    attrs = {
        **call.attrs,
        "derivative_Tresults": [layout.dtypes[i] for i in layout.differentiable],
        "derivative_outputs": list(outputs),
    }
    operands = [vectors, inputs, list(outputs.values())]
    return apply(derivative_op(call.op_type, kind), scope, operands, attrs).outputs


class _DerivativeOp(OpType):
    """Has the attrs of the `forward` op, and looks up its rule at each run."""

    def __init__(self, forward: OpType, kind: Kind) -> None:
        self._forward, self._kind = forward, kind
        signature = Signature(
            forward.name + SUFFIXES[kind],
            inputs=[Arg(x, type_list_attr=f"derivative_T{x}") for x in _PARTS],
            outputs=[Arg("results", type_list_attr="derivative_Tresults")],
            attrs=[
                *forward.signature.attrs.values(),
                *(Attr(f"derivative_T{x}", "list(type)") for x in (*_PARTS, "results")),
                Attr("derivative_outputs", "list(int)"),  # which ones the node reads
            ],
        )
        functions: dict[Role, Routine] = {
            "kernel": self._compute,
            "shape rule": self._shapes,
            "gradient": self._gradient,
        }
        super().__init__(
            signature,
            forward.library,
            Implementation(functions, Traits(), Interfaces()),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return derivative_op, (self._forward, self._kind)

    def _forward_call(self, attrs: Any) -> Call:
        names = self._forward.signature.attrs
        given = {x: attrs[x if x in attrs else parameter_name(x)] for x in names}
        return call_with(self._forward, given)

    def _shapes(
        self,
        vectors: list[Spec],
        inputs: list[Spec],
        outputs: list[Spec],
        /,
        **attrs: Any,
    ) -> list[Any]:
        call = self._forward_call(attrs)
        if self._kind == "vjp":
            return [inputs[index] for index in call.inputs.differentiable]
        known = dict(zip(attrs["derivative_outputs"], outputs, strict=True))
        inferred = call.infer(inputs)
        return [known.get(i, inferred[i]) for i in call.outputs.differentiable]

    def _compute(
        self,
        vectors: list[Array],
        inputs: list[Array],
        outputs: list[Array],
        /,
        **attrs: Any,
    ) -> list[Array]:
        call, kind = self._forward_call(attrs), self._kind
        (function, names), (source, target) = _rule(call, kind), _sides(call, kind)
        known = dict(zip(attrs["derivative_outputs"], outputs, strict=True))
        given = dict(zip(source.layout.differentiable, vectors, strict=True))
        flat = [given.get(index) for index in range(len(source.layout.dtypes))]
        values = _values_by_name(call, inputs, known, set(names.values()))
        try:
            result = function(
                *(None if place is None else flat[place] for place in source.places),
                **{parameter: values[name] for parameter, name in names.items()},
            )
        except OpError:
            raise
        except Exception as error:
            raise as_op_error(error, f"the {kind}") from error
        found = _flattened(result, target.places, kind)
        _latest.absent = {index for index, each in found.items() if each is None}
        like = dict(enumerate(inputs)) if kind == "vjp" else known
        return [
            _shaped_like(found[i], like.get(i), target.layout.names[i], kind)
            for i in target.layout.differentiable
        ]

    def _gradient(self, ops: Any, op: Operation, *grads: Output[Any]) -> list[Any]:
        """The rule is linear in its vectors. How it depends on the rest is unknown."""
        call = self._forward_call(call_of(op).attrs)
        vectors, inputs, outputs = call_of(op).inputs.group(op.inputs)
        known = dict(zip(op.attrs["derivative_outputs"], outputs, strict=True))
        transposed: list[Output[Any]] = []

        def for_vector(place: int) -> Output[Any]:
            if not transposed:
                other: Kind = "jvp" if self._kind == "vjp" else "vjp"
                if other not in call.implementation.functions:
                    refuse(f"add @ow.{other} if it is linear; otherwise ")
                transposed.extend(_apply(call, other, ops.scope, grads, inputs, known))
            return transposed[place]

        def refuse(first_choice: str = "") -> NoReturn:
            raise UnimplementedError(
                f"{self._forward.name} has no second derivative, since its "
                f"@ow.{self._kind} works on arrays; {first_choice}build its gradient "
                "from ops with @ow.register_gradient, or use @ow.op(composite=True)"
            )

        named = set(_rule(call, self._kind).names.values())
        read = _indices(call.outputs, named)
        reads_output = any(dtypes.is_inexact(call.outputs.dtypes[i]) for i in read)
        read_inputs = _indices(call.inputs, named)
        return [
            *(partial(for_vector, place) for place in range(len(vectors))),
            *(
                refuse if reads_output or index in read_inputs else None
                for index in range(len(inputs))
            ),
            *(refuse if index in read else None for index in known),
        ]


def _values_by_name(
    call: Call, inputs: list[Array], outputs: dict[int, Array], wanted: set[str]
) -> dict[str, Any]:
    signature = call.op_type.signature
    if set(_indices(call.outputs, wanted)) - outputs.keys():
        raise UnimplementedError(
            "its function now reads an output that it did not read when this gradient "
            "was built; build the gradient again"
        )
    flat = [outputs.get(index) for index in range(len(call.outputs.dtypes))]
    args = (*signature.outputs, *signature.inputs)
    arrays = (*call.outputs.group(flat), *call.inputs.group(inputs))
    values = {arg.name: array for arg, array in zip(args, arrays, strict=True)}
    for name in wanted.intersection(arg.name for arg in signature.inputs if arg.rng):
        values[name] = randomness.generator_of(values[name])
    for name, value in call.annotated_attrs.items():
        if isinstance(value, np.ndarray | list):
            value = list(value) if isinstance(value, list) else read_only(value)
        values[name] = value
    return values


def _flattened(
    result: Any, places: Sequence[int | slice | None], kind: Kind
) -> dict[int, Any]:
    """What a rule returned, by flat index."""
    is_alone = len(places) == 1 and not (type(result) is tuple and len(result) == 1)
    entries = [result] if is_alone else result
    if not isinstance(entries, list | tuple) or len(entries) != len(places):
        got = len(entries) if isinstance(entries, list | tuple) else "one value"
        raise InternalError(
            f"the {kind} must return an array or None for each of the {len(places)} "
            f"{'inputs' if kind == 'vjp' else 'public outputs'}, got {got}"
        )
    found: dict[int, Any] = {}
    for place, entry in zip(places, entries, strict=True):
        if isinstance(place, slice):
            indices = range(place.start, place.stop)
            items = [None] * len(indices) if entry is None else entry
            if len(items) != len(indices):
                raise InternalError(
                    f"the {kind} gave {len(items)} arrays for a list of {len(indices)}"
                )
            found.update(zip(indices, items, strict=True))
        elif place is not None:
            found[place] = entry
    return found


def _shaped_like(result: Any, like: Array | None, name: str, kind: Kind) -> Array:
    if result is None:
        if like is None:
            raise InternalError(f"the {kind} gave None for {name}; return zeros")
        return np.zeros_like(like)
    array = np.asarray(result)
    if like is None or array.shape == like.shape:
        return array
    sizes = (1,) * (array.ndim - like.ndim) + like.shape
    axes = tuple(axis for axis, size in enumerate(sizes) if size == 1)
    if kind == "vjp" and len(sizes) == array.ndim:  # the input may have been broadcast
        summed: Array = array.sum(axes, keepdims=True)
        if summed.shape == sizes:
            return summed.reshape(like.shape)
    raise InternalError(
        f"the {kind} gave shape {array.shape} for {name}, which has {like.shape}"
    )

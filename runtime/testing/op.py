"""Checks one call of an op in every way that needs no expected answer."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opwright.runtime.bridges.functions import FRAMEWORKS
from opwright.runtime.building import applying, binding
from opwright.runtime.building.wrappers import Op, build
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.scope import Scope
from opwright.runtime.ops import inventory, registry
from opwright.runtime.ops import library as libraries
from opwright.runtime.ops.call import Call
from opwright.runtime.ops.op_type import op_type_of
from opwright.runtime.ops.signature import parameter_name
from opwright.runtime.testing import bridges, gradient
from opwright.runtime.testing.modes import Mode, Result, run
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import InvalidArgumentError, OpError, require
from opwright.runtime.values.literals import TypedArray


@dataclass(frozen=True)
class Sample:
    """One call of an op, as a function of its flat inputs."""

    wrapper: type[Op]
    call: Call
    attrs: Mapping[str, Any]
    inputs: list[TypedArray]

    def __call__(self, scope: Scope, *operands: Output[Any]) -> Op:
        return build(self.wrapper, scope, self.call.inputs.group(operands), self.attrs)

    def varied(self, names: Collection[str] | None) -> dict[int, str]:
        """The floating and complex inputs by position, or only those called `names`."""
        flat = self.call.inputs.names
        found = {place: flat[place] for place in gradient.differentiable(self.inputs)}
        if names is None:
            return found
        stems = {place: name.partition("[")[0] for place, name in found.items()}
        unknown = sorted(set(names) - set(stems.values()))
        require(not unknown, f"wrt must name floating or complex inputs, got {unknown}")
        return {place: found[place] for place in found if stems[place] in names}

    @property
    def has_gradient(self) -> bool:
        """Whether there is a gradient to check for this call."""
        function = self.call.op_type.implementation.functions.get("gradient")
        is_registered = function not in (None, registry.nothing_flows)
        return (
            (is_registered or self.call.op_type.signature.composite)
            and any(map(dtypes.is_inexact, self.call.inputs.dtypes))
            and any(map(dtypes.is_inexact, self.call.outputs.dtypes))
        )


def check_op(
    op: type[Op],
    /,
    *inputs: Any,
    gradient_order: int | None = None,
    wrt: Collection[str] | None = None,
    frameworks: Collection[str] = (),
    **attrs: Any,
) -> list[Array]:
    """Checks the call `op.create(scope, *inputs, **attrs)`, and returns its outputs.

    Graphs must give what eager code gives, and every inferred shape must fit the actual
    one, however little is known of the inputs. If the op has a gradient, it is checked
    as by `check_gradient` up to `gradient_order` (by default 1), for the inputs that
    `wrt` names or else for all floating and complex ones. Giving either of the two asks
    for a gradient, so that it is a failure if there is none.

    The bridge to each of `frameworks` ("torch", "jax", "tensorflow") must give the same
    values and gradients, eagerly and under that framework's compiler.
    """
    require(
        not isinstance(frameworks, str) and set(frameworks) <= set(FRAMEWORKS),
        f"frameworks must be a list from {list(FRAMEWORKS)}, got {frameworks!r}",
    )
    sample = sample_of(op, inputs, attrs)
    arrays = check_values(sample, Mode)
    order = 1 if gradient_order is None else gradient_order
    varied = sample.varied(wrt)
    if sample.has_gradient:
        gradient.check_orders(sample, sample.inputs, varied, order, gradient.MODES)
    elif order and (wrt or gradient_order):
        raise AssertionError(_why_no_gradient(sample))
    places = list(varied) if sample.has_gradient and order else []
    for framework in frameworks:
        bridges.check_bridge(sample, framework, places, order if places else 0)
    if "torch" in frameworks:
        bridges.check_custom_op(sample, places)
    return arrays


def _why_no_gradient(sample: Sample) -> str:
    op_type = sample.call.op_type
    function = op_type.implementation.functions.get("gradient")
    if function is registry.nothing_flows:
        cause = "it is marked as stopping gradients"
    elif function or op_type.signature.composite:
        cause = "this call has no floating or complex input and output"
    else:
        others = set(inventory.gradient_names()) - {op_type.name}
        others -= {name for library in libraries.imported() for name in library.ops}
        near = difflib.get_close_matches(op_type.name, others, n=1)
        cause = f"one is registered as {near[0]!r}" if near else "none is registered"
    return f"{op_type.name} has no gradient to check: {cause}"


def sample_of(op: type[Op], inputs: Sequence[Any], attrs: Mapping[str, Any]) -> Sample:
    """Reads the arguments of `op.create`, with inputs by position and attrs by name."""
    op_type = op_type_of(op)
    signature = op_type.signature
    names = {parameter_name(name): name for name in signature.attrs}
    try:
        if len(inputs) != len(signature.inputs) or not attrs.keys() <= names.keys():
            raise InvalidArgumentError(
                f"takes the inputs {[arg.name for arg in signature.inputs]} by "
                f"position and the attrs {list(names)} by name; got {len(inputs)} "
                f"inputs and {list(attrs)}"
            )
        attrs = {names[name]: value for name, value in attrs.items()}
        call, tensors = binding.bind(op_type, inputs, attrs)
    except OpError as error:
        raise error.within(op_type.name) from None
    operands = [applying.materialize(Scope(), tensor) for tensor in tensors]
    return Sample(op, call, attrs, [TypedArray(x.numpy(), x.dtype) for x in operands])


def check_values(sample: Sample, modes: Iterable[Mode]) -> list[Array]:
    """Compares each mode with eager code, and inferred shapes with actual ones."""
    expected = run(sample, sample.inputs, Mode.EAGER)
    for mode in modes:
        results = run(sample, sample.inputs, mode)
        names = sample.call.outputs.names
        for name, result, eager in zip(names, results, expected, strict=True):
            subject = f"output {name} of {sample.call.op_type.name}, run {mode.value},"
            _compare(result, eager.array, subject)
    return [result.array for result in expected]


def _compare(result: Result, eager: Array, subject: str) -> None:
    inferred, array = result.output.shape, result.array
    if not shapes.compatible(inferred, array.shape):
        raise AssertionError(
            f"{subject} has shape {array.shape}, but its shape rule gave {inferred}"
        )
    is_inexact = dtypes.is_inexact(array.dtype)
    if array.shape != eager.shape or not (
        _is_close(array, eager) if is_inexact else np.array_equal(array, eager)
    ):
        raise AssertionError(f"{subject} is {array!r}; an eager run gave {eager!r}")


def _is_close(first: Array, second: Array) -> bool:
    """Libraries may add in another order when an array lies elsewhere in memory."""
    wide = [array.astype(np.complex128) for array in (first, second)]
    scale = abs(wide[1][np.isfinite(wide[1])]).max(initial=0)
    error = 8 * float(dtypes.finfo(first.dtype).eps) * scale
    return np.allclose(wide[0], wide[1], rtol=0, atol=error, equal_nan=True)

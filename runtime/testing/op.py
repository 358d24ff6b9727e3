"""Checks one call of an op in every way that needs no expected answer."""

from __future__ import annotations

import difflib
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from opwright.runtime.array_api.backend import UnknownShapeError
from opwright.runtime.building import applying, binding, seeds
from opwright.runtime.building.wrappers import Op, arguments_of, build
from opwright.runtime.graph.operand import Output
from opwright.runtime.graph.scope import Scope
from opwright.runtime.ops import inventory, registry
from opwright.runtime.ops import library as libraries
from opwright.runtime.ops.call import Call
from opwright.runtime.ops.op_type import is_wrapper, op_type_of
from opwright.runtime.ops.registry import FRAMEWORKS
from opwright.runtime.ops.signature import parameter_name
from opwright.runtime.testing import bridges, gradient, numpy_body
from opwright.runtime.testing.modes import Mode, run, run_unseeded
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.arrays import is_close
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import (
    InvalidArgumentError,
    errors_in,
    require,
)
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

    def differentiable(self, scope: Scope, *operands: Output[Any]) -> list[Output[Any]]:
        """The same call, with only the outputs that can have a gradient."""
        layout = self.call.outputs
        indices = layout.public(range(len(layout.dtypes)))
        pairs = zip(indices, self(scope, *operands).outputs(), strict=True)
        return [y for index, y in pairs if index in layout.differentiable]

    def with_saved(self, scope: Scope, *operands: Output[Any]) -> Any:
        """The same call, with the saved outputs after the public ones."""
        built, saved = self(scope, *operands), sorted(self.call.outputs.saved)
        if not saved or self.call.op_type.signature.composite:
            return built
        return [*built.outputs(), *(built.op().outputs[index] for index in saved)]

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
            and bool(self.call.outputs.differentiable)
        )


def check_op(
    op: Callable[..., Any],
    /,
    *inputs: Any,
    gradient_order: int | None = None,
    wrt: Collection[str] | None = None,
    frameworks: Collection[str] = (),
    **attrs: Any,
) -> list[Array]:
    """Checks the call `op.create(scope, *inputs, **attrs)`, and returns its outputs.

    Graphs must give what eager code gives, and every inferred shape must fit the actual
    one, however little is known of the inputs. An op that is not stateful must give
    the same outputs twice; one that takes `rng` is checked with a fixed seed. An
    `@ow.op(composite=True)` must also give what its body gives on NumPy's arrays.

    If the op has a gradient or a `jvp`, it is checked as by
    `check_gradient` up to `gradient_order` (by default 1), for the inputs that `wrt`
    names or else for all floating and complex ones. Giving either of the two asks for a
    gradient, so that it is a failure if there is none.

    The bridge to each of `frameworks` ("torch", "jax", "tensorflow") must give the same
    values and gradients, eagerly and under that framework's compiler, also with a
    kernel written for it. Forward mode, `vmap` and 16-bit floats are checked there too.
    """
    require(
        not isinstance(frameworks, str) and set(frameworks) <= set(FRAMEWORKS),
        f"frameworks must be a list from {list(FRAMEWORKS)}, got {frameworks!r}",
    )
    sample = sample_of(op, *_as_create_reads(op, inputs, attrs))
    if not _is_repeatable(sample):  # then there is nothing to compare but the shapes
        require(
            not (wrt or gradient_order or frameworks),
            f"{sample.call.op_type.name} gives other outputs in each run, so neither "
            "its gradient nor a bridge can be checked; draw from an `rng` parameter",
        )
        return check_values(sample, Mode, compares=False)
    modes = [mode for mode in Mode if _can_trace(sample, mode)]
    arrays = check_values(sample, modes)
    signature = sample.call.op_type.signature
    if signature.is_traced and not signature.is_random:
        numpy_body.check_against_numpy(sample.call, sample.inputs, arrays)
    order = 1 if gradient_order is None else gradient_order
    varied = sample.varied(wrt)
    function = sample.differentiable
    if "jvp" in sample.call.implementation.functions and order and varied:
        gradient.check_jvp(function, sample.inputs, varied)
    if sample.has_gradient:
        modes = [mode for mode in gradient.MODES if mode in modes]
        gradient.check_orders(function, sample.inputs, varied, order, modes)
    elif order and (wrt or gradient_order):
        raise AssertionError(_why_no_gradient(sample))
    places = list(varied) if sample.has_gradient and order else []
    for framework in frameworks:
        bridges.check_framework(sample, framework, places, order if places else 0)
    return arrays


def _can_trace(sample: Sample, mode: Mode) -> bool:
    """A NumPy body may need the shapes that `mode` hides, say to loop over a size."""
    hides_shapes = mode in (Mode.UNKNOWN_SIZES, Mode.UNKNOWN_RANKS)
    if hides_shapes and sample.call.op_type.signature.is_traced:
        try:
            run(sample, sample.inputs, mode)
        except UnknownShapeError:
            return False
    return True


def _as_create_reads(
    op: Any, arguments: Sequence[Any], keywords: Mapping[str, Any]
) -> tuple[Sequence[Any], Mapping[str, Any]]:
    """The inputs in the op's order, and the attrs by parameter."""
    require(is_wrapper(op), f"check_op takes an op's class or function, got {op!r}")
    op_type = op_type_of(op)
    parameters = inspect.signature(op.create).parameters
    inferred = {parameter_name(x) for x in op_type.signature.attrs} - parameters.keys()
    known = {name: value for name, value in keywords.items() if name not in inferred}
    try:
        inputs, attrs = arguments_of(op, arguments, known)
    except TypeError as error:
        raise InvalidArgumentError(f"{op_type.name}: {error}") from None
    attrs = {parameter_name(name): value for name, value in attrs.items()}
    return inputs, attrs | {name: keywords[name] for name in inferred & keywords.keys()}


def _is_repeatable(sample: Sample) -> bool:
    """Whether two runs agree. It is a failure if not, unless the op is stateful."""
    signature = sample.call.op_type.signature
    runner = run if signature.stateful or signature.composite else run_unseeded
    first, second = (runner(sample, sample.inputs, Mode.EAGER) for _ in range(2))
    names = sample.call.outputs.public(sample.call.outputs.names)
    for name, one, other in zip(names, first, second, strict=True):
        if not is_close(one.array, other.array):
            if signature.stateful:
                return False
            raise AssertionError(
                f"output {name} of {signature.name} was {one.array!r} and then "
                f"{other.array!r} for the same inputs; draw random numbers from a "
                "parameter `rng: np.random.Generator`, or declare the op stateful"
            )
    return True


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


def sample_of(op: Any, inputs: Sequence[Any], attrs: Mapping[str, Any]) -> Sample:
    """One call of `op`, from all its inputs in order and its attrs by parameter."""
    op_type = op_type_of(op)
    signature = op_type.signature
    names = {parameter_name(name): name for name in signature.attrs}
    with errors_in(op_type.name):
        if len(inputs) != len(signature.inputs) or not attrs.keys() <= names.keys():
            raise InvalidArgumentError(
                f"takes the inputs {[arg.name for arg in signature.inputs]} by "
                f"position and the attrs {list(names)} by name; got {len(inputs)} "
                f"inputs and {list(attrs)}"
            )
        attrs = {names[name]: value for name, value in attrs.items()}
        if signature.is_random:
            rng = 0 if inputs[-1] is None else inputs[-1]
            inputs = [*inputs[:-1], seeds.seed_of(Scope(), rng)]
        call, tensors = binding.bind(op_type, inputs, attrs)
    operands = [applying.materialize(Scope(), tensor) for tensor in tensors]
    arrays = [TypedArray(x.numpy(), x.dtype) for x in operands]
    return Sample(op_type.wrapper, call, attrs, arrays)


def check_values(
    sample: Sample, modes: Iterable[Mode], compares: bool = True
) -> list[Array]:
    """Compares inferred shapes with actual ones, and each mode with eager code."""
    layout, op = sample.call.outputs, sample.call.op_type.name
    expected = [result.array for result in run(sample, sample.inputs, Mode.EAGER)]
    names = [
        *layout.public(layout.names),
        *(layout.names[i] for i in sorted(layout.saved)),
    ]
    for mode in modes:
        for place, (output, array) in enumerate(
            run(sample.with_saved, sample.inputs, mode)
        ):
            subject = f"output {names[place]} of {op}, run {mode.value},"
            if not shapes.compatible(output.shape, array.shape):
                raise AssertionError(
                    f"{subject} has shape {array.shape}, but its shape rule gave "
                    f"{output.shape}"
                )
            if (
                compares
                and place < len(expected)
                and not is_close(array, expected[place])
            ):
                raise AssertionError(
                    f"{subject} is {array!r}; an eager run gave {expected[place]!r}"
                )
    return expected

"""Compares an op in each framework with opwright's own values and gradients."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from opwright.runtime.bridges.bridge import bridge_of
from opwright.runtime.bridges.building import leaves
from opwright.runtime.bridges.computation import UnknownShapes
from opwright.runtime.bridges.functions import module_for
from opwright.runtime.bridges.state import FunctionState
from opwright.runtime.testing import gradient
from opwright.runtime.testing.drivers import DRIVERS, Driver, Flat, of_some
from opwright.runtime.testing.modes import Builder, Mode, run
from opwright.runtime.values import dtypes
from opwright.runtime.values.arrays import is_close
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.errors import (
    InternalError,
    OpError,
    UnimplementedError,
)
from opwright.runtime.values.literals import TypedArray

if TYPE_CHECKING:
    from opwright.runtime.testing.op import Sample


def check_framework(
    sample: Sample, framework: str, places: Sequence[int], order: int
) -> None:
    """Runs every check of one bridge. `places` are the inputs to differentiate."""
    module_for(framework)  # for its error if the framework is missing
    driver = DRIVERS[framework]
    devices = [x for name, x in _kernels(sample) if name == framework and x]
    for each in (driver, *driver.on_devices(devices)):
        check_bridge(sample, each, places, order)
    with driver.settings():
        _check_16_bits(sample, driver)
        if places and not _draws_natively(sample, driver):
            _check_forward_mode(sample, driver, places)
        if not sample.call.op_type.signature.stateful:
            _check_vmap(sample, driver, places)
    if framework == "torch" and not sample.call.op_type.signature.is_traced:
        _check_custom_op(sample, places)


def check_bridge(
    sample: Sample,
    driver: Driver,
    places: Sequence[int],
    order: int,
    compiles: bool = True,
) -> None:
    """Checks the values, and the gradients up to `order` for the inputs at `places`.

    All are taken eagerly. If it `compiles`, the values and the first gradient are also
    taken under the framework's compiler, unless that cannot know the outputs' shapes.
    """
    random = np.random.default_rng(0)
    ours: Builder = sample
    inputs, places = list(sample.inputs), list(places)
    makers: list[Callable[[Flat], Flat]] = []

    def theirs() -> Flat:
        """Each run starts from fresh state, as ours does."""
        function = _function_of(sample, driver, differentiable=bool(makers))
        for make in makers:
            function = make(function)
        return function

    for level in range(order + 1):
        wanted = [result.array for result in run(ours, inputs, Mode.EAGER)]
        what = f"the gradient of order {level}" if level else "the result"
        compare = partial(_compare, sample, driver, wanted)
        with driver.settings():
            compare(theirs()(*(_argument(driver, x) for x in inputs)), what)
            if compiles and level < 2:
                with suppress(UnknownShapes):
                    got = _compiled(driver, theirs(), inputs)
                    compare(got, what, f", under {driver.compiler},")
        if not level:
            ours, wanted = sample.differentiable, _differentiable(sample, wanted)
        count, varied = len(inputs), list(places)
        ours = gradient.gradient_function(ours, count, varied)
        makers.append(partial(driver.gradient, count=count, places=varied))
        inputs += [gradient.random_like(each, random) for each in wanted]
        places += range(count, len(inputs))


def _check_16_bits(sample: Sample, driver: Driver) -> None:
    """Under mixed precision, the kernel gets whichever 16-bit dtype the op allows."""
    for name in ("float16", "bfloat16"):
        dtype = dtypes.named(name)
        with np.errstate(all="ignore"):
            inputs = [
                (
                    TypedArray(x.astype(dtype), dtype)
                    if dtypes.is_floating(old)
                    else (x, old)
                )
                for x, old in sample.inputs
            ]
        try:
            _function_of(sample, driver)(
                *(_argument(driver, TypedArray(*x)) for x in inputs)
            )
        except InternalError as error:
            raise AssertionError(
                f"{_subject(sample, driver)} fails under mixed precision, for {name}; "
                f"support that dtype or stop allowing it ({error})"
            ) from error
        except OpError:
            pass  # rounding may have moved the inputs out of the op's domain


def _check_forward_mode(sample: Sample, driver: Driver, places: Sequence[int]) -> None:
    """For any t and g, the inner products <jvp(t), g> and <t, vjp(g)> agree."""
    random = np.random.default_rng(0)
    tangents = [
        gradient.random_like(sample.inputs[p].array, random).array for p in places
    ]
    function = _function_of(sample, driver, differentiable=True)
    tensors = [_argument(driver, x) for x in sample.inputs]
    try:
        found = driver.jvp(
            of_some(function, tensors, places),
            [tensors[place] for place in places],
            list(map(driver.tensor, tangents)),
        )
    except UnimplementedError:
        if "jvp" in sample.call.implementation.functions:
            raise
        return
    pushed = list(map(driver.array, found))
    weights = [gradient.random_like(each, random) for each in pushed]
    backward = gradient.gradient_function(
        sample.differentiable, len(tensors), list(places)
    )
    pulled = [x.array for x in run(backward, [*sample.inputs, *weights], Mode.EAGER)]
    terms = [
        np.concatenate(
            [
                (x.astype(complex) * y.astype(complex).conj()).real.ravel()
                for x, y in zip(*side, strict=True)
            ]
        )
        for side in ((pushed, [each.array for each in weights]), (tangents, pulled))
    ]
    error = max(_loose_error(each.dtype) for each in (*pushed, *tangents))
    if abs(terms[0].sum() - terms[1].sum()) > error * sum(abs(x).sum() for x in terms):
        raise AssertionError(
            f"forward mode of {_subject(sample, driver)} gives {pushed!r} for the "
            f"tangents {tangents!r}, which disagrees with its gradient"
        )


def _check_vmap(sample: Sample, driver: Driver, places: Sequence[int]) -> None:
    """One call on a batch must give what a call for each row does."""
    call = sample.call
    traits = call.op_type.traits
    mapped = [
        place
        for place, name in enumerate(call.inputs.names)
        if driver.holds(call.inputs.dtypes[place])
        if isinstance(traits.batched, bool) or name.partition("[")[0] in traits.batched
    ]
    is_claimed = traits.elementwise or traits.batched
    if (
        not (driver.has_vmap and mapped and is_claimed)
        or call.op_type.signature.is_random
    ):
        return
    rows = [
        sample.inputs,
        [_shrunk(x) if p in mapped else x for p, x in enumerate(sample.inputs)],
    ]
    varied = [place for place in places if place in mapped]

    def backward(*tensors: Any) -> list[Any]:
        function = _function_of(sample, driver, differentiable=True)
        weights = function(*tensors)
        return driver.pull_back(function, tensors, varied, weights)

    stages = {"the result": _function_of(sample, driver)}
    stages |= {"the gradient": backward} if varied else {}
    for what, function in stages.items():
        try:
            results = [function(*(_argument(driver, x) for x in row)) for row in rows]
        except OpError:  # the second row is outside the op's domain
            rows = [sample.inputs] * 2
            results = [function(*(_argument(driver, x) for x in row)) for row in rows]
        wanted = [
            np.stack(list(map(driver.array, x))) for x in zip(*results, strict=True)
        ]
        tensors = [_argument(driver, x) for x in sample.inputs]
        batches = [
            driver.tensor(np.stack([row[p].array for row in rows])) for p in mapped
        ]
        with suppress(UnknownShapes):
            got = driver.vmap(of_some(function, tensors, mapped))(*batches)
            claim = "elementwise" if traits.elementwise else "batched"
            under = f", under vmap, which trusts that it is {claim},"
            _compare(sample, driver, wanted, got, what, under, is_loose=True)


def _shrunk(x: TypedArray) -> TypedArray:
    if not dtypes.is_inexact(x.dtype):
        return x
    return TypedArray(np.asarray(x.array * 0.875).astype(x.dtype), x.dtype)


def _check_custom_op(sample: Sample, places: Sequence[int]) -> None:
    """Runs PyTorch's own checks, as far as the outputs' shapes can be known."""
    import torch

    from opwright.runtime.bridges.torch import calling

    tensors = [_argument(DRIVERS["torch"], x, keeps_sizes=True) for x in sample.inputs]
    for place in places:
        tensors[place].requires_grad_()
    _, computation, tensors = bridge_of(sample.call.op_type, calling.FRAMEWORK).prepare(
        sample.call.inputs.group(tensors),
        sample.attrs,
        None,
        FunctionState(is_isolated=True),
    )
    if computation.is_stateful:  # two runs would differ
        return
    call = calling.operator_call(computation, tensors)
    for name, outcome in torch.library.opcheck(*call, raise_exception=False).items():
        if outcome != "SUCCESS" and not isinstance(outcome, UnknownShapes):
            raise AssertionError(
                f"{sample.call.op_type.name} fails {name} of torch.library.opcheck: "
                f"{outcome}"
            ) from outcome


def _function_of(sample: Sample, driver: Driver, differentiable: bool = False) -> Flat:
    """Returns the op as a function of flat inputs, with new state and a fixed seed."""
    bridge = bridge_of(sample.call.op_type, module_for(driver.name).FRAMEWORK)
    kept = FunctionState(is_isolated=True)
    is_random = bridge.may_have_effects or sample.call.wants_context
    rng = 0 if is_random and bridge.adds_rng else None

    def function(*tensors: Any) -> list[Any]:
        inputs = sample.call.inputs.group(tensors)
        outputs = list(leaves(driver.apply(bridge, inputs, sample.attrs, rng, kept)))
        return _differentiable(sample, outputs) if differentiable else outputs

    return function


def _differentiable(sample: Sample, outputs: Sequence[Any]) -> list[Any]:
    layout = sample.call.outputs
    pairs = zip(layout.public(range(len(layout.dtypes))), outputs, strict=True)
    return [y for index, y in pairs if index in layout.differentiable]


def _argument(driver: Driver, x: TypedArray, keeps_sizes: bool = False) -> Any:
    """Returns a tensor; an array if the framework has none or a rule may read it."""
    is_constant = not driver.holds(x.dtype) or (
        keeps_sizes and not dtypes.is_inexact(x.dtype)
    )
    return x.array if is_constant else driver.tensor(x.array)


def _compiled(
    driver: Driver, function: Flat, inputs: Sequence[TypedArray]
) -> list[Any]:
    arguments = [_argument(driver, x, keeps_sizes=True) for x in inputs]
    traced = [i for i, x in enumerate(arguments) if not isinstance(x, np.ndarray)]
    tensors = [arguments[place] for place in traced]
    return driver.compiled(of_some(function, arguments, traced), tensors)


def _kernels(sample: Sample) -> list[tuple[str, str | None]]:
    return list(sample.call.op_type.framework_kernels())


def _has_kernel(sample: Sample, driver: Driver) -> bool:
    return any(name == driver.name for name, _ in _kernels(sample))


def _draws_natively(sample: Sample, driver: Driver) -> bool:
    """The framework's own random numbers are not ours, even from the same seed."""
    signature = sample.call.op_type.signature
    is_native = signature.is_traced or _has_kernel(sample, driver)
    return is_native and (signature.is_random or signature.stateful)


def _subject(sample: Sample, driver: Driver) -> str:
    return f"{sample.call.op_type.name} through to_{driver.name}"


def _compare(
    sample: Sample,
    driver: Driver,
    wanted: Sequence[Array],
    got: Sequence[Any],
    what: str,
    condition: str = "",
    is_loose: bool = False,
) -> None:
    """The framework's own operations, or a kernel for it, may round differently."""
    has_kernel = _has_kernel(sample, driver)
    is_loose = is_loose or sample.call.op_type.signature.is_traced
    for theirs, ours in zip(map(driver.array, got), wanted, strict=True):
        if (theirs.dtype, theirs.shape) != (ours.dtype, ours.shape) or not (
            _draws_natively(sample, driver)
            or _is_close(theirs, ours, is_loose or has_kernel)
        ):
            source = "the NumPy kernel" if has_kernel else "opwright"
            raise AssertionError(
                f"{what} of {_subject(sample, driver)}{condition} is {theirs!r}; "
                f"{source} gives {ours!r}"
            )


def _is_close(first: Array, second: Array, is_loose: bool) -> bool:
    is_loose = is_loose and dtypes.is_inexact(first.dtype)
    return is_close(first, second, _loose_error(first.dtype) if is_loose else 0)


def _loose_error(dtype: Any) -> float:
    """Two algorithms for one function should agree in half of their digits."""
    return float(dtypes.finfo(dtype).eps) ** 0.5  # type: ignore[no-any-return]

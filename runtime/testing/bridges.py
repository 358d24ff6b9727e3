"""Holds an op's bridges to opwright's own values and gradients."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from opwright.runtime.bridges.computation import UnknownShapes
from opwright.runtime.bridges.functions import bridged
from opwright.runtime.graph.scope import Scope
from opwright.runtime.testing import gradient
from opwright.runtime.testing.drivers import DRIVERS, Driver, Flat
from opwright.runtime.testing.modes import Function, Mode, run
from opwright.runtime.values import dtypes
from opwright.runtime.values.dtypes import Array
from opwright.runtime.values.literals import TypedArray

if TYPE_CHECKING:
    from opwright.runtime.testing.op import Sample


def check_bridge(
    sample: Sample,
    framework: str,
    places: Sequence[int],
    order: int,
    compiles: bool = True,
) -> None:
    """Checks the values, and the gradients up to `order` for the inputs at `places`.

    All are taken eagerly. If it `compiles`, the values and the first gradient are also
    taken under the framework's compiler, unless that cannot know the outputs' shapes.
    """
    driver, random = DRIVERS[framework], np.random.default_rng(0)
    ours: Function = sample
    inputs, places = list(sample.inputs), list(places)
    makers: list[Callable[[Flat], Flat]] = []

    def theirs() -> Flat:
        """Each run starts from fresh state, as ours does."""
        function = _flat(function_of(sample, framework))
        for make in makers:
            function = make(function)
        return function

    for level in range(order + 1):
        wanted = [result.array for result in run(ours, inputs, Mode.EAGER)]
        what = f"the gradient of order {level}" if level else "the result"
        subject = f"{what} of {sample.call.op_type.name} through to_{framework}"
        function = theirs()
        with driver.settings():
            got = function(*(_argument(driver, x) for x in inputs))
            _compare(list(map(driver.array, got)), wanted, subject)
            if compiles and level < 2:
                with suppress(UnknownShapes):
                    got = _compiled(driver, theirs(), inputs)
                    under = f"{subject}, under {driver.compiler},"
                    _compare(list(map(driver.array, got)), wanted, under)
        count, varied = len(inputs), list(places)
        ours = gradient.gradient_function(ours, count, varied)
        makers.append(partial(driver.gradient, count=count, places=varied))
        floats = (each for each in wanted if dtypes.is_inexact(each.dtype))
        inputs += [gradient.random_like(each, random) for each in floats]
        places += range(count, len(inputs))


def check_custom_op(sample: Sample, places: Sequence[int]) -> None:
    """Runs PyTorch's own checks, as far as the outputs' shapes can be known."""
    import torch

    arguments = [
        _argument(DRIVERS["torch"], x, keeps_sizes=True) for x in sample.inputs
    ]
    for place in places:
        arguments[place].requires_grad_()
    op, op_arguments = function_of(sample, "torch").custom_op(*arguments)
    if torch.Tag.nondeterministic_seeded in op.tags:  # two runs would differ
        return
    report = torch.library.opcheck(op, op_arguments, raise_exception=False)
    for name, outcome in report.items():
        if outcome != "SUCCESS" and not isinstance(outcome, UnknownShapes):
            subject = (
                f"{sample.call.op_type.name} fails {name} of torch.library.opcheck"
            )
            raise AssertionError(f"{subject}: {outcome}") from outcome


def function_of(sample: Sample, framework: str) -> Any:
    """The bridged op as a function of its flat inputs, with state of its own."""
    members = {"__slots__": (), "create": staticmethod(sample)}
    wrapper = type(sample.wrapper.__name__, (sample.wrapper,), members)
    return bridged(wrapper, framework, Scope())


def _flat(function: Callable[..., Any]) -> Flat:
    def flat(*tensors: Any) -> list[Any]:
        result = function(*tensors)
        outputs = (
            () if result is None else result if type(result) is tuple else [result]
        )
        return [y for each in outputs for y in (each if type(each) is list else [each])]

    return flat


def _argument(driver: Driver, x: TypedArray, keeps_sizes: bool = False) -> Any:
    """A tensor; an array if the framework has none, or a shape rule may read it."""
    is_constant = not driver.holds(x.dtype) or (
        keeps_sizes and not dtypes.is_inexact(x.dtype)
    )
    return x.array if is_constant else driver.tensor(x.array)


def _compiled(
    driver: Driver, function: Flat, inputs: Sequence[TypedArray]
) -> list[Any]:
    arguments = [_argument(driver, x, keeps_sizes=True) for x in inputs]
    traced = [i for i, x in enumerate(arguments) if not isinstance(x, np.ndarray)]

    def of_tensors(*tensors: Any) -> list[Any]:
        given = dict(zip(traced, tensors, strict=True))
        return function(*(given.get(i, x) for i, x in enumerate(arguments)))

    return driver.compiled(of_tensors, [arguments[place] for place in traced])


def _compare(got: Sequence[Array], wanted: Sequence[Array], subject: str) -> None:
    for theirs, ours in zip(got, wanted, strict=True):
        if (theirs.dtype, theirs.shape) != (ours.dtype, ours.shape) or not (
            _is_close(theirs, ours)
            if dtypes.is_inexact(ours.dtype)
            else np.array_equal(theirs, ours)
        ):
            raise AssertionError(f"{subject} is {theirs!r}; opwright gives {ours!r}")


def _is_close(first: Array, second: Array) -> bool:
    """A gradient's terms may be fused, or added in another order."""
    wide = [array.astype(np.complex128) for array in (first, second)]
    scale = abs(wide[1][np.isfinite(wide[1])]).max(initial=0)
    error = 8 * float(dtypes.finfo(first.dtype).eps) * scale
    return np.allclose(wide[0], wide[1], rtol=0, atol=error, equal_nan=True)

"""Elementwise ops and their gradients beside mpmath, across each dtype's range."""

import functools
import itertools

import mpmath as mp
import numpy as np
import pytest

import opwright as ow
from opwright import generated
from opwright.runtime.ops.op_type import op_type_of
from opwright.runtime.values import dtypes
from tests.ops.exact import BINARY, DOMAINS, EXACT, EXEMPT, SLOPES, TERNARY, UNROUNDED

TOLERANCE = {"float16": 1e-2, "bfloat16": 4e-2, "float32": 1e-5, "float64": 1e-12}
OF_COMPLEX = ("ComplexAbs", "Angle")
# mpmath is slow, so only these, in float32, are among the quick tests.
QUICK = ("Tanh", "Sigmoid", "Elu", "Selu", "Dawsn", "BesselI0e")
# The bits that a difference must keep, those of its step, and the precisions tried.
GUARD_BITS, STEP_BITS, PRECISIONS = 56, 64, (160, 400, 1300, 3400)


def limits_of(name):
    return dtypes.finfo(getattr(ow, name))


def spread(name, count):
    """Values of either sign: the range's ends, its middle, and where tails begin."""
    limits = limits_of(name)
    low, high = float(limits.tiny), float(limits.max)
    sizes = [low / 8, *np.geomspace(low * 1.3, high / 1.3, count), high**0.5 * 1.7, 0.7]
    sizes += [3.0, 18.0]
    if count > 10:
        edge = np.log(high)
        sizes += [*np.geomspace(0.02, 3000, 24), 0.99, 1 - 2**-10, 1 + 2**-9, 11.9, 149]
        sizes += [edge + step for step in (-3, -0.5, 0.5, 3)] + [edge / 2, edge**0.5]
    return [sign * size for size in sizes for sign in (1, -1)]


def points(op, name):
    arity = 3 if op in TERNARY else 2 if op in BINARY else 1
    anywhere, columns = spread(name, 16 if arity == 1 else 6), []
    for domain in DOMAINS.get(op, [anywhere] * arity):
        if isinstance(domain, tuple):
            domain = [x for x in anywhere if domain[0] < x < domain[1]]
        columns.append(domain)
    table = np.array(list(itertools.product(*columns))).astype(getattr(ow, name))
    return list(table[(table != 0).all(1)].T)


def computed(op, inputs, weight):
    """The op's value, and its gradients when that of the value is `weight`."""
    scope, wrapper = ow.Scope(), getattr(generated, op)
    xs = [scope.constant(x) for x in inputs]
    with ow.GradientTape() as tape:
        if op in OF_COMPLEX:
            whole = np.result_type(inputs[0], np.complex64).type
            number = generated.Complex.create(scope, *xs, Tout=whole)
            y = wrapper.create(scope, number, Tout=xs[0].dtype)
        else:
            y = wrapper.create(scope, *xs)
    places = [p for p, slope in enumerate(SLOPES.get(op, xs)) if slope is not None]
    seed = np.full_like(inputs[0], weight)
    grads = tape.gradient([y], [xs[place] for place in places], [seed])
    found = {p: g.numpy() for p, g in zip(places, grads, strict=True) if g is not None}
    return y.numpy(), found


def slope_of(op, place):
    """A central difference, in as many bits as it takes to see one."""
    if op in SLOPES:
        return SLOPES[op][place]

    def slope(*point):
        step = mp.ldexp(abs(point[place]), -STEP_BITS)
        for bits in PRECISIONS:
            with mp.workprec(bits):
                high, low = (
                    EXACT[op](*moved(point, place, by)) for by in (step, -step)
                )
                if abs(high - low) > mp.ldexp(abs(high), GUARD_BITS - bits):
                    return (high - low) / (2 * step)
                if mp.ldexp(abs(high), GUARD_BITS - bits) < step * np.finfo(float).tiny:
                    break
        return mp.mpf(0)

    return slope


def moved(point, place, by):
    return [x + by * (index == place) for index, x in enumerate(point)]


def exactly(function, point):
    """The real value at `point`, or NaN if there is none."""
    try:
        value = function(*point)
    except (ValueError, ZeroDivisionError, OverflowError):
        return mp.nan
    return mp.nan if isinstance(value, mp.mpc) else mp.mpf(value)


def is_well_conditioned(function, point, name):
    """Whether moving any input by its dtype's epsilon stays within the tolerance."""
    value, eps = exactly(function, point), float(limits_of(name).eps)
    with mp.workprec(PRECISIONS[-1]):  # so that even a huge input gains a fraction
        nearby = [
            moved(point, place, x * by)
            for place, x in enumerate(point)
            for by in (eps, -eps, eps / mp.pi)
        ]
    return all(abs(exactly(function, p) / value - 1) < TOLERANCE[name] for p in nearby)


def faults(function, inputs, results, name):
    """The errors beyond the tolerance, worst first, with inputs, truth and result."""
    limits, found, checked = limits_of(name), [], 0
    columns = [x.astype(np.float64).tolist() for x in (*inputs, results)]
    for *values, got in zip(*columns, strict=True):
        point = list(map(mp.mpf, values))
        exact = exactly(function, point)
        if float(limits.tiny) <= abs(exact) <= float(limits.max):
            checked += 1
            error = float(abs(got / exact - 1)) if np.isfinite(got) else np.inf
            if error > TOLERANCE[name] and is_well_conditioned(function, point, name):
                found.append((error, values, float(exact), got))
    return sorted(found, reverse=True), checked


def weighted(function, weight, *point):
    return weight * function(*point)


def rows():
    for op, name in itertools.product(EXACT, TOLERANCE):
        signature = getattr(generated, op).__op_type__.signature
        allowed = signature.attrs["Tout" if op in OF_COMPLEX else "T"].allowed
        if name in (allowed or TOLERANCE):
            is_quick = op in QUICK and name == "float32"
            yield pytest.param(op, name, marks=[] if is_quick else pytest.mark.slow)


@pytest.mark.parametrize(("op", "name"), list(rows()))
@mp.workprec(PRECISIONS[0])
def test_beside_mpmath(op, name):
    inputs = points(op, name)
    # Training in float16 scales the loss up, which brings small slopes into range.
    weight = 1024 if name == "float16" else 1
    value, grads = computed(op, inputs, weight)
    results = {"value": (EXACT[op], value)}
    for place, grad in grads.items():
        slope = functools.partial(weighted, slope_of(op, place), weight)
        results[f"gradient {place}"] = slope, grad
    report = []
    for what, (function, got) in results.items():
        found, checked = faults(function, inputs, got, name)
        if is_exempt := EXEMPT.get((op, what)):
            tiny = float(limits_of(name).tiny)
            found = [each for each in found if not is_exempt(*each[:3], tiny)]
        assert checked or what != "value"
        if found:
            report.append(f"{what}: {len(found)} of {checked}, such as {found[:2]}")
    if report:
        pytest.fail("\n".join(report))


def test_every_elementwise_op_of_floats_has_a_reference():
    missing = []
    for op in set(generated.__library__.ops) - EXACT.keys() - UNROUNDED:
        op_type = op_type_of(getattr(generated, op))
        signature = op_type.signature
        attrs = [signature.attrs.get(arg.type_attr) for arg in signature.outputs]
        gives_floats = any(a and "float32" in (a.allowed or TOLERANCE) for a in attrs)
        if gives_floats and op_type.traits.elementwise:
            missing.append(op)
    assert missing == []

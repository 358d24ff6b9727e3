"""One step of an optimiser. A rule maps the old values of its variables to new ones.

A rule takes its ops' inputs. The variables come first, and every other input but the
gradient is a scalar.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from opwright import Spec, UnimplementedError, kernel, shape_rule
from opwright.authoring import Array, DType, Shape, no_gradient
from opwright.runtime.compute.precision import widened
from opwright.runtime.kernels.common.resources import cell_of, held_by, spec_of
from opwright.runtime.values import dtypes, shapes
from opwright.runtime.values.cells import Cell, update_together

Values = tuple[Array, ...]


def _toward(mean: Array, sample: Array, decay: Array) -> Array:
    """Updates an exponential moving average with one more sample."""
    moved: Array = mean + (sample - mean) * (1 - decay)
    return moved


def _gradient_descent(var: Array, alpha: Array, delta: Array) -> Values:
    return (var - alpha * delta,)


def _momentum(var: Array, accum: Array, *rest: Array, use_nesterov: bool) -> Values:
    lr, grad, momentum = rest
    accum = accum * momentum + grad
    return var - lr * (grad + accum * momentum if use_nesterov else accum), accum


def _keras_momentum(
    var: Array, accum: Array, *rest: Array, use_nesterov: bool
) -> Values:
    lr, grad, momentum = rest
    accum = accum * momentum - grad * lr
    return var + (accum * momentum - grad * lr if use_nesterov else accum), accum


def _adam(var: Array, m: Array, v: Array, *rest: Array, use_nesterov: bool) -> Values:
    beta1_power, beta2_power, lr, beta1, beta2, epsilon, grad = rest
    m, v = _toward(m, grad, beta1), _toward(v, grad * grad, beta2)
    rate = lr * np.sqrt(1 - beta2_power) / (1 - beta1_power)
    direction = _toward(m, grad, beta1) if use_nesterov else m
    return var - direction * rate / (np.sqrt(v) + epsilon), m, v


def _ada_max(var: Array, m: Array, v: Array, *rest: Array) -> Values:
    beta1_power, lr, beta1, beta2, epsilon, grad = rest
    m, v = _toward(m, grad, beta1), np.maximum(beta2 * v, abs(grad))
    return var - lr / (1 - beta1_power) * (m / (v + epsilon)), m, v


def _adagrad(var: Array, accum: Array, *rest: Array, update_slots: bool) -> Values:
    lr, epsilon, grad = rest
    accum = accum + grad * grad if update_slots else accum
    return var - grad * lr / (np.sqrt(accum) + epsilon), accum


def _adadelta(var: Array, accum: Array, accum_update: Array, *rest: Array) -> Values:
    lr, rho, epsilon, grad = rest
    accum = _toward(accum, grad * grad, rho)
    step = np.sqrt(accum_update + epsilon) / np.sqrt(accum + epsilon) * grad
    return var - step * lr, accum, _toward(accum_update, step * step, rho)


def _rms_prop(var: Array, ms: Array, mom: Array, *rest: Array) -> Values:
    lr, rho, momentum, epsilon, grad = rest
    ms = _toward(ms, grad * grad, rho)
    mom = mom * momentum + grad * lr / np.sqrt(ms + epsilon)
    return var - mom, ms, mom


def _centered(var: Array, mg: Array, ms: Array, mom: Array, *rest: Array) -> Values:
    lr, rho, momentum, epsilon, grad = rest
    mg, ms = _toward(mg, grad, rho), _toward(ms, grad * grad, rho)
    mom = mom * momentum + grad * lr / np.sqrt(ms - mg * mg + epsilon)
    return var - mom, mg, ms, mom


class _Optimiser(NamedTuple):
    rule: Callable[..., Values]
    variables: tuple[str, ...]
    option: str | None = None  # the attr that the rule takes
    gradient: int = -1  # its place among the inputs
    takes_references: bool = False  # there is an op for those too


_OPTIMISERS = {
    "GradientDescent": _Optimiser(_gradient_descent, ("var",), takes_references=True),
    "Momentum": _Optimiser(_momentum, ("var", "accum"), "use_nesterov", -2, True),
    "KerasMomentum": _Optimiser(_keras_momentum, ("var", "accum"), "use_nesterov", -2),
    "Adam": _Optimiser(_adam, ("var", "m", "v"), "use_nesterov", takes_references=True),
    "AdaMax": _Optimiser(_ada_max, ("var", "m", "v")),
    "AdagradV2": _Optimiser(_adagrad, ("var", "accum"), "update_slots"),
    "Adadelta": _Optimiser(_adadelta, ("var", "accum", "accum_update")),
    "RMSProp": _Optimiser(_rms_prop, ("var", "ms", "mom")),
    "CenteredRMSProp": _Optimiser(_centered, ("var", "mg", "ms", "mom")),
}


def _shape(optimiser: _Optimiser, /, *inputs: Spec, T: DType) -> Shape:
    names = optimiser.variables
    held = [held_by(x, T, name) for x, name in zip(inputs, names, strict=False)]
    scalars = list(inputs[len(names) :])
    gradient = scalars.pop(optimiser.gradient)
    for scalar in scalars:
        scalar.with_rank(0)
    return shapes.same_shape(*held, gradient)


def _step(optimiser: _Optimiser, /, *inputs: Any, T: DType, **attrs: Any) -> Cell:
    rule, names, option = optimiser[:3]
    cells = [cell_of(variable, T) for variable in inputs[: len(names)]]
    gradient, others = inputs[optimiser.gradient], inputs[len(names) :]
    options = {option: attrs[option]} if option else {}

    def stepped(values: Sequence[Array]) -> list[Array]:
        if any(value.shape != gradient.shape for value in values):
            shapes.same_shape(
                spec_of(gradient, "the gradient"), *map(spec_of, values, names)
            )
        results = rule(*map(widened, (*values, *others)), **options)
        if dtypes.is_integer(T) and not dtypes.is_integer(results[0].dtype):
            raise UnimplementedError(f"{dtypes.name_of(T)} cannot hold a quotient")
        return [np.asarray(result, T) for result in results]

    update_together(cells, stepped)
    return cells[0]


for _name, _optimiser in _OPTIMISERS.items():
    _ops = [f"ResourceApply{_name}", *[f"Apply{_name}"] * _optimiser.takes_references]
    shape_rule(*_ops)(partial(_shape, _optimiser))
    kernel(*_ops)(partial(_step, _optimiser))
    no_gradient(*_ops)

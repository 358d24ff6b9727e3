"""The table's rows for a convolution op and the two that are its gradients."""

import functools

from tests.ops.naive_windows import transposed
from tests.ops.table import Case, normal


def three_cases(names, reference, input_shape, filter_shape, differs=None, **attrs):
    """A row for each of `names`, with answers worked out from `reference`."""
    forward, backprop_input, backprop_filter = names
    convolve = functools.partial(reference, **attrs)
    x, filter = normal(*input_shape), normal(*filter_shape)
    grad = normal(*convolve(x, filter).shape)

    def of_input(*_):
        return transposed(lambda unit: convolve(unit, filter), x.shape, grad)

    def of_filter(*_):
        return transposed(lambda unit: convolve(x, unit), filter.shape, grad)

    case = functools.partial(Case, differs=differs, **attrs)
    return [
        case(forward, x, filter, expect=convolve),
        case(backprop_input, list(x.shape), filter, grad, expect=of_input),
        case(backprop_filter, x, list(filter.shape), grad, expect=of_filter),
    ]

"""Window ops written an element at a time, as answers for the kernels to match."""

import functools

import numpy as np


def slide(shape, window, strides, padding, dilations=None, explicit_paddings=()):
    """The output's shape, and each (output, offset, input) index outside padding."""
    settings = shape, window, strides, dilations or [1] * len(shape), explicit_paddings
    return _slide(padding, *map(tuple, settings))


@functools.cache
def _slide(padding, shape, window, strides, dilations, explicit_paddings):
    lengths, befores = [], []
    for axis, size in enumerate(shape):
        reach, stride = (window[axis] - 1) * dilations[axis] + 1, strides[axis]
        before, after = explicit_paddings[2 * axis : 2 * axis + 2] or (0, 0)
        if padding == "SAME":
            total = max(reach - (size % stride or stride), 0)
            before, after = total // 2, total - total // 2
        befores.append(before)
        lengths.append(len(range(0, before + size + after - reach + 1, stride)))
    reads = []
    for output in np.ndindex(*lengths):
        for offset in np.ndindex(*window):
            at = np.multiply(output, strides) + np.multiply(offset, dilations) - befores
            if ((at >= 0) & (at < shape)).all():
                reads.append((output, offset, tuple(at)))
    return tuple(lengths), reads


def transposed(linear, shape, grad):
    """Applies to `grad` the transpose of a linear function of arrays of `shape`."""
    units = np.eye(int(np.prod(shape))).reshape(-1, *shape)
    return np.reshape([np.vdot(linear(unit), grad) for unit in units], shape)


def convolve(x, filter, *, data_format="NHWC", **attrs):
    """Convolution in groups, in either layout."""
    channel = 1 if data_format.startswith("NC") else x.ndim - 1
    window = [1, *filter.shape[:-2]]
    window.insert(channel, 1)
    lengths, reads = slide(x.shape, window, **attrs)
    depth, outputs = filter.shape[-2:]
    each = outputs // (x.shape[channel] // depth)
    result = np.zeros((*lengths[:channel], outputs, *lengths[channel + 1 :]))
    for output, offset, at in reads:
        group, within = divmod(at[channel], depth)
        fed = slice(group * each, (group + 1) * each)
        tap = offset[1:channel] + offset[channel + 1 :]
        place = (*output[:channel], fed, *output[channel + 1 :])
        result[place] += x[at] * filter[(*tap, within, fed)]
    return result


def pool(reduce, x, *, ksize, data_format=None, **attrs):
    """`reduce` of a list of each window's elements."""
    lengths, reads = slide(x.shape, ksize, **attrs)
    held = {output: [] for output in np.ndindex(*lengths)}
    for output, _, at in reads:
        held[output].append(x[at])
    return np.reshape([reduce(values) for values in held.values()], lengths)

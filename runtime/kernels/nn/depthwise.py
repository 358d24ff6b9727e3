"""Convolution that filters each channel on its own."""

from opwright.runtime.kernels.common.windows import Sizes
from opwright.runtime.kernels.nn._convolution_ops import Convolution
from opwright.runtime.values.shapes import Dim, Dims, product, same_size


class _Depthwise(Convolution):
    """The filter is `(*window, channels, multiplier)`: a group for each channel."""

    def output_channels(self, channels: Dim, filter: Dims) -> Dim:
        depth = same_size("the channels of the input and filter", channels, filter[-2])
        return product([depth, filter[-1]])

    def grouped(self, filter: Sizes) -> Sizes:
        return (*filter[:-2], 1, filter[-2] * filter[-1])


_Depthwise("depthwise_conv2d_native").register(
    "DepthwiseConv2dNative",
    "DepthwiseConv2dNativeBackpropInput",
    "DepthwiseConv2dNativeBackpropFilter",
)

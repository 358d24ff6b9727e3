"""Convolution over two and three spatial axes."""

from opwright.runtime.kernels.nn._convolution_ops import Convolution

Convolution("conv2d").register("Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter")
Convolution("conv3d").register(
    "Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2"
)

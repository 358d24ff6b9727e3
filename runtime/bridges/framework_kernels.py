"""Runs a kernel that was written for one framework, on that framework's tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from opwright.runtime.bridges.computation import Computation
from opwright.runtime.bridges.framework import FrameworkAdapter
from opwright.runtime.graph.operation import call_of
from opwright.runtime.values import dtypes
from opwright.runtime.values.errors import InternalError, OpError, as_op_error


def run_kernel(
    computation: Computation,
    framework: FrameworkAdapter,
    device: str,
    tensors: Sequence[Any],
    to_device: Callable[[Any], Any] = lambda tensor: tensor,
) -> list[Any] | None:
    """Returns the outputs of the kernel for `device`; None if there is none."""
    node = computation.only_node
    if node is None:
        return None
    call = call_of(node)
    kernels = call.op_type.framework_kernels()
    kernel = kernels.get((framework.name, device)) or kernels.get(
        (framework.name, None)
    )
    if kernel is None:
        return None
    given = dict(zip(computation.inputs, tensors, strict=False))
    flat = [
        given[x] if x in given else framework.from_array(call_of(x.op()).attrs["value"])
        for x in node.inputs
    ]
    inputs = list(call.inputs.group(list(map(to_device, flat))))
    if call.op_type.signature.is_random:
        inputs[-1] = framework.generator_of(inputs[-1])
    culprit = f"the kernel for {framework.title}"
    try:
        results = call.outputs.flatten(call.bind(kernel)(*inputs), culprit)
        for result, y, name in zip(
            results, node.outputs, call.outputs.names, strict=True
        ):
            is_tensor = framework.tensor(result) is not None
            wanted = framework.read_as(y.dtype, ())
            if not is_tensor or framework.dtype_of(result.dtype) is not wanted:
                got = result.dtype if is_tensor else type(result).__name__
                raise InternalError(
                    f"{culprit} gave {got} for {name}; it must be a tensor of "
                    f"{dtypes.name_of(wanted)}"
                )
    except OpError as error:
        raise error.within(str(computation.provenance)) from error.__cause__
    except Exception as error:
        raise as_op_error(error, culprit).within(str(computation.provenance)) from error
    outputs = [results[y.index] for y in computation.outputs]
    for y, shape in zip(outputs, computation.shapes, strict=True):
        computation.check_shape(framework.shape_of(y), shape)
    return outputs

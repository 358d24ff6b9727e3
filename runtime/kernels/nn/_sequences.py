"""A batch of sequences of class scores, with time first, as the CTC ops take it."""

import numpy as np

from opwright import Spec
from opwright.authoring import Array
from opwright.runtime.kernels.common.indices import require_in_range
from opwright.runtime.values.shapes import Dims, same_size


def sequence_dims(inputs: Spec, sequence_length: Spec) -> Dims:
    """The steps, the batch and the classes."""
    steps, batch, classes = inputs.with_rank(3)
    if inputs.size == 0:
        inputs.refuse("not be empty")
    what = "the batch of inputs and the length of sequence_length"
    return steps, same_size(what, batch, *sequence_length.with_rank(1)), classes


def running_steps(inputs: Array, sequence_length: Array) -> Array:
    """For each step and sequence, whether the sequence has that step."""
    require_in_range(sequence_length, len(inputs) + 1, "sequence_length")
    running: Array = np.arange(len(inputs))[:, None] < sequence_length
    return running

"""Serialized Example and SequenceExample messages, from dicts."""

from opwright.opdefs.schema.example_pb2 import Example, SequenceExample

_KINDS = {bytes: "bytes_list", float: "float_list", int: "int64_list"}


def _feature(values):
    """A type stands for an empty list of it, and None for a feature with no kind."""
    if isinstance(values, type):
        return {_KINDS[values]: {}}
    return {_KINDS[type(values[0])]: {"value": values}} if values else {}


def _features(named):
    return {"feature": {name: _feature(values) for name, values in named.items()}}


def example(**features):
    return Example(features=_features(features)).SerializeToString(deterministic=True)


def sequence_example(context, **lists):
    steps = {name: {"feature": map(_feature, each)} for name, each in lists.items()}
    message = SequenceExample(
        context=_features(context), feature_lists={"feature_list": steps}
    )
    return message.SerializeToString(deterministic=True)

"""The gradients that `tf.custom_gradient` leaves in a SavedModel, as for swish.

Such a gradient is a function that belongs to an IdentityN. What it reads and gives is
told only by the model's objects, so it is noted in an attr of the node, which lasts
through any later save.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from opwright.opdefs.schema.attr_value_pb2 import NameAttrList
from opwright.opdefs.schema.graph_pb2 import FunctionDef, NodeDef
from opwright.opdefs.schema.saved_model_pb2 import MetaGraphDef, SavedObjectGraph
from opwright.runtime.autodiff.stored import StoredGradient
from opwright.runtime.graph.functions import Function

NAME_ATTR = "_gradient_op_type"
FUNCTION_ATTR = "_opwright_gradient_function"


def note_all(graph: MetaGraphDef) -> None:
    """Records each dense gradient that reads only its own function's tensors."""
    library, objects = graph.graph_def.library, graph.object_graph_def
    functions = {
        each.registered_op_type.encode(): each.gradient_func
        for each in library.registered_gradients
        if each.gradient_func in objects.concrete_functions
    }
    for owner in library.function if functions else ():
        for node in owner.node_def:
            name = node.attr[NAME_ATTR].s if NAME_ATTR in node.attr else None
            if node.op == "IdentityN" and name in functions:
                _note_if_plain(node, functions[name], owner, objects)


def _note_if_plain(
    node: NodeDef, function: str, owner: FunctionDef, objects: SavedObjectGraph
) -> None:
    saved = objects.concrete_functions[function]
    kinds = [x.WhichOneof("kind") for x in saved.output_signature.list_value.values]
    if len(kinds) != len(node.attr["T"].list.type) or None in kinds:
        return
    if not all(0 <= index < len(objects.nodes) for index in saved.bound_inputs):
        return
    captured = [objects.nodes[index].captured_tensor for index in saved.bound_inputs]
    original = owner.signature.name.replace("_rewritten", "")  # by TensorFlow's tape
    if all(x.concrete_function == original for x in captured):
        gives = [place for place, kind in enumerate(kinds) if kind != "none_value"]
        reads = [_spelled(x.name, owner) for x in captured]
        note(node, NameAttrList(name=function), reads, gives)


def _spelled(tensor: str, owner: FunctionDef) -> str:
    """A function's argument has a plainer name than the tensor that it once was."""
    name = tensor.partition(":")[0]
    is_node = any(node.name == name for node in owner.node_def)
    return tensor if is_node else re.sub(r"\W", "_", name).lower()


def note(
    node: NodeDef, function: NameAttrList, reads: Iterable[str], gives: Iterable[int]
) -> None:
    """Records that `function` is the gradient of `node`, and which tensors it reads."""
    noted = node.attr[FUNCTION_ATTR].func
    noted.name = function.name
    noted.attr["reads"].list.s.extend(each.encode() for each in reads)
    noted.attr["gives"].list.i.extend(gives)


def noted_reads(node: NodeDef) -> Sequence[str]:
    """The tensors that the gradient of `node` reads."""
    listed = node.attr[FUNCTION_ATTR].func.attr["reads"].list.s
    return [each.decode(errors="replace") for each in listed]


def noted_gradient(node: NodeDef, name: str, function: Function) -> StoredGradient:
    """The gradient of `node`, once those tensors are its last inputs."""
    gradient = StoredGradient(name)
    gradient.function, gradient.reads = function, len(noted_reads(node))
    gradient.gives = tuple(node.attr[FUNCTION_ATTR].func.attr["gives"].list.i)
    return gradient

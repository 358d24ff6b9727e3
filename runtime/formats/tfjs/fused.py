"""Expands the TensorFlow.js converter's fused ops into ordinary ones."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from opwright.opdefs.schema.attr_value_pb2 import AttrValue
from opwright.opdefs.schema.graph_pb2 import FunctionDef, GraphDef, NodeDef
from opwright.opdefs.schema.types_pb2 import DT_FLOAT

_WINDOW = ("strides", "padding", "explicit_paddings", "data_format", "dilations")
# The first op of each fused op, and the attrs that it takes.
_FUSED = {
    "_FusedConv2D": ("Conv2D", _WINDOW),
    "FusedDepthwiseConv2dNative": ("DepthwiseConv2dNative", _WINDOW),
    "_FusedMatMul": ("MatMul", ("transpose_a", "transpose_b")),
}
# The ops that may follow the first, and how many more inputs each takes.
_STEPS = {
    **dict.fromkeys(("BiasAdd", "Add", "Prelu"), 1),
    **dict.fromkeys(("Relu", "Relu6", "Elu", "LeakyRelu", "Sigmoid", "Tanh"), 0),
}
# Inside a function, a tensor's name includes that of its output.
_OUTPUTS = {
    **dict.fromkeys(("Relu", "Relu6", "Elu", "LeakyRelu"), "activations"),
    **dict.fromkeys(("Neg", "Sigmoid", "Tanh"), "y"),
    **dict.fromkeys(("Add", "Sub", "Mul"), "z"),
    "MatMul": "product",
}


def unfuse(graph_def: GraphDef) -> None:
    """Rewrites the graph and its functions. Each result keeps its node's name."""
    nodes = _unfused(graph_def.node, {}, in_function=False)
    graph_def.ClearField("node")
    graph_def.node.extend(nodes)
    for function in graph_def.library.function:
        _unfuse_function(function)


def _unfuse_function(function: FunctionDef) -> None:
    results: dict[str, str] = {}
    nodes = _unfused(function.node_def, results, in_function=True)
    for node in nodes:
        node.input[:] = [results.get(x.partition(":")[0], x) for x in node.input]
    for name, y in list(function.ret.items()):
        function.ret[name] = results.get(y.partition(":")[0], y)
    function.ClearField("node_def")
    function.node_def.extend(nodes)


def _unfused(
    nodes: Iterable[NodeDef], results: dict[str, str], in_function: bool
) -> list[NodeDef]:
    """Also notes in `results` the tensor that takes each rewritten node's place."""
    rewritten: list[NodeDef] = []
    for node in nodes:
        chain = _NodeChain(node, in_function)
        if chain.spell_out():
            chain.nodes[-1].name = node.name
            results[node.name] = chain.result()
        rewritten += chain.nodes or [node]
    return rewritten


class _NodeChain:
    """The ordinary nodes that do the work of one `node`."""

    def __init__(self, node: NodeDef, in_function: bool) -> None:
        self.nodes: list[NodeDef] = []
        self._node = node
        self._in_function = in_function

    def spell_out(self) -> bool:
        """Whether the node is one of the converter's. If not, it stays as it is."""
        node = self._node
        inputs = [x for x in node.input if not x.startswith("^")]
        if node.op == "Prelu" and len(inputs) == 2:
            self._prelu(*inputs)
        elif node.op in _FUSED and "fused_ops" in node.attr:
            names = (x.decode(errors="replace") for x in node.attr["fused_ops"].list.s)
            steps = [name for name in names if name != "NoOp"]
            counts = [_STEPS.get(name, len(inputs)) for name in steps]
            if len(inputs) == 2 + sum(counts):
                op, attrs = _FUSED[node.op]
                self._add(op, inputs[:2], {name: name for name in attrs})
                extras = iter(inputs[2:])
                for step, count in zip(steps, counts, strict=True):
                    self._step(step, [next(extras) for _ in range(count)])
        if self.nodes:
            self.nodes[0].input.extend(x for x in node.input if x.startswith("^"))
        return bool(self.nodes)

    def result(self) -> str:
        """The tensor that the last node gives."""
        name, op = self.nodes[-1].name, self.nodes[-1].op
        return f"{name}:{_OUTPUTS.get(op, 'output')}:0" if self._in_function else name

    def _step(self, op: str, extras: list[str]) -> None:
        if op == "Prelu":
            self._prelu(self.result(), *extras)
            return
        attrs = {
            "BiasAdd": {"data_format": "data_format"},
            "LeakyRelu": {"alpha": "leakyrelu_alpha"},
        }
        self._add(op, [self.result(), *extras], attrs.get(op, {}))

    def _prelu(self, x: str, slope: str) -> None:
        positive = self._add("Relu", [x], {})
        flipped = self._add("Relu", [self._add("Neg", [x], {})], {})
        self._add("Sub", [positive, self._add("Mul", [flipped, slope], {})], {})

    def _add(self, op: str, inputs: list[str], attrs: Mapping[str, str]) -> str:
        """Adds a node. `attrs` gives the fused node's name for each that it takes."""
        given = self._node.attr
        values = {name: given[fused] for name, fused in attrs.items() if fused in given}
        values["T"] = given["T"] if "T" in given else AttrValue(type=DT_FLOAT)
        name = f"{self._node.name}/unfused_{len(self.nodes)}"
        self.nodes.append(NodeDef(name=name, op=op, input=inputs, attr=values))
        return self.result()

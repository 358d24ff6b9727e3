"""A user's program. With the argument "save" it writes the files in graphs/."""

import sys

import numpy as np
from filters import generated as filters

import opwright as ow
from opwright.generated import Ops
from opwright.testing import check_op

scope = ow.Scope()
x = scope.constant(np.float32([1, 2, 4]))
with ow.GradientTape() as tape:
    sums = filters.MovingSum.create(scope, x, 2)
    means = filters.Ops(scope).nn.smooth(sums * sums)
assert sums.asOutput().numpy().tolist() == [3, 6] and sums.op().type == "MovingSum"
assert tape.gradient(means, x).numpy().tolist() == [3, 9, 6]
ends, calls = filters.Ends.create(scope, [[1, 2], [3, 4]], side="right")
assert ([int(each) for each in ends], int(calls)) == ([2, 4], 1)
check_op(filters.MovingSum, np.float64([1, 2, 3]), width=2, gradient_order=2)
assert filters.MovingSum.FAMILY == "nn.windows"
assert filters.MovingSum.PLACE[:3] == ("MovingSum", "MovingSum", "nn")
assert filters.MovingSum.SUMMARY == "Sums each window of `x`."
assert (filters.MovingMean.PARAMETERS, filters.Ends.OUTPUTS) == ("x span", "ends calls")
assert filters.Ops(scope).nn.METHODS == "ends moving_sum smooth"

if sys.argv[1:] == ["save"]:
    graph = ow.Graph()
    ops = Ops(ow.Scope(graph))
    x = ops.withName("x").placeholder(np.float32, shape=[None])
    weight = ops.variable(np.float32(2))
    y = filters.MovingMean.create(
        ops.scope, x * ops.read_variable_op(weight, np.float32)
    )
    (grad,) = ow.gradients([y], [x])

    def body(i, v):
        return (
            i + 1,
            ops.if_(i > 0, [v], [np.float32], lambda u: u * u, lambda u: -u)[0],
        )

    _, looped = ops.while_([0, y], lambda i, _: i < 2, body)
    changed = ops.array.inplace_sub(looped, [0], [1.0])
    named = {"y": changed, "grad": grad, "text": ops.constant([b"\xff", b"a"])}
    outputs = [ops.withName(k).array.identity(v) for k, v in named.items()]
    frozen = ow.Session(graph).freeze(outputs)
    frozen.save("graphs/frozen.pb")
    frozen.save("graphs/frozen.pbtxt")
    graph.save("graphs/variable.pb")

for name in ("frozen.pb", "frozen.pbtxt", "variable.pb"):
    session = ow.Session(ow.Graph.load(f"graphs/{name}", [filters]))
    found = session.run(["y", "grad", "text"], {"x": [1.0, 2.0, 4.0]})
    assert [each.tolist() for each in found] == [[8, 36], [1, 2, 1], [b"\xff", b"a"]]

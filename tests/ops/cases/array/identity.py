import numpy as np

from tests.ops.table import Case, Refused, normal

CASES = [
    *(
        Case(op, normal(2, 3), expect=lambda x: x)
        for op in ("Identity", "Snapshot", "DeepCopy", "StopGradient")
    ),
    Case("Identity", ["a", "b"], expect=[b"a", b"b"]),
    Case("IdentityN", [normal(2), [1, 2], "x", normal()], expect=tuple),
    Refused("IdentityN", [], match="at least 1"),
    Case(
        "PreventGradient", normal(2), expect=lambda x: x, order=0, differs="it raises"
    ),
    Case("EnsureShape", normal(2, 3), shape=[None, 3], expect=lambda x: x),
    Refused("EnsureShape", normal(2, 3), shape=[None, 2], match=r"shape \(None, 2\)"),
    Case("CheckNumerics", normal(3), message="loss", expect=lambda x: x),
    Refused(
        "CheckNumerics", [np.nan, np.inf], message="loss", match="loss.*NaN and inf"
    ),
    Case("GuaranteeConst", normal(2), expect=lambda input: input),
    Case("CheckNumericsV2", normal(2), message="x", expect=lambda tensor: tensor),
    Refused("CheckNumericsV2", [-np.inf], message="loss", match="loss: .* infinite"),
]
LOWER_ORDER = {"PreventGradient": "its gradient is an error"}

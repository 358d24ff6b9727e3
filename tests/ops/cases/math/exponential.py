import numpy as np
from numpy import inf, nan

from tests.ops.table import Case, Refused, normal, uniform

C = np.complex128
UNARY = {
    "Exp": lambda x: np.e**x,
    "Expm1": lambda x: np.e**x - 1,
    "Log": np.log,
    "Log1p": lambda x: np.log(1 + x),
    "Sqrt": lambda x: x**0.5,
    "Rsqrt": lambda x: x**-0.5,
    "Sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
}
BINARY = {
    "Pow": lambda x, y: np.exp(y * np.log(x)),
    "Xlogy": lambda x, y: x * np.log(y),
    "Xlog1py": lambda x, y: x * np.log(1 + y),
}
BACKWARD = {
    "SqrtGrad": lambda y, dy: dy / (2 * y.conj()),
    "RsqrtGrad": lambda y, dy: -dy * y.conj() ** 3 / 2,
    "SigmoidGrad": lambda y, dy: dy * (y - y**2),
}

CASES = [
    *(Case(op, uniform(0.5, 3, 2, 3), expect=f) for op, f in UNARY.items()),
    *(Case(op, normal(3, dtype=C), expect=f) for op, f in UNARY.items()),
    *(
        Case(op, uniform(0.5, 3, 2, 1), uniform(0.5, 3, 3), expect=f)
        for op, f in BINARY.items()
    ),
    *(Case(op, uniform(0.5, 2, 3), normal(3), expect=f) for op, f in BACKWARD.items()),
    *(
        Case(
            op,
            normal(2, dtype=C),
            normal(2, dtype=C),
            expect=f,
            differs="its gradient lacks a conjugate" if op.startswith("X") else None,
        )
        for op, f in (BINARY | BACKWARD).items()
    ),
    *(Refused(op, normal(2), normal(3), match="must broadcast") for op in BINARY),
    *(Refused(op, normal(2), normal(1), match="the shape of y") for op in BACKWARD),
    Case("Expm1", np.float64(1e-20), expect=1e-20),
    Case("Log", [0.0, -1.0], expect=[-inf, nan], order=0),
    Case("Log1p", np.float64(1e-20), expect=1e-20),
    Case("Log1p", C(1e-20 + 1e-20j), expect=1e-20 + 1e-20j),
    Case("Sqrt", [0.0, -1.0], expect=[0, nan], order=0),
    Case("Sigmoid", np.float64([-1000, 0, 1000]), expect=[0, 0.5, 1]),
    Case("Sigmoid", np.float64(-100), expect=np.exp(-100)),
    Case("Xlogy", [0.0, 1.0], [0.0, 0.0], expect=[0, -inf], order=0),
    Case("Xlog1py", [0.0, 1.0], [-1.0, -1.0], expect=[0, -inf], order=0),
    Case("Pow", np.float64([-2, 0, 3]), 2, expect=[4, 0, 9], wrt=["x"]),
    Case("Pow", np.zeros(2), [0, 1], expect=[1, 0], wrt=["x"], differs="NaN at 0 ** 0"),
    Case("Pow", [2, -3, 0], [10, 3, 0], expect=[1024, -27, 1]),
    Refused("Pow", [2, 2], [1, -1], match="y must not be negative"),
]

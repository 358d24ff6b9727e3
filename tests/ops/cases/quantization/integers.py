import numpy as np

import opwright as ow
from tests.ops.table import Case, Refused, normal

OP = "QuantizeV2"
X = normal(2, 9, dtype=np.float32) * 3
LOWS, HIGHS = np.float32([-3, 1]), np.float32([2.2, 4.1])
MODES = "MIN_COMBINED", "MIN_FIRST", "SCALED"
BYTES = np.uint8([0, 85, 128, 255])
LEVELS = np.arange(-128, 128, 15).reshape(2, 9)
KINDS = {ow.qint8: "i1", ow.quint8: "u1", ow.qint16: "i2", ow.quint16: "u2"}

CASES = [
    Case(OP, [0, 2, 3, 9], 1, 6, T=ow.quint8, expect=(BYTES.view(ow.quint8), 0, 6)),
    *(Case(OP, X, -3.3, 2.2, T=T, mode=mode) for T in KINDS for mode in MODES),
    Case(OP, X, 0, 0, T=ow.qint8),
    Case(OP, X, LOWS, HIGHS, T=ow.qint8, mode="SCALED", narrow_range=True, axis=0),
    Case(OP, X, LOWS, HIGHS, T=ow.quint8, axis=0),
    Case(
        OP,
        [0.5, 1.5],
        -128,
        127,
        T=ow.qint8,
        mode="SCALED",
        round_mode="HALF_TO_EVEN",
        expect=(np.int8([0, 2]).view(ow.qint8), -128, 127),
    ),
    Case("Dequantize", BYTES.view(ow.quint8), 0, 255, expect=BYTES),
    *(
        Case("Dequantize", LEVELS.astype(storage).view(T), -3.3, 2.2, mode=mode)
        for T, storage in (KINDS | {ow.qint32: "i4"}).items()
        for mode in MODES
    ),
    Case(
        "Dequantize",
        LEVELS.astype("i1").view(ow.qint8),
        LOWS,
        HIGHS,
        mode="SCALED",
        narrow_range=True,
        axis=0,
    ),
    Refused(OP, X, 2, 1, T=ow.qint8, match="must not exceed"),
    Refused(
        OP, X, 0, 1, T=ow.qint8, round_mode="HALF_TO_EVEN", match="needs mode SCALED"
    ),
    Refused("Dequantize", BYTES.view(ow.quint8), LOWS, HIGHS, match="min_range must"),
]
CANCELS = ["Dequantize"]

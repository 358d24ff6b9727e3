import numpy as np

from tests.ops.table import Case, Refused, normal

CROPPED = "TensorFlow's gradient fails on an input that is cropped"
UNWRITTEN = "TensorFlow leaves the result unwritten"
WIDE = {"Tcomplex": np.complex128}


def by_definition(x, rank, sign=-1):
    for axis in range(-rank, 0):
        steps = np.arange(x.shape[axis])
        waves = np.exp(sign * 2j * np.pi * np.outer(steps, steps) / len(steps))
        x = np.moveaxis(np.moveaxis(x, axis, -1) @ waves, -1, axis)
    return x


def cases(suffix, lengths):
    rank, half = len(lengths), lengths[-1] // 2 + 1
    forward, inverse, real, real_inverse = (
        f"{name}{suffix}" for name in ("FFT", "IFFT", "RFFT", "IRFFT")
    )
    z, x = normal(2, *lengths, dtype=np.complex128), normal(2, *lengths)
    spectrum = by_definition(x, rank)[..., :half]
    shorter = [max(length - 1, 1) for length in lengths]
    return [
        Case(forward, z, expect=by_definition(z, rank)),
        Case(inverse, by_definition(z, rank), expect=z),
        Case(real, x, lengths, **WIDE, expect=spectrum),
        Case(real_inverse, spectrum, lengths, Treal=np.float64, expect=x),
        Case(real, x, shorter, **WIDE, order=1, differs=CROPPED),
        Case(real_inverse, z, shorter, Treal=np.float64, order=1, differs=CROPPED),
        Case(
            real,
            x[..., :0],
            lengths,
            **WIDE,
            expect=0 * spectrum,
            order=1,
            differs=UNWRITTEN,
        ),
        Case(forward, z[:0], expect=z[:0], order=0),
        Case(real, x[:0], lengths, **WIDE, expect=spectrum[:0], order=0, wrt=[]),
        *(
            Refused(op, z[(0,) * 2], match=f"rank {rank} or more")
            for op in (forward, inverse)
        ),
        Refused(real, x, [*lengths, 1], match="fft_length must have shape"),
        Refused(real, x, [-1] * rank, match="no negative size"),
        Refused(real, x, [9] * rank, match="sizes of at least"),
        Refused(real_inverse, z, [20] * rank, match="sizes of at least"),
    ]


CASES = [*cases("", [6]), *cases("2D", [3, 5]), *cases("3D", [2, 3, 4])]

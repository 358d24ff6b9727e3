"""Classes that stand for the dtypes which NumPy lacks."""

from typing import TYPE_CHECKING, Any

import numpy as np

from opwright.runtime.values.public import public

if TYPE_CHECKING:

    class StandIn(np.generic): ...

else:

    class StandIn:
        """NumPy reads any plain class as dtype `object`, which is how we store them."""


@public
class string(StandIn):
    """Byte strings, held as `bytes` in an object array."""


@public
class variant(StandIn):
    """Structured values, such as `RaggedValue`, held in an object array."""


@public
class resource(StandIn):
    """Handles to variables, held in an object array."""


class unknown(StandIn):
    """The dtype of what an unknown op gives, where its graph does not tell."""


class bfloat16(StandIn):
    """Stands for `ml_dtypes.bfloat16` in annotations; that module is slow to import."""


# A quantized integer is held in a record of one field, which bears the dtype's name.
class qint8(StandIn):
    dtype: Any = np.dtype([("qint8", np.int8)])


class qint16(StandIn):
    dtype: Any = np.dtype([("qint16", np.int16)])


class qint32(StandIn):
    dtype: Any = np.dtype([("qint32", np.int32)])


class quint8(StandIn):
    dtype: Any = np.dtype([("quint8", np.uint8)])


class quint16(StandIn):
    dtype: Any = np.dtype([("quint16", np.uint16)])


# Graphs may mention the rest, but no tensor holds them.
class int2(StandIn): ...


class int4(StandIn): ...


class uint2(StandIn): ...


class uint4(StandIn): ...


class float4_e2m1fn(StandIn): ...


class float8_e4m3b11fnuz(StandIn): ...


class float8_e4m3fn(StandIn): ...


class float8_e4m3fnuz(StandIn): ...


class float8_e5m2(StandIn): ...


class float8_e5m2fnuz(StandIn): ...

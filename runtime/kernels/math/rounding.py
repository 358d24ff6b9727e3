"""Rounding to an integer, and stepping to the next float."""

import numpy as np

from opwright.authoring import elementwise, stops_gradient
from opwright.runtime.authoring.elementwise import ONE

elementwise("Ceil", np.ceil)
elementwise("Floor", np.floor)
elementwise("Rint", np.rint)
elementwise("Round", lambda x: x if x.dtype.kind == "i" else np.rint(x))
stops_gradient("Ceil", "Floor", "Rint", "Round")

elementwise("NextAfter", np.nextafter, ONE, None)

"""Typed op wrappers and their reference, generated from OpDefs and run on NumPy.

Names load on first use, so the command line starts without NumPy. `__init__.pyi` lists
them for type checkers.
"""

import importlib
import os
from typing import Any

# In a clone without symlinks, each link to a folder beside this one is a plain file.
if os.path.isfile(os.path.join(__path__[0], "runtime")):
    __path__.append(os.path.dirname(__path__[0]))

from opwright._lazy import lazy as _lazy
from opwright.opdefs.schema.dtypes import NAMES as _DTYPE_NAMES

__version__ = "0.1.0"

_EXPORTS = {
    "functions": ("op",),
    "loading": ("load_ops",),
    "runtime.authoring.annotations": ("NonDifferentiable", "Saved"),
    "runtime.autodiff.array_rules": ("jvp", "vjp"),
    "runtime.autodiff.backward": ("gradients",),
    "runtime.bridges.functions": ("to_jax", "to_tensorflow", "to_torch"),
    "runtime.ops.context": ("Context",),
    "runtime.ops.profiling": ("Profile", "profile"),
    "runtime.values.errors": (
        "FailedPreconditionError",
        "InternalError",
        "InvalidArgumentError",
        "OpError",
        "OperandUsageError",
        "ResourceExhaustedError",
        "UnimplementedError",
    ),
    "runtime.graph.graph": ("Graph",),
    "runtime.graph.operand": ("Input", "Inputs", "Operand", "Output"),
    "runtime.graph.operation": ("Operation",),
    "runtime.ops.registry": ("composite", "kernel", "register_gradient", "shape_rule"),
    "runtime.graph.scope": ("Scope",),
    "runtime.session.model": ("Model", "load_model"),
    "runtime.session.session": ("Session",),
    "runtime.values.shapes": ("Spec",),
    "runtime.autodiff.tape": ("GradientTape",),
    "runtime.values.boxed": ("RaggedValue",),
}


def _dtype(name: str) -> Any:
    return importlib.import_module(".runtime.values.dtypes", __name__).as_dtype(name)


__getattr__, __dir__ = _lazy(
    __name__,
    {
        **{name: f".{module}" for module, names in _EXPORTS.items() for name in names},
        **dict.fromkeys((*_DTYPE_NAMES, "half", "double"), _dtype),
        **dict.fromkeys(("array_api", "authoring", "generated", "testing")),
    },
)

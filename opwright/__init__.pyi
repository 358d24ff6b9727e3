from numpy import (
    bool,
    complex64,
    complex128,
    double,
    float16,
    float32,
    float64,
    half,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)

from opwright._op_typing import OpDecorator
from opwright.loading import load_ops
from opwright.runtime.authoring.annotations import NonDifferentiable, Saved
from opwright.runtime.autodiff.array_rules import jvp, vjp
from opwright.runtime.autodiff.backward import gradients
from opwright.runtime.autodiff.tape import GradientTape
from opwright.runtime.bridges.functions import to_jax, to_tensorflow, to_torch
from opwright.runtime.graph.graph import Graph
from opwright.runtime.graph.operand import Input, Inputs, Operand, Output
from opwright.runtime.graph.operation import Operation
from opwright.runtime.graph.scope import Scope
from opwright.runtime.ops.context import Context
from opwright.runtime.ops.profiling import Profile, profile
from opwright.runtime.ops.registry import (
    composite,
    kernel,
    register_gradient,
    shape_rule,
)
from opwright.runtime.session.model import Model, load_model
from opwright.runtime.session.session import Session
from opwright.runtime.values.boxed import RaggedValue
from opwright.runtime.values.errors import (
    FailedPreconditionError,
    InternalError,
    InvalidArgumentError,
    OperandUsageError,
    OpError,
    ResourceExhaustedError,
    UnimplementedError,
)
from opwright.runtime.values.shapes import Spec
from opwright.runtime.values.stand_ins import (
    bfloat16,
    float4_e2m1fn,
    float8_e4m3b11fnuz,
    float8_e4m3fn,
    float8_e4m3fnuz,
    float8_e5m2,
    float8_e5m2fnuz,
    int2,
    int4,
    qint8,
    qint16,
    qint32,
    quint8,
    quint16,
    resource,
    string,
    uint2,
    uint4,
    variant,
)

__version__: str
op: OpDecorator

__all__ = [
    "Context",
    "FailedPreconditionError",
    "GradientTape",
    "Profile",
    "profile",
    "Graph",
    "Model",
    "NonDifferentiable",
    "Input",
    "Inputs",
    "InternalError",
    "InvalidArgumentError",
    "OpError",
    "OperandUsageError",
    "Operand",
    "Operation",
    "Output",
    "RaggedValue",
    "ResourceExhaustedError",
    "Saved",
    "Scope",
    "Session",
    "Spec",
    "UnimplementedError",
    "composite",
    "gradients",
    "jvp",
    "kernel",
    "load_model",
    "load_ops",
    "op",
    "register_gradient",
    "shape_rule",
    "to_jax",
    "to_tensorflow",
    "to_torch",
    "vjp",
    "bfloat16",
    "bool",
    "complex128",
    "complex64",
    "double",
    "float16",
    "float32",
    "float4_e2m1fn",
    "float64",
    "float8_e4m3b11fnuz",
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
    "half",
    "int16",
    "int2",
    "int32",
    "int4",
    "int64",
    "int8",
    "qint16",
    "qint32",
    "qint8",
    "quint16",
    "quint8",
    "resource",
    "string",
    "uint16",
    "uint2",
    "uint32",
    "uint4",
    "uint64",
    "uint8",
    "variant",
]

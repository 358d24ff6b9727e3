"""Builds the wrapper class of an `@ow.op` function, and calls it like a function."""

from __future__ import annotations

import inspect
import keyword
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from inspect import Parameter
from typing import Any

import numpy as np

from opwright.runtime.authoring.reading.function import FunctionSignature
from opwright.runtime.building import binding, wrappers
from opwright.runtime.building.facade import facade_of
from opwright.runtime.building.operators import scope_for
from opwright.runtime.graph.operand import Operand
from opwright.runtime.graph.scope import Scope
from opwright.runtime.ops.attrs import numpy_dtype
from opwright.runtime.ops.library import FunctionLibrary
from opwright.runtime.ops.op_type import OpType, op_type_of
from opwright.runtime.values import literals
from opwright.runtime.values.errors import OpError


class FunctionOp(OpType):
    """The op that `@ow.op` makes. It is the only op of its own library."""

    def __init__(
        self, signature: FunctionSignature, module: str, endpoints: Sequence[str]
    ) -> None:
        written = signature.written
        signature.function = f"{module}.{written.__name__}"
        library = FunctionLibrary(signature.name, module)
        super().__init__(signature, library)
        self.original = self
        self.scope = Scope()
        """Holds the state of the calls on plain arrays."""
        self._place = module, written.__qualname__
        self._parameters = _Parameters(signature)
        self._scalar_types = signature.scalar_types
        library.wrapper_class = _wrapper_class(self, signature, module)
        library.facade_class = facade_of(self.create, endpoints or [written.__name__])

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process finds the op through its function, if that has a name."""
        module, name = self._place
        function = getattr(sys.modules.get(module), name, None)
        if getattr(function, "__op_type__", None) is self:
            return op_type_of, (function,)
        return super().__reduce__()

    def create(self, scope: Scope, /, *arguments: Any, **keywords: Any) -> Any:
        """Applies the op in `scope` to the function's own arguments."""
        inputs, attrs = self._parameters.bind(arguments, keywords)
        return wrappers.build(self.wrapper, scope, inputs, attrs)

    def call(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        """Returns arrays for arrays, and operands if any input is an operand."""
        inputs, attrs = self._parameters.bind(arguments, keywords)
        # A np.float64 is a Python float, so it too takes the other inputs' dtype.
        inputs = [float(x) if type(x) is np.float64 else x for x in inputs]
        if operands := list(_operands_in(inputs)):
            scope = scope_for(operands[0].asOutput(), *operands)
        else:
            scope = self.scope
        attrs |= self._dtypes_of_numbers(inputs)
        built = wrappers.build(self.wrapper, scope, inputs, attrs)
        results = wrappers.results_of(built)
        if not operands:
            if scope.graph is None and built.op().graph is not None:
                return self.signature.pack(results)  # a function is being traced
            results = list(map(_as_annotated, results, self._scalar_types))
        return self.signature.pack(results)

    def _dtypes_of_numbers(self, inputs: Sequence[Any]) -> dict[str, Any]:
        """Where only Python numbers decide a dtype, it is 64 bits wide as in NumPy."""
        typed: set[str] = set()
        untyped: dict[str, list[Any]] = {}
        for arg, given in zip(self.signature.inputs, inputs, strict=True):
            if arg.type_attr and given is not None:
                if hasattr(given, "dtype"):
                    typed.add(arg.type_attr)
                else:
                    is_list = arg.is_list and isinstance(given, list | tuple)
                    untyped.setdefault(arg.type_attr, []).extend(
                        given if is_list else [given]
                    )
        found = {}
        for name in untyped.keys() - typed - self._parameters.names:
            try:
                read: list[Any] = list(map(binding.read, untyped[name]))
                if all(isinstance(each, literals.Literal) for each in read):
                    found[name] = numpy_dtype(read, self.signature.attrs[name].allowed)
            except OpError:
                pass  # `build` reports it, with the input's name
        return found


def _as_annotated(result: Any, scalar_type: type | None) -> Any:
    """The value of an eager result: arrays, or a scalar if its annotation is one."""
    if isinstance(result, list):
        return [each.numpy() for each in result]
    array = result.numpy()
    if scalar_type is None or array.ndim:
        return array
    return array[()] if scalar_type is np.generic else array.item()


def _operands_in(values: Sequence[Any]) -> Iterator[Operand[Any]]:
    for value in values:
        leaves = literals.leaves(value) if isinstance(value, list | tuple) else [value]
        yield from (leaf for leaf in leaves if isinstance(leaf, Operand))


class _Parameters:
    """Sorts a call's arguments into the op's inputs and attrs."""

    def __init__(self, signature: FunctionSignature) -> None:
        self._function = signature.written.__name__
        self._inputs = [arg.name for arg in signature.inputs]
        own = inspect.signature(signature.written).parameters.values()
        self.declared = [
            (
                each.replace(default=None)
                if signature.is_random and each.name == self._inputs[-1]
                else each
            )
            for each in own
            if each.name in self._inputs or each.name in signature.attrs
        ]
        self.names = {each.name for each in self.declared}
        self._defaults = {
            each.name: each.default
            for each in self.declared
            if each.default is not Parameter.empty
        }
        for name in self._defaults.keys() & signature.attrs.keys():
            if signature.attrs[name].item_kind == "type":  # it may be written `float`
                self._defaults[name] = signature.attrs[name].default
        for arg in signature.inputs:
            if arg.default is not None:  # `bind` gives it the dtype of the other inputs
                self._defaults[arg.name] = None
        # As in every wrapper, a required attr may also be given by position.
        self._by_position = [
            each.name
            for each in self.declared
            if each.kind is not Parameter.KEYWORD_ONLY
            or each.name not in self._defaults
        ]

    def bind(
        self, arguments: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[list[Any], dict[str, Any]]:
        """The inputs in the op's order, and the attrs by name."""
        given = dict(zip(self._by_position, arguments, strict=False), **keywords)
        values = self._defaults | given
        if len(given) < len(arguments) + len(keywords) or values.keys() != self.names:
            raise TypeError(f"{self._function}() {self._mistake(arguments, keywords)}")
        return [values.pop(name) for name in self._inputs], values

    def _mistake(self, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> str:
        if len(arguments) > (most := len(self._by_position)):
            return f"takes at most {most} positional arguments, got {len(arguments)}"
        by_position = self._by_position[: len(arguments)]
        for name in keywords:
            if name not in self.names:
                return f"got an unexpected keyword argument {name!r}"
            if name in by_position:
                return f"got multiple values for argument {name!r}"
        known = {*by_position, *keywords, *self._defaults}
        missing = (each.name for each in self.declared if each.name not in known)
        return f"missing required argument {next(missing)!r}"


def _wrapper_class(op: FunctionOp, signature: FunctionSignature, module: str) -> Any:
    """A class with the members that a generated wrapper has."""
    outputs, written = signature.public_outputs, signature.written
    base: type[wrappers.Op] = wrappers.MultiOutputOp if outputs else wrappers.NoOutputOp
    if len(outputs) == 1:
        base = wrappers.ListOutputOp if outputs[0].is_list else wrappers.SingleOutputOp

    def create(scope: Scope, /, *arguments: Any, **keywords: Any) -> Any:
        return op.create(scope, *arguments, **keywords)

    scope = Parameter(_unused("scope", op._parameters.names), Parameter.POSITIONAL_ONLY)
    vars(create)["__signature__"] = _signature([scope, *op._parameters.declared])
    create.__doc__, create.__qualname__ = written.__doc__, f"{written.__name__}.create"
    members: dict[str, Any] = {
        "__slots__": (),
        "__module__": module,
        "__doc__": written.__doc__,
        "__op_type__": op,
        "create": staticmethod(create),
    }
    for position, arg in enumerate(outputs):
        name = _unused(arg.name, {*dir(base), *members, *keyword.kwlist})
        members[name] = property(partial(_result, position))
    return type(signature.name.replace(">", "_"), (base,), members)


def _signature(parameters: Sequence[Parameter]) -> inspect.Signature:
    """`rng` has a default here, so a required parameter after it must be a keyword."""
    try:
        return inspect.Signature(parameters)
    except ValueError:
        start = next(i for i, x in enumerate(parameters) if x.default is not x.empty)
        rest = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters[start:]]
        return inspect.Signature([*parameters[:start], *rest])


def _result(position: int, wrapper: wrappers.Op) -> Any:
    return wrappers.results_of(wrapper)[position]


def _unused(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    return name

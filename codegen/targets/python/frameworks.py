"""The targets that give each op as a function of another framework's tensors."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from opwright.codegen.model.definitions import ArgDef, AttrDef, Definition
from opwright.codegen.model.library import Library, Op
from opwright.codegen.model.reference import deprecation_warning
from opwright.codegen.output.file import OutputFile
from opwright.codegen.targets.python import interface, names
from opwright.codegen.targets.python.annotations import Annotations
from opwright.codegen.targets.python.docstrings import Docstring, Item, docstring_of
from opwright.codegen.targets.python.formatting import Brackets, Code
from opwright.codegen.targets.python.interface import Interface, Parameter
from opwright.codegen.targets.python.modules import PYTHON
from opwright.codegen.targets.python.namespace import Namespace
from opwright.codegen.targets.python.packages import package_of


@dataclass(frozen=True)
class FrameworkTarget:
    """How generated code spells one framework's names."""

    name: str  # of its target, of the generated subpackage, and in `ow.to_<name>`
    title: str
    module: str  # as code refers to it
    tensor: str  # the module's class of tensors
    dtype: str  # its class of dtypes; empty if it uses NumPy's
    generator: str = ""  # its class of random generators; empty if it uses keys
    variable: str = ""  # its class of variables, if they are not tensors


FRAMEWORKS = {
    framework.name: framework
    for framework in (
        FrameworkTarget("torch", "PyTorch", "torch", "Tensor", "dtype", "Generator"),
        FrameworkTarget("jax", "JAX", "jax", "Array", ""),
        FrameworkTarget(
            "tensorflow",
            "TensorFlow",
            "tf",
            "Tensor",
            "DType",
            "random.Generator",
            "Variable",
        ),
    )
}


@dataclass(frozen=True)
class FrameworkFunction:
    """An op as a function. Strings are source text, except those of docs."""

    name: str
    framework: FrameworkTarget
    op: Op
    names: Namespace
    call: Interface
    result: Code
    docstring: Docstring
    deprecation: str | None


class _Annotations(Annotations):
    """Annotations with a framework's tensor class, which carries no dtype."""

    def __init__(
        self, op: Definition, namespace: Namespace, of: FrameworkTarget
    ) -> None:
        super().__init__(op, namespace)
        self._framework = of

    def input(self, arg: ArgDef) -> str:
        framework, module = self._framework, self._names[self._framework.module]
        classes = filter(None, (framework.tensor, framework.variable))
        if arg.is_rng:
            generator = f"{self._names['np']}.random.Generator"
            if framework.generator:
                generator += f" | {module}.{framework.generator}"
            seed = f"{self._names['int']} | {self._tensor}"
            return f"{generator} | {seed} | None"
        constant = "TensorLike" if self._takes_objects(arg) else "Numbers"
        tensors = " | ".join(f"{module}.{name}" for name in classes)
        one = f"{tensors} | {self._names['support']}.{constant}"
        return f"{self._names['Sequence']}[{one}]" if arg.is_list else one

    def attr(self, attr: AttrDef) -> str:
        if attr.item_kind != "type":
            return super().attr(attr)
        one = f"{self._names['support']}.DTypeLike"
        if self._framework.dtype:
            one = (
                f"{self._names[self._framework.module]}.{self._framework.dtype} | {one}"
            )
        return self.one_or_several(attr, one)

    def result(self) -> Code:
        each = [
            f"{self._names['list']}[{self._tensor}]" if arg.is_list else self._tensor
            for arg in self._op.public_outputs
        ]
        if len(each) > 1:
            return Brackets(f"{self._names['tuple']}[", each, "]")
        return each[0] if each else "None"

    def _takes_objects(self, arg: ArgDef) -> bool:
        """Strings, resources and variants are passed as `create` takes them."""
        typed_by = arg.type_attr or arg.type_list_attr
        attrs = (attr for attr in self._op.attrs if attr.name == typed_by)
        allowed = next((attr.allowed for attr in attrs), (arg.dtype,))
        return not allowed or not {"string", "resource", "variant"}.isdisjoint(allowed)

    @property
    def _tensor(self) -> str:
        return f"{self._names[self._framework.module]}.{self._framework.tensor}"


def among(targets: Container[object]) -> tuple[FrameworkTarget, ...]:
    """The frameworks whose targets are on."""
    return tuple(each for each in FRAMEWORKS.values() if each.name in targets)


def function_names(library: Library) -> dict[str, str]:
    """The name of each op's function, by the op's name."""
    wanted = (names.snake_case(op.class_name) for op in library.ops)
    return dict(zip(library.by_name, names.assign(wanted, {"support"}), strict=True))


def function_files(
    library: Library, framework: FrameworkTarget
) -> Iterator[OutputFile]:
    """A subpackage with a module for each function, so that each loads alone."""
    dialect, functions = replace(PYTHON, target=framework.name), function_names(library)
    for op in library.ops:
        name = functions[op.name]
        yield OutputFile(
            f"{framework.name}/_{name}.py",
            "python/function.py.jinja",
            dialect,
            {"op": op, "function": partial(function_of, op, name, framework)},
            op.definition.source,
            shortcuts={"names": "function.names"},
        )
    package = package_of(
        f"Every op of this library, as a function of {framework.title} tensors.",
        (),
        ((name, f"._{name}") for name in functions.values()),
        library.ops,
    )
    path = f"{framework.name}/__init__.py"
    yield OutputFile(path, "python/package.py.jinja", dialect, {"package": package})


def function_of(op: Op, name: str, framework: FrameworkTarget) -> FrameworkFunction:
    """The function of `op`, which is called `name`."""
    namespace = Namespace({name, op.class_name})
    namespace.import_relative(f"..{op.group}.{op.module}", op.class_name)
    types = _Annotations(op.definition, namespace, framework)
    parameters = interface.typed_parameters(op.definition, types, namespace)
    docs = docstring_of(interface.reference_of(op.definition), returns_op=False)
    if not framework.generator and _may_need_a_key(op.definition, parameters):
        key = ArgDef("rng", dtype="int64", is_rng=True)
        parameters += (Parameter(key.name, key, types.input(key), "None", False),)
        entry = Item(key.name, "A key for the op's random numbers, if it draws any.")
        docs = replace(docs, arguments=(*docs.arguments, entry))
    return FrameworkFunction(
        name=name,
        framework=framework,
        op=op,
        names=namespace,
        call=Interface(parameters),
        result=types.result(),
        docstring=docs,
        deprecation=deprecation_warning(op.definition),
    )


def _may_need_a_key(op: Definition, parameters: Sequence[Parameter]) -> bool:
    """Whether the op has no `rng`, but may draw from its context or a built-in op."""
    is_traced = op.is_composite and op.function
    has_rng = any(arg.is_rng for arg in op.inputs)
    has_rng |= any(each.name == "rng" for each in parameters)
    return (op.is_stateful or op.is_composite) and not (is_traced or has_rng)

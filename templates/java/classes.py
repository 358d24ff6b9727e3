"""An op's class in Java: its names, types and docs, for the templates to lay out."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from opwright import targets
from opwright.targets import ArgDef, AttrDef, Endpoint

from . import spelling
from .spelling import Imports

_LOCALS = ("scope", "options", "builder", "each")
_OF_AN_OP = ("op", "env", "create", "iterator", "spliterator")
_OF_AN_OPERAND = ("asOutput", "asTensor", "rank", "shape", "size", "type")
_WIDTH = 88  # of prose, within 100 columns


class Tag(NamedTuple):
    """The name and the text of a Javadoc tag such as `@param`."""

    name: str
    doc: str


@dataclass(frozen=True)
class JavaParameter:
    """An input, or an attr that `create` takes by position."""

    name: str
    type: str
    doc: str


@dataclass(frozen=True)
class Factory:
    """One overload of `create`."""

    type_parameters: list[Tag]  # such as "T extends TNumber"
    parameters: list[JavaParameter]  # between the scope and any options
    result: str
    arguments: list[str]  # with which an overload calls the first; empty for that one


@dataclass(frozen=True)
class JavaAttr:
    """How `create` sets an attr."""

    name: str  # of the variable, and of an option's field and setter
    key: str  # its name in the definition, as a literal
    type: str
    value: str  # what `setAttr` takes
    default: str  # of an option; "null" leaves it to TensorFlow
    is_nullable: bool
    varargs: str  # the type of the items, if a setter also takes them one by one
    doc: str


@dataclass(frozen=True)
class JavaOutput:
    """An output: a field, and the method of the same name."""

    name: str
    key: str
    element: str  # its dtype in the field, which is TType where Java has no other
    type: str  # what the method returns
    is_list: bool
    doc: str


class JavaClass:
    """The class of an endpoint, as a file with these `imports` refers to it.

    Whatever a property spells is imported, so a template reads only those it uses.
    """

    def __init__(self, endpoint: Endpoint, root: str, imports: Imports) -> None:
        self.op = op = endpoint.op
        self.imports = imports
        self.package = spelling.package_name(f"{root}.{endpoint.group}")
        self.name = spelling.class_name(endpoint.name)
        self._support = f"{spelling.package_name(root)}.OpSupport"
        free = [attr for attr in op.attrs if attr not in op.inferred_attrs]
        # As in TF Java, a dtype is passed by position even if it has a default.
        self._positional = [
            a for a in free if a in op.required_attrs or a.item_kind == "type"
        ]
        self._optional = [a for a in op.optional_attrs if a not in self._positional]
        self._inputs = [each for each in op.parameters if isinstance(each, ArgDef)]
        self._names = self._member_names()
        self._variables = self._type_variable_names()
        outputs = {self._names[arg]: arg for arg in op.outputs}
        parameters = {self._names[each]: each for each in op.parameters}
        self._constraints = targets.constraints(op, parameters, outputs, _shown)

    @property
    def doc(self) -> str:
        """The summary and the description, as Javadoc."""
        op = self.op
        notice = "" if op.definition.deprecation else targets.notice(op)
        return self._javadoc(f"{op.summary}\n\n{notice}\n\n{op.description}")

    @property
    def summary(self) -> str:
        return self._javadoc(self.op.summary)

    @property
    def deprecation(self) -> str:
        """The text of `@deprecated`; empty if the op is not."""
        is_deprecated = self.op.definition.deprecation
        return self._javadoc(targets.notice(self.op)) if is_deprecated else ""

    @property
    def throws(self) -> list[Tag]:
        return [
            Tag(spelling.exception(each.error, self.imports), doc)
            for each in self.op.definition.raises
            if (doc := self._javadoc(each.when))
        ]

    @property
    def node_name(self) -> str:
        """The default name of the operation in a graph."""
        return self.name.strip("_")

    @property
    def has_options(self) -> bool:
        return bool(self._optional)

    @property
    def support(self) -> str:
        return self.imports[self._support]

    @property
    def type_parameters(self) -> list[Tag]:
        """Those of the class, which are the dtypes of its outputs."""
        return self._type_parameters(self._class_variables)

    @property
    def factories(self) -> list[Factory]:
        """`create`, and an overload without the dtypes that have a default."""
        defaulted = [a for a in self._positional if a.default]
        return [self._factory(each) for each in ([], defaulted)[: 1 + bool(defaulted)]]

    @property
    def inputs(self) -> list[tuple[str, bool]]:
        """Each input's name and whether it is a list, in the definition's order."""
        return [(self._names[arg], arg.is_list) for arg in self.op.inputs]

    @property
    def attrs(self) -> list[JavaAttr]:
        return [self._attr(attr) for attr in self._positional]

    @property
    def options(self) -> list[JavaAttr]:
        return [self._attr(attr) for attr in self._optional]

    @property
    def outputs(self) -> list[JavaOutput]:
        return [self._output(arg) for arg in self.op.outputs]

    @property
    def _class_variables(self) -> list[str]:
        return list(dict.fromkeys(a.type_attr for a in self.op.outputs if a.type_attr))

    def _member_names(self) -> dict[ArgDef | AttrDef, str]:
        op = self.op
        is_operand = len(op.outputs) == 1 and not op.outputs[0].is_list
        inherited = {*spelling.OBJECT_METHODS, *_OF_AN_OP, *_OF_AN_OPERAND * is_operand}
        outputs = (spelling.member_name(arg.public_name) for arg in op.outputs)
        accessors = targets.distinct_names(
            (f"{name}Output" if name in inherited else name for name in outputs),
            spelling.RESERVED_VARIABLES,
        )
        parameters = targets.distinct_names(
            (spelling.member_name(each.public_name) for each in op.parameters),
            spelling.RESERVED_VARIABLES,
            {*_LOCALS, self.name},
        )
        members = (*op.parameters, *op.outputs)
        return dict(zip(members, parameters + accessors, strict=True))

    def _type_variable_names(self) -> dict[str, str]:
        """A dtype that only one parameter has needs no variable, just a wildcard."""
        used = [
            variable.name
            for variable in self.op.type_variables
            if variable.outputs or len(variable.inputs) > 1
        ]
        order = [arg.type_attr for arg in (*self.op.inputs, *self.op.outputs)]
        letters = (*"TUVWXYZ", *(f"T{number}" for number in range(len(used) + 1)))
        free = (letter for letter in letters if letter != self.name)
        return {name: next(free) for name in sorted(used, key=order.index)}

    def _type_parameters(self, attrs: Iterable[str]) -> list[Tag]:
        by_name, tags = {each.name: each for each in self.op.type_variables}, []
        for variable in map(by_name.__getitem__, attrs):
            bound = spelling.bound(variable.dtypes, self.imports)
            first = self._names[(*variable.inputs, *variable.outputs)[0]]
            declaration = f"{self._variables[variable.name]} extends {bound}"
            tags.append(Tag(declaration, f"the dtype of {{@code {first}}}"))
        return tags

    def _factory(self, omitted: list[AttrDef]) -> Factory:
        imports, dtypes = self.imports, dict(self._variables)
        arguments: dict[ArgDef | AttrDef, str] = {}
        for attr in omitted:
            default = attr.default.data if attr.default else None
            if not attr.is_list:
                dtype = spelling.dtype_type(default, imports)
                dtypes[attr.name] = dtype or spelling.bound(attr.allowed, imports)
            literal = spelling.literal(attr, default, imports)
            arguments[attr] = literal or f"({self._attr_type(attr, dtypes)}) null"
        members: list[ArgDef | AttrDef] = [*self._inputs, *self._positional]
        variables = dict.fromkeys([*self._class_variables, *self._variables])
        generic = [name for name in variables if all(a.name != name for a in omitted)]
        result = imports[f"{self.package}.{self.name}"]
        if self._class_variables:
            result += f"<{', '.join(dtypes[name] for name in self._class_variables)}>"
        passed = [arguments.get(each) or self._names[each] for each in members]
        return Factory(
            self._type_parameters(generic),
            [self._parameter(each) for each in members if each not in omitted],
            result,
            passed if omitted else [],
        )

    def _parameter(self, member: ArgDef | AttrDef) -> JavaParameter:
        if isinstance(member, AttrDef):
            declared = self._attr_type(member, self._variables)
        else:
            declared = f"{self.imports['Operand']}<{self._dtype(member)}>"
            if member.is_list:
                declared = f"Iterable<? extends {declared}>"
        return JavaParameter(self._names[member], declared, self._member_doc(member))

    def _dtype(self, arg: ArgDef) -> str:
        """The type argument of a tensor: a variable, a dtype or a wildcard."""
        if arg.type_list_attr:
            return "?"
        if arg.type_attr in self._variables:
            return self._variables[arg.type_attr]
        attr = self.op.definition.attr(arg.type_attr) if arg.type_attr else None
        allowed = attr.allowed if attr else ()
        known = spelling.dtype_type(arg.dtype, self.imports)
        return known or f"? extends {spelling.bound(allowed, self.imports)}"

    def _attr_type(self, attr: AttrDef, dtypes: Mapping[str, str]) -> str:
        if attr.name in dtypes:
            return f"Class<{dtypes[attr.name]}>"
        return spelling.attr_type(attr, self.imports)

    def _attr(self, attr: AttrDef) -> JavaAttr:
        imports, name, default = self.imports, self._names[attr], ""
        is_option = attr in self._optional
        if is_option and attr.default and attr not in self.op.inferred_attrs:
            default = spelling.literal(attr, attr.default.data, imports)
        has_varargs = is_option and attr.is_list
        return JavaAttr(
            name=name,
            key=spelling.string(attr.name),
            type=spelling.attr_type(attr, imports) if is_option else "",
            value=spelling.attr_value(attr, name, self._support, imports),
            default=default or "null",
            is_nullable=not default if is_option else _may_be_null(attr),
            varargs=spelling.item_type(attr, imports) if has_varargs else "",
            doc=self._member_doc(attr),
        )

    def _output(self, arg: ArgDef) -> JavaOutput:
        imports, dtype = self.imports, self._dtype(arg)
        declared = f"{imports['Output']}<{dtype}>"
        return JavaOutput(
            name=self._names[arg],
            key=spelling.string(arg.name),
            element=imports["TType"] if dtype.startswith("?") else dtype,
            type=f"{imports['List']}<{declared}>" if arg.is_list else declared,
            is_list=arg.is_list,
            doc=self._member_doc(arg),
        )

    def _member_doc(self, member: ArgDef | AttrDef) -> str:
        constraint = textwrap.fill(targets.javadoc(self._constraints[member]), _WIDTH)
        described = self._javadoc(member.description)
        is_block = described.endswith(("</pre>", "</ul>", "</ol>", "</table>"))
        return f"{described}\n{'<p>' * is_block}{constraint}".strip()

    def _javadoc(self, prose: str) -> str:
        """Prose has the definition's names, and is read beside Java's."""
        renamed: Mapping[str, str] = {
            f"`{member.public_name}`": f"`{name}`"
            for member, name in self._names.items()
        }
        return targets.javadoc(
            re.sub(r"`\w+`", lambda found: renamed.get(found[0], found[0]), prose)
        )


def _may_be_null(attr: AttrDef) -> bool:
    """A default such as complex64 has no class in TF Java, so null stands for it."""
    default = attr.default
    return bool(default and not spelling.literal(attr, default.data, Imports("")))


def _shown(attr: AttrDef, value: Any) -> str:
    """A default or an allowed value, as Markdown."""
    if attr.item_kind == "type" and not isinstance(value, tuple):
        return str(value)
    code = spelling.literal(attr, value, Imports("")).replace("`", r"\u0060")
    return f"`{code}`" if code else "the definition's"

"""Findings: the errors and warnings about an input, each with an id and location."""

from __future__ import annotations

import difflib
import enum
from collections.abc import Iterable
from dataclasses import dataclass


class Rule(enum.Enum):
    """The kinds of finding. Each name is a stable id, and its value describes it."""

    UNREADABLE = "A path is missing, holds no definitions, or cannot be read."
    BAD_ENCODING = "A text file is not UTF-8."
    LIMIT = "An input is past one of the stated limits."
    SYNTAX = "A file is not valid protobuf."
    UNKNOWN_FIELD = "A message has no such field."
    BAD_VALUE = "A field cannot hold this value."
    BAD_NAME = "The name of an op, argument, attr or endpoint is not allowed."
    DUPLICATE_OP = "Two definitions have one name."
    DUPLICATE_NAME = "Two inputs, outputs or attrs of an op have one name."
    BAD_ARG_TYPE = "An input or output does not have exactly one source of its dtype."
    BAD_ARG_FLAG = "An input or output has a flag, such as `saved`, that it cannot."
    UNKNOWN_ATTR = "An input or output refers to an attr that is not declared."
    WRONG_ATTR_KIND = "An input or output refers to an attr of the wrong type."
    BAD_ATTR_TYPE = "An attr's type does not exist."
    BAD_MINIMUM = "A minimum is missing, negative, or on an attr that cannot have one."
    BAD_ALLOWED_VALUES = "An attr's allowed values do not suit its type."
    BAD_DEFAULT = "A default breaks its attr's type, allowed values or minimum."
    BAD_FUNCTION = "A function's signature or docstring cannot be that of an op."
    GARBLED_DOCSTRING = "A docstring holds TeX, and lacks the `r` of a raw string."
    BAD_MODULE = "A Python module of definitions cannot be imported, or has no op."
    BAD_ARG_ORDER = "An overlay's `arg_order` does not list each input once."
    OVERLAY_WITHOUT_OP = "An overlay is for an op that is not defined."
    OVERLAY_WITHOUT_ARG = "An overlay names an argument that its op lacks."
    CONTESTED_METHOD = "Several ops claim one method of `Ops`."
    BAD_SETTING = "`[tool.opwright]` or an option is wrong."
    BAD_TEMPLATE = "A template fails, or does not give valid Python."
    BAD_TARGET = "A target is not found, or its `target.toml` or a path is wrong."
    BAD_KERNELS = "The kernel package cannot be imported."
    BAD_CATALOG = "A file of translations is not in gettext's PO format."
    BAD_TRANSLATION = "A translation loses or alters code, a formula, a link or a name."
    BROKEN_LINK = "A page of the manual links to a file that does not exist."
    SITE_FAILED = "The site cannot be built or served."
    FOREIGN_FILE = "A file that opwright did not write is in the way."
    OUTPUT_CLASH = "The output holds the files of another library or target."
    UNWRITABLE = "The output cannot be written."

    # `check` and `show`
    UNKNOWN_OP = "An op that was asked for is not defined."
    MISSING_DOCS = "An op has no summary, or an argument has no description."
    UNUSED_ATTR = "No input, output or function of an op uses one of its attrs."
    NO_KERNEL = "An op has no kernel, or a composite has no body."
    KERNEL_WITHOUT_OP = "A kernel, shape rule or body is for no op that can use it."
    MISPLACED_KERNEL = "A function is in a module that its op's wrapper does not load."
    KERNEL_MISMATCH = "A function's parameters disagree with its op's definition."
    KERNEL_DTYPE = "An allowed dtype has no kernel, or none that Numba can compile."
    BAD_FORMULA = "A formula is not TeX that a site can set."
    FAILED_EXAMPLE = "An example raises, or does not give what it shows."

    # `init`, `new` and `import`
    FILE_EXISTS = "Writing a file would lose what it holds."
    BAD_SPEC = "A signature such as `x: N * T` cannot be read."
    BAD_CPP = "C++ text cannot be read as a declaration."
    UNRESOLVED = "A declaration uses a macro, constant or call that is not known."
    CONDITIONAL = "A declaration depends on an `#if` that cannot be decided."
    NO_DECLARATIONS = "A C++ file declares no op."

    # `diff`
    OP_REMOVED = "An op is gone."
    OP_KIND_CHANGED = "A primitive op became a composite, or the reverse."
    ARG_CHANGED = "An input or output was added, removed, moved or retyped."
    ARG_RENAMED = "An input or output has another name."
    ATTR_REMOVED = "An attr is gone."
    ATTR_RETYPED = "An attr has another type."
    ATTR_NARROWED = "An attr no longer allows some value."
    MINIMUM_RAISED = "An attr has a higher minimum."
    REQUIRED_ATTR_ADDED = "A new attr has no default."
    DEFAULT_CHANGED = "An attr has another default, or has lost it."
    ATTRS_REORDERED = "Attrs that callers pass by position are in another order."
    OP_MOVED = "An op's class has another import path."
    METHOD_REMOVED = "An op has lost a method of `Ops`."
    PARAMETER_CHANGED = "A parameter of `create` has another name or place, or none."
    METHOD_ADDED = "An op has a new method of `Ops`."
    ARG_WIDENED = "An input or output is more general, and by default what it was."
    ARG_ADDED = "An optional input, or a saved output, is new."
    OP_ADDED = "An op is new."
    ATTR_ADDED = "A new attr has a default."
    ATTR_WIDENED = "An attr allows more values, or has a lower minimum."
    DEFAULT_ADDED = "An attr that was required has a default."
    STATEFUL_CHANGED = "An op became stateful, or ceased to be."


@dataclass(frozen=True, order=True)
class Location:
    """A place in a file. Lines and columns count from 1; 0 means the whole file."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}" if self.line else self.file


@dataclass(frozen=True)
class Finding:
    """One problem. Unless it is a `warning`, nothing is generated."""

    location: Location
    rule: Rule
    message: str
    warning: bool = False

    def __str__(self) -> str:
        severity = "warning: " if self.warning else ""
        return f"{self.location}: {severity}{self.rule.name}: {self.message}"

    def as_json(self) -> dict[str, object]:
        """What `--format json` prints."""
        return {
            "id": self.rule.name,
            "severity": "warning" if self.warning else "error",
            **vars(self.location),
            "message": self.message,
        }


class BadInput(Exception):
    """Stops a run. It carries all findings, sorted by file and line."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = in_order(findings)

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))


def in_order(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Each finding once, by file and line."""
    return tuple(sorted(dict.fromkeys(findings), key=lambda each: each.location))


def stop_on_errors(findings: Iterable[Finding]) -> None:
    """Raises `BadInput` with the findings that are not warnings, if there are any."""
    if errors := [each for each in findings if not each.warning]:
        raise BadInput(*errors)


def choices(word: str, allowed: Iterable[str], label: str = "allowed") -> str:
    """A hint for a wrong `word`: the closest match, or else all allowed values."""
    by_folded = {each.casefold(): each for each in allowed}
    if near := difflib.get_close_matches(word[:200].casefold(), by_folded, n=1):
        return f"did you mean {by_folded[near[0]]}?"
    return f"{label}: {', '.join(by_folded.values()) or 'none'}"

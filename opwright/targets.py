"""What the `filters.py` of a target may import: the model's types, and helpers.

The built-in `cpp` and `java` targets use nothing else of opwright.
"""

from opwright.codegen.model.definitions import ArgDef, AttrDef
from opwright.codegen.model.library import Endpoint, Family, Group, Library, Op
from opwright.codegen.model.names import assign as distinct_names
from opwright.codegen.model.names import avoiding
from opwright.codegen.model.type_variables import TypeVariable, dtype_class
from opwright.codegen.targets.doc_comments import html, javadoc, plain_text
from opwright.codegen.targets.helpers import (
    camel_case,
    constraints,
    deprecation_message,
    listed,
    notice,
    pascal_case,
    snake_case,
)
from opwright.opdefs.schema.dtypes import to_enum_name as dtype_enum

__all__ = [
    "ArgDef",
    "AttrDef",
    "Endpoint",
    "Family",
    "Group",
    "Library",
    "Op",
    "TypeVariable",
    "avoiding",
    "camel_case",
    "constraints",
    "deprecation_message",
    "distinct_names",
    "dtype_class",
    "dtype_enum",
    "html",
    "javadoc",
    "listed",
    "notice",
    "pascal_case",
    "plain_text",
    "snake_case",
]

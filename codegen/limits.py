"""The limits on input, all far above real use. docs/definitions.md states them."""

from typing import Final

FILE_BYTES: Final = 64 * 2**20
NESTING: Final = 100
NAME_LENGTH: Final = 128  # names become file names
GROUP_DEPTH: Final = 8
MEMBERS: Final = 1000  # the inputs, outputs and attrs of one op, together
TENSOR_ELEMENTS: Final = 2**16  # of a default, which is spelled out in the wrapper
# Parsing stops after so many errors: the file is then not a definition at all.
ERRORS_IN_AN_OP: Final = 20
DAMAGED_OPS: Final = 2000
CPP_BYTES: Final = 8 * 2**20  # of a C++ file or header
MACRO_TOKENS: Final = 500_000  # that the macros of one C++ file expand to
HEADER_CHARACTERS: Final = 2**14  # of `license-header`

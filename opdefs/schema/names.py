"""How an op's name is spelled as a function, by the generator and the runtime alike."""

import re

_WORD_START = re.compile(
    r"""
      (?<=[a-z])(?=[A-Z])               # Mat|Mul
    | (?<=[A-Z0-9])(?=[A-Z][a-z])       # LRN|Grad, Conv2D|Backprop, L2|Loss
    | (?<=[A-Z0-9])(?=V[0-9])           # LRN|V2, Conv2D|V2
    """,
    re.VERBOSE,
)


def snake_case(name: str) -> str:
    """`AvgPool3DGrad` gives `avg_pool3d_grad`, and `Acme>Blur` gives `acme_blur`."""
    return _WORD_START.sub("_", name).replace(">", "_").lower()

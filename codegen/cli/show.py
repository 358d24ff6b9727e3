"""`opwright show`: prints one op's signature, docs and kernel status."""

from pathlib import Path
from typing import Annotated

import typer

from opwright import opdefs
from opwright.codegen import pipeline
from opwright.codegen.cache import user_cache
from opwright.codegen.cli import options
from opwright.codegen.findings import BadInput
from opwright.codegen.model import lookup
from opwright.codegen.settings import Settings, resolve_settings

_BUILT_IN = Settings(
    definitions=(Path(opdefs.__file__).parent,),
    out=Path(opdefs.__file__).parents[1] / "generated",
    package="opwright.generated",
    kernels="opwright.runtime.kernels",
)


def show(
    name: Annotated[
        str,
        typer.Argument(
            metavar="OP",
            help="An op, a method such as math.add, or another name such as torch.cat.",
        ),
    ],
    definitions: options.Definitions = None,
    api_defs: options.ApiDefs = None,
    kernels: options.Kernels = None,
    keep_last: options.KeepLast = False,
) -> None:
    """Print an op's signature, docs and kernel status."""
    from opwright.codegen.cli.describe import describe

    given = {"api_defs": api_defs, "kernels": kernels, "keep_last": keep_last}
    if definitions:
        out = Path("_shown")
        places = [options.settings_from(definitions=definitions, out=out, **given)]
    elif resolve_settings().definitions:
        places = [options.settings_from(**given), _BUILT_IN]
    else:
        places = [_BUILT_IN]
    loaded = []
    with user_cache() as cache:
        for settings in places:
            library = pipeline.load_library(settings, cache)
            if op := lookup.find_op(name, library):
                print(describe(op, library, settings, cache))
                return
            loaded.append((settings, library))
        for settings, library in loaded:
            if found := lookup.ops_known_as(name, library):
                print(describe(found[0], library, settings, cache))
                if found[1:]:
                    print(f"\nSee also {', '.join(op.name for op in found[1:])}.")
                return
    ops = [op for _, library in loaded for op in library.ops]
    names = (op.name for op in ops)
    raise BadInput(lookup.unknown_op(name, names, lookup.other_names(ops)))

"""`opwright docs`: builds a library's reference as a static site."""

import sys
import time
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from opwright.codegen import pipeline
from opwright.codegen.cli import options, terminal
from opwright.codegen.cli.terminal import counted

_EXTRA = ("zensical", "latex2mathml", "nh3")


def docs(
    definitions: options.Definitions = None,
    api_defs: options.ApiDefs = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The site goes into DIR/LANG/.")
    ] = Path("site"),
    lang: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CODE", help="A language; en if none is given. Repeat it for more."
        ),
    ] = None,
    templates: options.Templates = None,
    keep_last: options.KeepLast = False,
    serve: Annotated[
        bool, typer.Option("--serve", help="Then show the site on this computer.")
    ] = False,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="For --serve; 0 takes a free one.")
    ] = 8000,
) -> None:
    """Build the reference as a searchable site that works offline."""
    if missing := [name for name in _EXTRA if find_spec(name) is None]:
        print(
            "opwright docs needs the `docs` extra. In opwright's checkout, run\n"
            '    pip install ".[docs]"\n'
            f"or install what is missing:\n    pip install {' '.join(missing)}",
            file=sys.stderr,
        )
        raise typer.Exit(1)
    from opwright.codegen.site import build, preview

    started = time.perf_counter()
    languages = options.languages_from(lang or ["en"])
    settings = options.reference_settings(definitions, api_defs, keep_last, templates)
    library = pipeline.load_library(settings)
    terminal.report(library.warnings)
    terminal.report(build.build_site(library, settings, languages, out))
    print(
        f"Built the site of {counted(len(library.ops), 'op')} in "
        f"{', '.join(str(out / each.code) for each in languages)} "
        f"({time.perf_counter() - started:.1f} s)"
    )
    if serve:
        preview.serve(out, port, languages[0].code)

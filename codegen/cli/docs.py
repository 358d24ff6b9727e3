"""`opwright docs`: builds a library's reference as a static site."""

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from opwright.codegen import pipeline
from opwright.codegen.cli import options, terminal
from opwright.codegen.cli.terminal import counted
from opwright.codegen.findings import BadInput
from opwright.codegen.model.selection import selected
from opwright.codegen.settings import Settings

if TYPE_CHECKING:
    from opwright.codegen.translation.languages import Language

_SITE = Path("site")
_EXTRA = ("zensical", "nh3", "snowballstemmer")


def docs(
    definitions: options.Definitions = None,
    api_defs: options.ApiDefs = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The site goes into DIR/LANG/.")
    ] = _SITE,
    lang: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CODE", help="A language; en if none is given. Repeat it for more."
        ),
    ] = None,
    templates: options.Templates = None,
    keep_last: options.KeepLast = False,
    serve: Annotated[
        bool,
        typer.Option("--serve", help="Show the site, and rebuild it on each save."),
    ] = False,
    port: Annotated[
        int,
        typer.Option(
            metavar="NUMBER", min=0, max=65535, help="For --serve; 0 takes a free one."
        ),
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
    languages = options.languages_from(lang or ["en"])
    if out == _SITE:
        definitions = options.whole_library(definitions)
    read_settings = partial(
        options.reference_settings, definitions, api_defs, keep_last, templates
    )
    if serve:
        _serve(read_settings, languages, out, port)
    else:
        _build(read_settings(), languages, out)


def _build(settings: Settings, languages: Sequence["Language"], out: Path) -> None:
    from opwright.codegen.site import build

    started = time.perf_counter()
    library = pipeline.load_library(settings)
    terminal.report(library.warnings)
    library = selected(library, settings.ops, settings.groups)
    terminal.report(build.build_site(library, settings, languages, out))
    print(
        f"Built the site of {counted(len(library.ops), 'op')} in "
        f"{', '.join(str(out / each.code) for each in languages)} "
        f"({time.perf_counter() - started:.1f} s)"
    )


def _serve(
    read_settings: Callable[[], Settings],
    languages: Sequence["Language"],
    out: Path,
    port: int,
) -> None:
    from opwright.codegen.cli.watch import keep_generating
    from opwright.codegen.site import preview

    first, is_built = languages[0].code, False

    def rebuild(_: Settings) -> None:
        nonlocal is_built
        try:
            _build(read_settings(), languages, out)
        except BadInput as error:
            terminal.report(error.findings)
            if not is_built:
                raise typer.Exit(1) from None
            print("The site stays as it was")
            return
        server.reload_pages()
        if not is_built:
            print(f"Serving at {server.address}/{first}/ (Ctrl-C ends)")
        is_built = True

    with preview.serving(out, port, first) as server:
        # The pages say which ops have kernels, so watch the kernels too.
        keep_generating(
            lambda: replace(read_settings(), coverage=True), rebuild, is_site=True
        )

"""`opwright generate`: writes a library's package, or checks that it is up to date."""

import ast
import re
import time
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from opwright.codegen import pipeline
from opwright.codegen.cache import tool_versions, user_cache
from opwright.codegen.cli import options, terminal
from opwright.codegen.cli.terminal import counted
from opwright.codegen.output import write
from opwright.codegen.settings import BUILT_IN_TARGETS, Settings, target_from
from opwright.codegen.targets.choice import Targets


def generate(
    definitions: options.Definitions = None,
    api_defs: options.ApiDefs = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The generated package's folder.")
    ] = None,
    package: Annotated[
        str | None,
        typer.Option(metavar="MODULE", help="The package's name, for its reference."),
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME|DIR",
            help=f"What to write: {', '.join(BUILT_IN_TARGETS)}, or a folder of "
            "templates. Repeat it for more. The default is python and docs.",
        ),
    ] = None,
    kernels: options.Kernels = None,
    templates: options.Templates = None,
    keep_last: options.KeepLast = False,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; exit 1 if a file is stale.")
    ] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Generate again on each save, until Ctrl-C.")
    ] = False,
) -> None:
    """Write typed wrappers and reference pages, or the files of other targets."""
    read_settings = partial(
        options.settings_from,
        definitions=definitions,
        api_defs=api_defs,
        out=out,
        package=package,
        targets=[target_from(each) for each in target or ()],
        kernels=kernels,
        templates=templates,
        keep_last=keep_last,
    )
    if watch and check:
        raise typer.BadParameter("--watch writes files, and --check must not")
    is_partial = bool(target)
    if watch:
        from opwright.codegen.cli.watch import keep_generating

        keep_generating(read_settings, partial(regenerate, is_partial=is_partial))
    elif not check:
        regenerate(read_settings(), is_partial)
    elif not is_up_to_date(read_settings(), is_partial):
        raise typer.Exit(1)


def regenerate(settings: Settings, is_partial: bool = False) -> None:
    """Writes what changed, and says so in one line. Raises `BadInput`."""
    started = time.perf_counter()
    ops, files, owned = _render(settings, is_partial)
    changes = write.write(settings.out, files, owned)
    written = len(changes.missing) + len(changes.outdated)
    print(
        f"Generated {counted(ops, 'op')} in {settings.out}: {counted(written, 'file')} "
        f"written, {len(files) - written:,} unchanged, "
        f"{len(changes.obsolete):,} removed ({time.perf_counter() - started:.1f} s)"
    )


def is_up_to_date(settings: Settings, is_partial: bool = False) -> bool:
    """Names each file that `regenerate` would change. Raises `BadInput`."""
    ops, files, owned = _render(settings, is_partial)
    changes = write.compare(settings.out, files, owned)
    if not changes:
        print(f"{settings.out} is up to date: {counted(ops, 'op')}")
        return True
    for state, paths in vars(changes).items():
        for path in paths:
            print(f"{settings.out / path}: {state}")
    for tool, version in _recorded_versions(settings.out).items():
        if (current := tool_versions().get(tool, version)) != version:
            print(f"{settings.out} was made by {tool} {version}, and this is {current}")
    print(f"{counted(len(changes), 'stale file')}; run `opwright generate`")
    return False


def _render(
    settings: Settings, is_partial: bool
) -> tuple[int, dict[str, str], set[str] | None]:
    """The number of ops, the files, and the targets whose other files are obsolete.

    That is any target if the project lists its own, and `--target` picks no others.
    """
    targets = Targets(settings)
    with user_cache() as cache:
        library = pipeline.load_library(settings, cache)
        terminal.report(library.warnings)
        for name, ops in targets.left_out(library).items():
            listed = ", ".join(op.name for op in ops)
            print(f"{name} leaves out {counted(len(ops), 'op')}: {listed}")
        with terminal.progress_bar("Rendering") as progress:
            files = pipeline.files_of(
                library, settings, cache=cache, parallel=True, progress=progress
            )
    owned = None if settings.targets and not is_partial else targets.names
    return len(library.ops), files, owned


def _recorded_versions(out: Path) -> dict[str, str]:
    """The tool versions in `__init__.py`, read as text since it may not import."""
    try:
        found = re.search(
            r"made_by=(\{[^}]*\})", (out / "__init__.py").read_text("utf-8")
        )
        return dict(ast.literal_eval(found[1])) if found else {}
    except (OSError, SyntaxError, TypeError, ValueError):
        return {}

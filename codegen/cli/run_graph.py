"""`opwright run`: runs a saved model, or describes it."""

import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

import opwright as ow
from opwright.codegen.files import protect_inputs


def run(
    model: Annotated[
        Path,
        typer.Argument(
            metavar="MODEL",
            help="A SavedModel, checkpoint, TensorFlow.js model or frozen graph.",
        ),
    ],
    signature: Annotated[
        str | None, typer.Option(metavar="NAME", help="The signature to run.")
    ] = None,
    feed: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE",
            help="A literal, FILE.npy, or @FILE for its bytes. Repeatable.",
        ),
    ] = None,
    fetch: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A tensor to compute. Repeatable."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE.npz", help="Save the results instead of printing."),
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Run nothing; exit 1 if an op cannot run.")
    ] = False,
    tag: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A tag of the graph to use. Repeatable."),
    ] = None,
    library: Annotated[
        list[str] | None,
        typer.Option(metavar="MODULE", help="A generated package to take ops from."),
    ] = None,
    assets: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="A folder whose files the model may read."),
    ] = None,
    engine: Annotated[
        str, typer.Option(metavar="numpy|tensorflow", help="What runs the model.")
    ] = "numpy",
    optimize: Annotated[
        bool, typer.Option(help="Optimise the graph, or run each node by its kernel.")
    ] = True,
    profile: Annotated[
        bool, typer.Option("--profile", help="Also print the time by op and by node.")
    ] = False,
    trace: Annotated[
        Path | None,
        typer.Option(metavar="FILE.json", help="Save the profile as a Chrome trace."),
    ] = None,
) -> None:
    """Run a saved model or, with nothing to run, describe it."""
    from opwright.runtime.formats import arrays
    from opwright.runtime.session.command import Command

    if signature and fetch:
        raise typer.BadParameter("give --signature or --fetch, not both")
    if check and (out or profile or trace):
        option = "--out" if out else "--trace" if trace else "--profile"
        raise typer.BadParameter(f"--check runs nothing, so has nothing for {option}")
    if out and trace and out.resolve() == trace.resolve():
        raise typer.BadParameter("--out and --trace name the same file")
    feeds, outs = _feeds(feed or []), [path for path in (out, trace) if path]
    protect_inputs(outs, [model, *filter(None, map(arrays.file_in, feeds.values()))])
    try:
        try:
            command = Command(
                model, tag, library or (), assets, engine=engine, optimize=optimize
            )
            if check or not (signature or fetch or feed or outs or profile):
                _describe(command.describe(signature, fetch or (), list(feeds)), check)
                return
            if not (signature or fetch or command.has_signatures):
                raise typer.BadParameter(
                    "the model has no signature, so give a --fetch"
                )
            with ow.profile() if profile or trace else nullcontext() as recorded:
                results = command.run(signature, fetch or (), feeds)
        except ow.OpError as error:
            raise error.within(str(model)) from None
        protect_inputs(outs, command.files)
        if out:
            arrays.write_results(out, results)
        if recorded and trace:
            recorded.save(trace)
    except ow.OpError as error:
        print(error, file=sys.stderr)
        raise typer.Exit(1) from None
    _print(results, with_values=not out)
    if profile:
        print(recorded, file=sys.stderr)


def _feeds(feeds: list[str]) -> dict[str, str]:
    values = {}
    for feed in feeds:
        name, equals, value = feed.partition("=")
        if not (name and equals):
            raise typer.BadParameter(
                f"--feed takes NAME=LITERAL, NAME=FILE.npy or NAME=@FILE, got {feed!r}"
            )
        if name in values:
            raise typer.BadParameter(f"--feed names {name!r} twice")
        values[name] = value
    return values


def _describe(paragraphs: Iterable[tuple[str, bool]], check: bool) -> None:
    all_run = True
    for text, runs in paragraphs:
        print(text)
        all_run &= runs
    if check and not all_run:
        raise typer.Exit(1)


def _print(results: dict[str, Any], with_values: bool) -> None:
    for name, value in results.items():
        print(f"{name}  {value.dtype}  shape {value.shape}")
        if with_values:
            print(value)

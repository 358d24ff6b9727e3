"""`opwright run`: runs a saved graph, or describes it."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import opwright as ow


def run(
    graph: Annotated[
        Path, typer.Argument(metavar="GRAPH", help="A GraphDef file, binary or text.")
    ],
    feed: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=FILE.npy", help="A value for a tensor. Repeatable."),
    ] = None,
    fetch: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A tensor to compute. Repeatable."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE.npz", help="Save the results instead of printing."),
    ] = None,
    library: Annotated[
        list[str] | None,
        typer.Option(metavar="MODULE", help="A generated package to take ops from."),
    ] = None,
) -> None:
    """Run a saved graph or, with no --fetch, describe it."""
    if not fetch and (feed or out):
        raise typer.BadParameter("--feed and --out need at least one --fetch")
    files = _feed_files(feed or [])
    try:
        loaded = ow.Graph.load(graph, library or ())
        if fetch:
            _run(loaded, graph, files, fetch, out)
        else:
            from opwright.runtime.session.summary import summary

            print(summary(loaded))
    except ow.OpError as error:
        print(error, file=sys.stderr)
        raise typer.Exit(1) from None


def _feed_files(feeds: list[str]) -> dict[str, Path]:
    files = {}
    for feed in feeds:
        name, _, file = feed.partition("=")
        if not (name and file):
            raise typer.BadParameter(f"--feed takes NAME=FILE.npy, got {feed!r}")
        if name in files:
            raise typer.BadParameter(f"--feed names {name!r} twice")
        files[name] = Path(file).expanduser()
    return files


def _run(
    graph: "ow.Graph",
    source: Path,
    files: dict[str, Path],
    fetches: list[str],
    out: Path | None,
) -> None:
    from opwright.runtime.saved import arrays

    feeds = {name: arrays.read_feed(file) for name, file in files.items()}
    try:
        values = ow.Session(graph).run(fetches, feeds)
    except ow.OpError as error:
        raise error.within(str(source)) from None
    pairs = zip(fetches, values, strict=True)
    results = {name: value for name, value in pairs if value is not None}
    if out:
        arrays.write_results(out, results)
    for name, value in results.items():
        print(f"{name}  {value.dtype}  shape {value.shape}")
        if not out:
            print(value)

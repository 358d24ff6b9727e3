"""Runs the generator's stages: read, validate, lay out, render and format.

Only `output.write` touches the output folder. To work in memory:

    library = library_from([Source("<text>", "ops.pbtxt", text)])
    files = files_of(library, Settings(package="mine", targets=("python",)))
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import chain

from opwright.codegen.cache import NO_CACHE, DiskCache
from opwright.codegen.findings import BadInput, Finding, Location, Rule, stop_on_errors
from opwright.codegen.frontends.opdef import read
from opwright.codegen.frontends.reading import definitions_in
from opwright.codegen.frontends.sources import Source, find_sources
from opwright.codegen.model import layout, validate
from opwright.codegen.model.definitions import Definition
from opwright.codegen.model.library import Library
from opwright.codegen.model.overlays import apply_overlays
from opwright.codegen.mounting import forget_modules, import_roots, make_importable
from opwright.codegen.output.file import OutputFile
from opwright.codegen.output.marks import with_header
from opwright.codegen.output.produce import Progress
from opwright.codegen.settings import Settings
from opwright.codegen.targets.choice import Targets, texts_of
from opwright.codegen.targets.docs.pages import Status
from opwright.codegen.targets.python import frameworks
from opwright.codegen.targets.python.names import RESERVED
from opwright.opdefs.schema.dtypes import NAMES


def load_library(settings: Settings, cache: DiskCache = NO_CACHE) -> Library:
    """The library in the files that `settings` name. Raises `BadInput`."""
    findings: list[Finding] = []
    definitions = find_sources(settings.definitions, findings, import_roots(settings))
    overlays = chain.from_iterable(
        find_sources([p], findings) for p in settings.api_defs
    )
    merged = valid_definitions(
        definitions, overlays, findings, settings.keep_last, cache
    )
    stop_on_errors(findings)
    return layout.lay_out(merged, RESERVED, findings)


def library_from(
    definitions: Iterable[Source], overlays: Iterable[Source] = ()
) -> Library:
    """The library that sources in memory define. Raises `BadInput` with all errors."""
    findings: list[Finding] = []
    merged = valid_definitions(definitions, overlays, findings)
    stop_on_errors(findings)
    return layout.lay_out(merged, RESERVED, findings)


def valid_definitions(
    definitions: Iterable[Source],
    overlays: Iterable[Source],
    findings: list[Finding],
    keep_last: bool = False,
    cache: DiskCache = NO_CACHE,
) -> list[Definition]:
    """The valid definitions, with overlays applied. Problems go to `findings`."""
    parsed = definitions_in(definitions, findings, cache)
    by_name = validate.distinct(parsed, keep_last, findings)
    invalid = set()
    for op in by_name.values() if keep_last else parsed:
        if problems := _problems(op, cache):
            findings += problems
            invalid.add(op.name)
    valid = {name: op for name, op in by_name.items() if name not in invalid}
    changes = read.read_overlays(overlays, findings, cache)
    return apply_overlays(
        valid, (o for o in changes if o.name not in invalid), findings
    )


def _problems(op: Definition, cache: DiskCache) -> list[Finding]:
    """Validates `op`, unless the cache knows that the same message is valid."""
    if not op.encoded or op.origin.is_damaged:
        return list(validate.validate(op))
    # The message holds a double only to the precision of a float.
    values = [each.default for each in op.inputs if each.default]
    for attr in op.attrs:
        if attr.item_kind in ("float", "double", "complex"):
            values += filter(None, (attr.default, attr.allowed_values))
    key = cache.key("valid", op.encoded.hex(), repr(values))
    if cache.get(key) is not None:
        return []
    if not (problems := list(validate.validate(op))):
        cache.put(key, b"")
    return problems


def files_of(library: Library, settings: Settings) -> dict[str, str]:
    """The text of every generated file, by its path within the package."""
    files = Targets(settings).files(library, lambda: statuses_of(library, settings))
    return render(files, settings)


def render(
    files: Sequence[OutputFile],
    settings: Settings,
    *,
    cache: DiskCache = NO_CACHE,
    parallel: bool = False,
    progress: Progress | None = None,
) -> dict[str, str]:
    """The text of each planned file by its path, below any licence header."""
    texts = texts_of(files, settings.templates, cache, parallel, progress)
    if header := settings.license_header:
        return {f.path: with_header(f, texts[f.path], header) for f in files}
    return texts


def statuses_of(library: Library, settings: Settings) -> dict[str, Status]:
    """Which ops have a kernel and a gradient; empty unless `coverage` is set."""
    homes = library.function_modules
    if not (settings.coverage and (settings.kernels or homes)):
        return {}
    from opwright.runtime.ops import inventory

    make_importable(settings)
    try:
        for module in homes:  # import them again, since `--watch` may have seen an edit
            inventory.forget(module)
            forget_modules(module)
        found = inventory.coverage(settings.kernels) if settings.kernels else {}
        for op in library.ops:
            if path := op.definition.function:
                found[op.name] = inventory.function_coverage(path, op.name)
    except Exception as error:  # importing runs the user's code
        message = (
            f"`coverage` imports this, which raised {type(error).__name__}: {error}"
        )
        place = Location(settings.kernels or homes[0])
        raise BadInput(Finding(place, Rule.BAD_KERNELS, message)) from None
    statuses = {}
    for op in library.ops:
        has = found.get(op.name, inventory.Coverage(kernel=False, gradient=False))
        unsupported = _unserved(op.definition, has.serves)
        others = tuple(
            (frameworks.FRAMEWORKS[name].title, device)
            for name, device in has.framework_kernels
        )
        statuses[op.name] = Status(has.kernel, has.gradient, unsupported, others)
    return statuses


def _unserved(
    op: Definition, serves: Callable[[str, str], bool]
) -> tuple[tuple[str, str], ...]:
    return tuple(
        (attr.name, dtype)
        for attr in op.attrs
        if attr.kind == "type"
        for dtype in attr.allowed or NAMES
        if not serves(attr.name, dtype)
    )

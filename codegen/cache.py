"""The on-disk cache of parsed definitions and rendered files, keyed by content."""

from __future__ import annotations

import hashlib
import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import platformdirs

import opwright

_MAX_BYTES = 256 * 2**20


class DiskCache:
    """A key-value store in SQLite. If the database fails, it acts as an empty one."""

    def __init__(self, database: sqlite3.Connection | None = None) -> None:
        self._database = database
        self._new: dict[bytes, bytes] = {}

    def key(self, *parts: str) -> bytes:
        """The key of a result that depends on `parts` and on the tools."""
        if self._database is None:
            return b""
        digest = hashlib.sha256(_toolchain())
        for part in parts:
            digest.update(f"{len(part)}:{part}".encode(errors="surrogatepass"))
        return digest.digest()

    def get(self, key: bytes) -> bytes | None:
        if self._database is None:
            return None
        try:
            query = "SELECT value FROM results WHERE key = ?"
            row = self._database.execute(query, (key,)).fetchone()
        except sqlite3.Error:
            return None
        return row[0] if row else None

    def put(self, key: bytes, value: bytes) -> None:
        if self._database is not None:
            self._new[key] = value

    def save(self) -> None:
        """Stores what was `put`, in one short transaction."""
        if self._database is not None and self._new:
            with suppress(sqlite3.Error), self._database as transaction:
                statement = "INSERT OR REPLACE INTO results VALUES (?, ?)"
                transaction.executemany(statement, self._new.items())
            self._new.clear()


NO_CACHE = DiskCache()


def cache_folder() -> Path:
    """OPWRIGHT_CACHE_DIR, or else the user's cache folder."""
    chosen = os.environ.get("OPWRIGHT_CACHE_DIR")
    return Path(chosen or platformdirs.user_cache_dir("opwright"))


@contextmanager
def user_cache() -> Iterator[DiskCache]:
    """Opens the cache in `cache_folder()`, and saves it afterwards."""
    database = _connect(cache_folder() / "results.sqlite")
    if database is None:
        yield NO_CACHE
        return
    with closing(database):
        results = DiskCache(database)
        try:
            yield results
        finally:
            results.save()


@cache
def tool_versions() -> dict[str, str]:
    """The versions that decide how generated code looks. Each package records them."""
    return {"opwright": opwright.__version__, "black": metadata.version("black")}


def _connect(file: Path) -> sqlite3.Connection | None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.exists() and file.stat().st_size > _MAX_BYTES:
            file.unlink()
        database = sqlite3.connect(file)
        database.execute("CREATE TABLE IF NOT EXISTS results (key PRIMARY KEY, value)")
    except (OSError, sqlite3.OperationalError):
        return None
    except sqlite3.DatabaseError:  # damaged: the next run starts afresh
        with suppress(OSError):
            file.unlink()
        return None
    return database


@cache
def _toolchain() -> bytes:
    """Hashes the tools' versions and our own source, which changes in a checkout."""
    libraries = [metadata.version(name) for name in ("jinja2", "protobuf")]
    digest = hashlib.sha256(repr((sys.version, tool_versions(), libraries)).encode())
    here = Path(__file__).resolve().parent
    for folder in (here, here.parent / "opdefs" / "schema"):
        for file in sorted(folder.rglob("*.py")):
            if file.parent.name != "cli":
                digest.update(file.read_bytes())
    return digest.digest()

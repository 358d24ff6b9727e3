"""Serves a site on localhost, and reloads its open pages after each build.

Zensical's own server shows a single language, and only what Zensical itself wrote.
"""

from __future__ import annotations

import io
import os
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, BinaryIO

from opwright.codegen.findings import BadInput, Finding, Location, Rule

_HOST = "127.0.0.1"
_BUILD = "/.opwright-build"
_RELOAD = """<script>
setInterval(async () => {{
  const build = await fetch("{address}").then((r) => r.text(), () => "");
  if (build && build !== "{build}") location.reload();
}}, 1000);
</script>"""


class Preview(ThreadingHTTPServer):
    """Serves the sites in a folder. `language` picks the default 404 page."""

    allow_reuse_address = os.name != "nt"  # Windows would then share a port in use

    def __init__(self, site: Path, port: int, language: str) -> None:
        super().__init__((_HOST, port), partial(_Handler, directory=str(site)))
        self.address = f"http://{_HOST}:{self.server_port}"
        self.language = language
        self.reload_pages()

    def reload_pages(self) -> None:
        """Makes each open page load again."""
        self.build = uuid.uuid4().hex

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignores errors, which come from browsers that close a connection early."""


@contextmanager
def serving(site: Path, port: int, language: str) -> Iterator[Preview]:
    """Serves in the background. Raises `BadInput` if the port is taken."""
    try:
        server = Preview(site, port, language)
    except OSError as error:
        message = f"{error.strerror}; choose another --port"
        place = Location(f"{_HOST}:{port}")
        raise BadInput(Finding(place, Rule.SITE_FAILED, message)) from None
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(SimpleHTTPRequestHandler):
    server: Preview

    def send_head(self) -> BinaryIO | None:
        build = self.server.build  # read first, so a stale page never gets the new id
        if self.path == _BUILD:
            return self._reply(HTTPStatus.OK, build.encode())
        asked = self.translate_path(self.path)
        file = Path(asked, "index.html") if asked.endswith("/") else Path(asked)
        status = HTTPStatus.OK
        if not os.path.exists(file):
            status, file = HTTPStatus.NOT_FOUND, self._not_found_page(file)
        if file.suffix != ".html" or not os.path.isfile(file):
            return super().send_head()
        script = _RELOAD.format(address=_BUILD, build=build)
        return self._reply(status, file.read_bytes() + script.encode())

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-store")
        super().end_headers()

    def log_message(self, format: str, *arguments: object) -> None:
        pass

    def _not_found_page(self, file: Path) -> Path:
        code = file.relative_to(self.directory).parts[0]
        page = Path(self.directory, code, "404.html")
        default = Path(self.directory, self.server.language, page.name)
        return page if os.path.isfile(page) else default

    def _reply(self, status: HTTPStatus, body: bytes) -> BinaryIO:
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return io.BytesIO(body)

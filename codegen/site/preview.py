"""Shows a built site to this computer alone."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from opwright.codegen.findings import BadInput, Finding, Location, Rule

_HOST = "127.0.0.1"


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *arguments: object) -> None:
        pass


def server_for(site: Path, port: int) -> ThreadingHTTPServer:
    """A server that is not yet running. Raises `BadInput`."""
    handler = partial(_QuietHandler, directory=str(site))
    try:
        return ThreadingHTTPServer((_HOST, port), handler)
    except OSError as error:
        message = f"{error.strerror}; choose another --port"
        place = Location(f"{_HOST}:{port}")
        raise BadInput(Finding(place, Rule.SITE_FAILED, message)) from None


def serve(site: Path, port: int, language: str) -> None:
    """Serves until it is interrupted."""
    with server_for(site, port) as server, suppress(KeyboardInterrupt):
        address = f"http://{_HOST}:{server.server_port}/{language}/"
        print(f"Serving at {address} (Ctrl+C stops)", flush=True)
        server.serve_forever()

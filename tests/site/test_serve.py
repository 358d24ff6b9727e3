"""`opwright docs --serve`."""

import re
import signal
import subprocess
from pathlib import Path

import pytest

from tests.codegen.making import SCALE
from tests.site.sample import command, put

pytest.importorskip("zensical")
from opwright.codegen.site import preview


def test_a_taken_port_is_reported_before_anything_is_built(opwright):
    put("a.pbtxt", SCALE)
    with preview.serving(Path(), 0, "en") as server:
        assert server.server_address[0] == "127.0.0.1"
        outcome = opwright("docs", "a.pbtxt", "--serve", "--port", server.server_port)
    assert outcome.status == 1 and "choose another --port" in outcome.err
    assert not Path("site").exists()


def test_with_nothing_to_show_it_ends(opwright):
    put("a.pbtxt", "op {")
    outcome = opwright("docs", "a.pbtxt", "--serve", "--port", "0")
    assert outcome.status == 1 and "SYNTAX" in outcome.err


@pytest.mark.slow
@pytest.mark.parametrize("browser", ["chromium"], indirect=True)
def test_each_good_save_reaches_the_open_page(tab):
    from playwright.sync_api import expect

    put("pyproject.toml", '[tool.opwright]\ndefinitions = "a.pbtxt"\nmanual = "m"')
    put("m/index.md", "# Start")
    put("a.pbtxt", SCALE)
    arguments = command("docs", "--serve", "--port", "0", "--lang", "es")
    with subprocess.Popen(
        arguments,
        stdout=subprocess.PIPE,
        text=True,
        # A job that a shell started in the background would hand on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:

        def line_with(words):
            return next(line for line in process.stdout if words in line)

        try:
            address = re.search(r"http://\S+", line_with("Serving"))[0]
            assert tab.goto(f"{address}no/such/page").status == 404
            expect(tab.locator("p")).to_contain_text("página")
            tab.goto(f"{address}core/Scale.html")
            put("a.pbtxt", "op {")
            line_with("The site stays")
            assert tab.reload().status == 200
            put("a.pbtxt", SCALE.replace("a factor", "a number"))
            expect(tab.locator("article")).to_contain_text("by a number")
            put("locale/es.po", 'msgid "Multiplies by a number."\nmsgstr "Multiplica."')
            expect(tab.locator("article")).to_contain_text("Multiplica.")
            tab.goto(f"{address}docs/index.html")
            put("m/index.md", "# Begin")
            expect(tab.locator("h1")).to_have_text("Begin")
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            process.kill()

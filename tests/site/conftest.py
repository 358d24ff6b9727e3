import subprocess
from typing import NamedTuple

import pytest

from tests.codegen.conftest import opwright, own_folder_and_cache  # noqa: F401
from tests.site.sample import LANGUAGES, command, git, make_project


class Built(NamedTuple):
    out: object
    warnings: str


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The sample project's site, in every language that we ship."""
    pytest.importorskip("zensical")
    folder = tmp_path_factory.mktemp("my prøject")
    make_project(folder)
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Start")
    arguments = command("docs", *(f"--lang={code}" for code in LANGUAGES))
    done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return Built(folder / "site", done.stderr)


@pytest.fixture(scope="module")
def playwright():
    sync_api = pytest.importorskip("playwright.sync_api")
    sync_api.expect.set_options(timeout=30_000)
    with sync_api.sync_playwright() as running:
        yield running


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, playwright):
    from checks.browsers import launch

    with launch(playwright, request.param) or pytest.skip("it is not on PATH") as it:
        yield it


@pytest.fixture
def tab(browser):
    with browser.new_context() as tabs:
        yield tabs.new_page()

"""The site as a reader meets it, in headless Chromium."""

import re
import shutil
import signal
import subprocess
import threading
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.codegen.making import SCALE
from tests.site.sample import LANGUAGES, TRANSLATED, command, put

pytestmark = pytest.mark.slow
sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
expect.set_options(timeout=30_000)

PRODUCT = "math/UnsortedSegmentProd.html"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("there is no `chromium` on PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def served(built):
    from opwright.codegen.site import preview

    with preview.server_for(built.out, 0) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def page(browser, served):
    """A tab that fails its test on an error, or on a request that would leave."""
    faults = []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as tabs:
        tabs.route(re.compile(f"^(?!{re.escape(served)}/)http"), refuse)
        tab = tabs.new_page()
        tab.on("pageerror", lambda error: faults.append(error.message))
        tab.on("response", lambda r: r.status < 400 or faults.append(r.url))
        yield tab
    assert faults == []


def style(page, selector, name):
    script = "(all, name) => all.map(each => getComputedStyle(each)[name])"
    return set(page.eval_on_selector_all(selector, script, name))


@pytest.mark.parametrize(
    ("code", "query", "status", "from_disk"),
    [
        ("en", "UnsortedSegmentProd", "Results: ", False),
        ("he", "unsorted_segment_prod", "תוצאות: ", True),
        ("es", "Multiplica filas", "Resultados: ", False),
    ],
)
def test_search_finds_an_op(code, query, status, from_disk, page, built, served):
    page.goto(f"{built.out.as_uri() if from_disk else served}/{code}/index.html")
    page.click(".md-search__button")
    page.get_by_role("combobox").fill(query)
    first = page.get_by_role("option").first
    expect(first).to_contain_text(re.compile("^UnsortedSegmentProd"))
    expect(page.get_by_text(status)).to_be_visible()
    first.click()
    expect(page.locator("h1")).to_have_text("UnsortedSegmentProd")


def test_switching_language_keeps_the_page_and_the_direction_of_code(page, served):
    page.goto(f"{served}/en/{PRODUCT}")
    for code, direction in (("he", "rtl"), ("es", "ltr"), ("fa", "rtl"), ("en", "ltr")):
        page.click(f".languages a[hreflang={code}]")
        page.wait_for_url(f"{served}/{code}/{PRODUCT}")
        assert page.get_attribute("html", "lang") == code
        assert style(page, "article p, article td", "direction") == {direction}
        assert style(page, "article code, pre, math", "direction") == {"ltr"}
        assert style(page, "p > code, .formula", "unicodeBidi") == {"isolate"}
        assert style(page, ".formula", "float") == {"none"}


def test_hostile_prose_neither_runs_nor_breaks_its_page(page, served):
    page.goto(f"{served}/en/odd/Hostile.html")
    assert page.evaluate("window.ran") is None
    for text in (
        "<script>window.ran = true</script>",
        "[click](javascript:",
        "List<T>",
    ):
        expect(page.locator("article p").filter(has_text=text).first).to_be_visible()
    expect(page.locator("h2#signature")).to_be_visible()
    expect(page.locator("td").nth(2)).to_have_text("Either a | b, or c | d.")


def test_the_copy_button_gives_code_that_runs(page, served):
    page.goto(f"{served}/fa/array/InplaceSub.html")
    page.locator("[data-copy] button").first.click()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied.startswith("x = np.array(") and "\nTrue" not in copied
    compile(copied, "copied", "exec")


def test_dark_mode_follows_the_system_and_its_switch(page, served):
    page.emulate_media(color_scheme="dark")
    page.goto(f"{served}/en/math/about-segment.html")
    expect(page.locator("body")).to_have_attribute("data-md-color-scheme", "slate")
    assert page.eval_on_selector("article img", "image => image.naturalWidth") > 0
    page.get_by_title("Switch to light mode").click()
    expect(page.locator("body")).to_have_attribute("data-md-color-scheme", "default")


@pytest.mark.parametrize("code", LANGUAGES[:2])
def test_pages_fit_a_phone(code, page, served):
    page.set_viewport_size({"width": 360, "height": 700})
    for name, family in TRANSLATED.items():
        page.goto(f"{served}/{code}/{family.partition('/')[0]}/{name}.html")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, name


def test_serve_shows_the_site_until_it_is_interrupted():
    pytest.importorskip("zensical")
    put("a.pbtxt", SCALE)
    arguments = command("docs", "a.pbtxt", "--serve", "--port", "0")
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert "Built the site of 1 op" in process.stdout.readline()
            address = re.search(r"http://127\.0\.0\.1:\S+", process.stdout.readline())[
                0
            ]
            with build_opener(ProxyHandler({})).open(address) as response:
                assert b"core/Scale.html" in response.read()
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 0
        finally:
            process.kill()

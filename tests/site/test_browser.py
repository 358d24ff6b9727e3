"""The site as a reader meets it, in headless Chromium and Firefox."""

import re

import pytest

from opwright.codegen import pipeline
from opwright.codegen.settings import Settings
from opwright.codegen.site import preview
from tests.site.sample import LANGUAGES, TRANSLATED

pytestmark = pytest.mark.slow
expect = pytest.importorskip("playwright.sync_api").expect

PRODUCT = "math/UnsortedSegmentProd.html"
WIDE = ("odd/Wide", "python-api/opwright/Scope")
WITHIN = """(each) => {
    const { left, right } = each.getBoundingClientRect();
    return left >= 0 && right <= innerWidth;
}"""


@pytest.fixture(scope="module")
def served(built):
    with preview.serving(built.out, 0, "en") as server:
        yield server.address


@pytest.fixture
def page(tab, served):
    """A tab that fails its test on an error, or on a request that would leave."""
    faults = []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    tab.route(re.compile(f"^(?!{re.escape(served)}/)http"), refuse)
    tab.on("pageerror", lambda error: faults.append(error.message))
    tab.on("response", lambda r: r.status < 400 or faults.append(r.url))
    yield tab
    # Firefox reports as an error a download that leaving the page cut short.
    assert [each for each in faults if "operation was aborted" not in each] == []


def style(page, selector, name):
    script = "(all, name) => all.map(each => getComputedStyle(each)[name])"
    return set(page.eval_on_selector_all(selector, script, name))


@pytest.mark.parametrize(
    ("code", "status", "from_disk"),
    [("es", "Resultados: ", False), ("he", "תוצאות: ", True)],
)
def test_the_search_dialog(code, status, from_disk, page, built, served):
    page.goto(f"{built.out.as_uri() if from_disk else served}/{code}/index.html")
    page.click(".md-search__button")
    results = page.get_by_role("option")
    for query, title in [
        ("Relu", "Relu"),
        ("if", "If"),
        ("tf.raw_ops.Relu", "Relu"),
        ("ant", "Ant <T>"),
        ("scope.constant", "Scope.constant"),
        ("Sums the rows of each segment, given sorted segment ids", "SegmentSum"),
        ("segment prod", "SegmentProd"),
        ("ops.math.unsorted_segment_prod(x)", "UnsortedSegmentProd"),
    ]:
        page.get_by_role("combobox").fill(query)
        expect(results.first.locator("h2")).to_have_text(title)
    expect(page.get_by_text(status)).to_be_visible()
    assert "unsorted_" not in results.first.inner_text()
    results.first.click()
    expect(page.locator("h1")).to_have_text("UnsortedSegmentProd")


def test_a_snippet_never_misquotes_a_formula(page, served):
    page.goto(f"{served}/en/index.html?q=radical")
    first = page.get_by_role("option").first
    expect(first).to_contain_text(r"Takes \sqrt{x^2} of n radicals. … Not this, but ….")


def test_outdated_ops_are_marked_and_follow_their_replacements(page, served):
    for query, titles, mark in [
        ("wide op", ["Rich", "Wide"], "Sustituida por Rich"),
        ("old op", ["Hostile", "Old"], "Obsoleta"),
    ]:
        page.goto(f"{served}/es/index.html?q={query}")
        results = page.get_by_role("option")
        expect(results.nth(1)).to_contain_text(mark)
        assert results.locator("h2").all_inner_texts()[:2] == titles


@pytest.mark.parametrize("code", LANGUAGES[:2])
def test_a_missing_page_leads_to_the_index_and_the_search(code, tab, served):
    assert tab.goto(f"{served}/{code}/a/b/SegmentSum.html").status == 404
    expect(tab.get_by_role("link")).to_have_attribute(
        "href", f"{served}/{code}/index.html"
    )
    tab.get_by_role("button").click()
    expect(tab.get_by_role("option").first.locator("h2")).to_have_text("SegmentSum")


def test_a_result_for_part_of_a_word_shows_its_text_once(page, served):
    page.goto(f"{served}/en/index.html")
    page.click(".md-search__button")
    for query in ("Max", "seg", "Rel", "mul"):
        page.get_by_role("combobox").fill(query)
        results = page.get_by_role("option")
        expect(results.first).to_contain_text(query, ignore_case=True)
        assert "<p>" not in "".join(results.all_inner_texts())


def test_a_long_list_of_results_holds_each_page_once(page, served):
    page.goto(f"{served}/en/index.html")
    page.click(".md-search__button")
    page.get_by_role("combobox").fill("filler")
    expect(page.get_by_text("Results: 20")).to_be_visible()
    page.get_by_role("option").nth(9).scroll_into_view_if_needed()
    page.get_by_role("combobox").press("ArrowUp")
    expect(page.get_by_role("option")).to_have_count(20)
    assert len(set(page.get_by_role("option").all_inner_texts())) == 20


def test_every_name_and_title_gives_its_page_first(page, built, served):
    from checks.browsers import misses

    library = pipeline.load_library(Settings((built.out.with_name("opdefs"),)))
    for code in LANGUAGES:
        page.goto(f"{served}/{code}/index.html")
        assert list(misses(page, built.out / code, library)) == []


def test_formulas_keep_their_lines_and_spaces(page, served):
    page.goto(f"{served}/he/odd/Rich.html")
    first, second = (
        sign.bounding_box() for sign in page.locator("mtd mo:text('=')").all()
    )
    assert second["y"] > first["y"] + first["height"]
    assert second["x"] == pytest.approx(first["x"], abs=1)
    m = page.locator("mtd mi").first.bounding_box()
    assert 0 < first["x"] - m["x"] - m["width"] < 10
    ln, y = (name.bounding_box() for name in page.locator(".formula mi").all()[-2:])
    assert y["x"] - ln["x"] - ln["width"] > 2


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
    page.evaluate("""() => {
        navigator.clipboard.writeText = async (text) => { window.copied = text };
        document.oncopy = () => { window.copied = document.activeElement.value };
    }""")
    page.locator("[data-copy] button").first.click()
    copied = page.evaluate("window.copied")
    assert copied.startswith("x = np.array(") and "\nTrue" not in copied
    compile(copied, "copied", "exec")


def test_dark_mode_follows_the_system(page, browser, served):
    if browser.browser_type.name != "chromium":
        pytest.skip("only Chromium can pretend that the system is dark")
    page.emulate_media(color_scheme="dark")
    page.goto(f"{served}/en/index.html")
    expect(page.locator("body")).to_have_attribute("data-md-color-scheme", "slate")


def test_dark_mode_outlasts_a_change_of_language(page, served):
    page.goto(f"{served}/en/math/about-segment.html")
    assert page.eval_on_selector("article img", "image => image.naturalWidth") > 0
    page.get_by_title("Switch to dark mode").click()
    expect(page.locator("body")).to_have_attribute("data-md-color-scheme", "slate")
    page.goto(f"{served}/he/index.html")
    expect(page.locator("body")).to_have_attribute("data-md-color-scheme", "slate")


@pytest.mark.parametrize("code", LANGUAGES[:2])
def test_pages_fit_a_phone(code, page, served):
    page.set_viewport_size({"width": 360, "height": 700})
    ops = [f"{path.partition('/')[0]}/{name}" for name, path in TRANSLATED.items()]
    for path in ("index", "math/index", "math/about-segment", *ops[2:4], *WIDE):
        page.goto(f"{served}/{code}/{path}.html")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        assert page.eval_on_selector_all("td", f"all => all.every({WITHIN})"), path


def test_the_copy_button_covers_no_code(page, served):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{served}/en/{PRODUCT}")
    block = page.locator(".highlight").first
    button, code = (block.locator(each).bounding_box() for each in ("button", "code"))
    assert code["x"] + code["width"] <= button["x"]


def test_on_this_page_closes_after_a_choice_and_passes_the_focus_on(page, served):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{served}/en/{PRODUCT}")
    link = page.locator(".md-sidebar--secondary a[href$='#outputs']")
    for choose in (link.click, lambda: link.press("Enter")):
        page.click(".md-sidebar-button")
        choose()
        expect(link).to_be_hidden()
        expect(page.locator("#outputs")).to_be_focused()
        expect(page.locator("#outputs")).to_be_in_viewport()


def test_the_menu_opens_at_the_current_page(page, served):
    page.set_viewport_size({"width": 360, "height": 500})
    page.goto(f"{served}/en/odd/Rich.html")
    page.click(".md-header [for=__drawer]")
    expect(
        page.locator(".md-sidebar--primary a.md-nav__link--active")
    ).to_be_in_viewport()


@pytest.mark.parametrize("width", [360, 1100])
def test_a_keyboard_reaches_the_menu_and_nothing_hidden(width, page, served):
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(f"{served}/en/odd/Rich.html")
    stops = []
    while not page.evaluate("document.activeElement.closest('article')"):
        page.keyboard.press("Tab")
        stops.append(page.evaluate("document.activeElement.getAttribute('for')"))
        assert page.evaluate(f"({WITHIN})(document.activeElement)") and len(stops) < 15
    assert "__drawer" in stops
    button = page.locator(".md-header [for=__drawer]")
    current = page.locator(".md-sidebar--primary a.md-nav__link--active")
    for key in ("Enter", "Space"):
        button.press(key)
        expect(current).to_be_focused()
        expect(button).to_have_attribute("aria-expanded", "true")
        page.keyboard.press("Escape")
        expect(button).to_be_focused()
        expect(current).to_be_hidden()

"""The built book, opened from file:// as a reader would. The `page` fixture watches for errors."""

import re
from pathlib import Path

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from emphlib.thesis import CLAIMS, FIGURES

ROOT = Path(__file__).parent.parent
CONTENTS = re.findall(r"(?:file|root): (\S+)", (ROOT / "_toc.yml").read_text("utf-8"))
PAGES = [f"{name}.html" for name in CONTENTS]
# An explorer's height, and the size of its smallest text, in CSS pixels.
MEASURE = """(explorer) => [
  explorer.offsetHeight,
  Math.min(...[...explorer.querySelectorAll("text")].map((text) => {
    const { a, b } = text.getScreenCTM();
    return text.getAttribute("font-size") * Math.hypot(a, b);
  })),
]"""
HEADER = 56  # the theme's bar, which stays on the screen


def visit(page, path):
    page.goto(path.as_uri())
    page.evaluate("window.MathJax?.startup?.promise")
    expect(page.locator(".explorer:not(.explorer-ready)")).to_have_count(0)
    page.evaluate("document.querySelectorAll('article details').forEach(d => d.open = true)")
    page.add_style_tag(content="* { scroll-behavior: auto !important }")


def changes_picture(control, picture, shots):
    """Walk a control to each end by keyboard until the picture changes, then put it back.

    `shots` keeps the pixels of each drawing that a walk starts from.
    """
    start, drawing = control.input_value(), picture.inner_html()
    pixels = shots[drawing] = shots.get(drawing) or picture.screenshot()
    is_slider = control.get_attribute("type") == "range"
    for forth, back in (("ArrowUp", "ArrowDown"), ("ArrowDown", "ArrowUp")):
        changed, visited = False, [start]
        while not changed:
            control.press(forth)
            if control.input_value() == visited[-1]:
                break
            visited.append(control.input_value())
            changed = picture.inner_html() != drawing and picture.screenshot() != pixels
        for _ in visited[1:]:
            control.press(back)
        assert picture.inner_html() == drawing
        if is_slider:
            expect(control.locator("+ *")).to_have_text(control.get_attribute("aria-valuetext"))
        if changed:
            return True
    return False


def dead_controls(page):
    dead = []
    for explorer in page.locator(".explorer").all():
        picture, shots = explorer.locator(".explorer-panels"), {}
        sliders = explorer.locator("input:visible").all()
        controls = [*sliders, *explorer.locator("select:visible").all()]
        idle = [control for control in controls if not changes_picture(control, picture, shots)]
        # A choice may not matter at the start: n = 1 and λ = 0 are one method.
        for slider in sliders if idle else []:
            slider.press("ArrowUp")
        dead += [
            (picture.get_attribute("aria-label"), control.get_attribute("aria-label"))
            for control in idle
            if control.get_attribute("type") == "range"
            or not changes_picture(control, picture, shots)
        ]
    return dead


def misfit_explorers(page):
    """Those that are taller than the screen, or whose text is too small to read."""
    misfits = {}
    for explorer in page.locator(".explorer").all():
        height, smallest = explorer.evaluate(MEASURE)
        if height > page.viewport_size["height"] - HEADER or smallest < 9:
            misfits[explorer.get_by_role("img").get_attribute("aria-label")] = height, smallest
    return misfits


# One test, because most of its time goes into loading the page.
@pytest.mark.parametrize("name", PAGES)
def test_page_reads_on_a_phone_and_every_control_changes_its_picture(page, book, name):
    missing = []
    page.on("requestfailed", lambda request: missing.append(request.url))
    page.set_viewport_size({"width": 375, "height": 800})
    visit(page, book / name)
    assert not missing
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert not page.locator("mjx-merror").all_inner_texts()

    page.set_viewport_size({"width": 390, "height": 720})
    assert not misfit_explorers(page)
    page.set_viewport_size({"width": 1280, "height": 720})
    assert not dead_controls(page)

    page.evaluate("document.querySelectorAll('pre, code, mjx-container').forEach(e => e.remove())")
    assert not re.findall(
        r"\$\$|\\[a-z]{2,}|\*\*\w.*\*\*|```", page.locator("article").first.inner_text()
    )


@pytest.mark.parametrize("name", PAGES)
def test_page_is_under_8_mb_with_its_pictures(book, name):
    path = book / name
    pictures = set(re.findall(r'<img[^>]* src="(?!data:)([^"]+)"', path.read_text("utf-8")))
    assert sum(file.stat().st_size for file in [path, *map(path.parent.joinpath, pictures)]) < 8e6


def test_chapters_1_to_5_have_25_sliders(book):
    chapters = sorted(book.glob("notebooks/0[1-5]_*.html"))
    counts = [chapter.read_text("utf-8").count('<input type="range"') for chapter in chapters]
    assert len(counts) == 5
    assert min(counts) > 0
    assert sum(counts) >= 25


def test_the_menu_opens_on_a_phone(page, book):
    page.set_viewport_size({"width": 375, "height": 800})
    visit(page, book / "notebooks/01_introduction.html")
    page.locator(".primary-toggle:visible").click()
    page.locator(".bd-sidebar-primary a[href^='02_background']").click(timeout=10_000)
    assert page.url.endswith("02_background.html")


def search(page, book, query):
    page.goto(f"{(book / 'search.html').as_uri()}?q={query}")
    expect(page.locator(".search-summary")).to_contain_text("Search finished", timeout=30_000)
    return page.locator("ul.search > li")


@pytest.mark.parametrize(
    ("query", "places"),
    [
        ("3.29", ["03_heuristics.html#equation-3-29"]),
        ("5.4", ["05_control.html#figure-5-4", "05_control.html#equation-5-4"]),
        ("Figure 5.6", ["05_control.html#figure-5-6"]),
        ("eq. (2.19)", ["02_background.html#equation-2-19"]),
        ("fig 4.10", ["04_experiments.html#figure-4-10"]),
    ],
)
def test_search_by_number_puts_the_place_itself_first(page, book, query, places):
    links = search(page, book, query).locator("> a")
    for k, place in enumerate(places):
        expect(links.nth(k)).to_have_attribute("href", f"notebooks/{place}")
    links.first.click()
    page.wait_for_url(f"**/{places[0]}")
    page.evaluate("window.MathJax?.startup?.promise")
    expect(page.locator(f"#{places[0].partition('#')[2]}")).to_be_in_viewport(timeout=30_000)


def test_search_gives_readable_snippets(page, book):
    results = search(page, book, "followon trace")
    snippets = results.locator(".context").all_inner_texts()
    assert len(snippets) == results.count() > 3
    assert "followon" in snippets[0].lower()
    assert not [snippet for snippet in snippets if re.search(r"\\[a-z(\[]|\$", snippet)]


def test_one_page_has_every_figure_with_its_verdicts_and_a_link_to_it(page, book):
    visit(page, book / "book/figures.html")
    for number in FIGURES:
        anchor = f"#figure-{number.replace('.', '-')}"
        section = page.locator(f"section{anchor}")
        assert section.locator("img").get_attribute("alt").startswith(f"Figure {number}:")
        claims = [claim for claim in CLAIMS.values() if claim.figure == number]
        expect(section.locator(".verdicts p")).to_have_count(len(claims))
        assert section.locator(f"a[href^='../notebooks/0{number[0]}'][href$='{anchor}']").count()


@pytest.mark.parametrize("name", PAGES)
def test_every_mention_is_a_link_to_a_place_that_exists(book, name):
    html = (book / name).read_text("utf-8")
    article = BeautifulSoup(html[html.index("<article") :], "html.parser").article
    for address in {link["href"] for link in article.select("a.mention")}:
        file, _, anchor = address.partition("#")
        target = (book / name).parent / file if file else book / name
        assert f'id="{anchor}"' in target.read_text("utf-8"), address
    for element in article.select("a, h1, h2, h3, pre, code, script, .explorer"):
        element.extract()
    left = re.findall(r"(?:Figures? [45]|[Ee]quations? [2-9])\.\d+", article.get_text())
    assert not left


def test_a_phone_gets_legible_figures_whole_results_and_a_drawer_that_closes(page, book):
    page.set_viewport_size({"width": 390, "height": 720})
    visit(page, book / "notebooks/05_control.html")
    pictures = page.locator("picture img").evaluate_all(
        "all => all.map(x => [x.currentSrc, x.width, x.closest('picture').clientWidth])"
    )
    assert len(pictures) >= 6
    assert all(file.endswith("-phone.png") and width <= room for file, width, room in pictures)
    page.wait_for_function(
        "[...document.querySelectorAll('.stream pre')].every(x => x.scrollWidth < x.clientWidth+2)"
    )
    page.locator(".secondary-toggle:visible").click()
    page.locator("dialog .toc-entry a:visible").nth(1).click()
    expect(page.locator("dialog[open]")).to_have_count(0)


def test_the_report_prints_every_claim_in_its_colour(page, book):
    page.goto((book / "book/report.html").as_uri())
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    claims = page.locator("#every-claim .verdicts p:visible")
    expect(claims).to_have_count(len(CLAIMS))
    expect(claims.first.locator("span").first).to_have_css("print-color-adjust", "exact")

"""Notebooks in a real JupyterLab. The `page` fixture watches for errors."""

import nbformat
import pytest
from playwright.sync_api import expect

from tools.browser import jupyterlab, keys_across, press, run_all

EXPLORER = """import time
from emphlib.explore import Slider, explorer

@explorer(alpha=Slider.alpha(start=0.075))
def line(ax, alpha):
    time.sleep(100 if alpha == 2 else 0)
    ax.plot([0, alpha / (3 - alpha)])
    return f"α is {alpha}."
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    mine = tmp_path_factory.mktemp("lab") / "mine.ipynb"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(EXPLORER)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, mine)
    with jupyterlab(mine) as address_of:
        yield address_of


def test_after_run_all_every_slider_works_and_answers_stay_hidden(page, lab):
    explorers = run_all(page, lab("01_introduction.ipynb"))
    assert explorers
    for explorer in explorers:
        picture, sliders = explorer.locator("img"), explorer.get_by_role("slider").all()
        assert sliders
        for slider in sliders:
            before = picture.screenshot()
            assert any(press(explorer, slider, key, 20_000) for key in keys_across(slider))
            assert picture.evaluate("picture => picture.naturalWidth") > 0
            assert picture.screenshot() != before

    answers = page.locator(".jp-OutputArea-child:has(details.answer) ~ .jp-OutputArea-child")
    folds = page.locator("details.answer")
    expect(folds).to_have_count(3)
    assert answers.count() >= 3
    expect(answers.locator("visible=true")).to_have_count(0)

    folds.first.locator("summary").click()
    expect(answers.first).to_be_visible()
    expect(answers.last).to_be_hidden()

    page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    page.reload()
    expect(folds.locator("visible=true")).to_have_count(3, timeout=60_000)
    expect(answers.locator("visible=true")).to_have_count(0)


def test_a_typed_value_is_used_or_the_explorer_says_why_not(page, lab):
    (explorer,) = run_all(page, lab("mine.ipynb"))
    box, picture = explorer.get_by_role("textbox"), explorer.locator("img")
    caption, note = explorer.locator(".explorer-caption"), explorer.get_by_role("alert")

    def enter(text):
        box.fill(text)
        box.press("Enter")

    before = picture.screenshot()
    enter("0.0123")
    expect(caption).to_have_text("α is 0.0123.", timeout=30_000)
    assert picture.screenshot() != before

    enter("-1")
    expect(note).to_contain_text("“-1” was not used")
    expect(box).to_have_value("0.0123")

    enter("3")
    expect(note).to_contain_text("line 7:  ax.plot([0, alpha / (3 - alpha)])")
    expect(picture).to_be_hidden()

    enter("0.5")
    expect(picture).to_be_visible()
    enter("2")
    sign = "getComputedStyle(document.querySelector('.explorer'), '::after').visibility"
    page.wait_for_function(f"{sign} === 'visible'")
    page.evaluate("jupyterapp.commands.execute('notebook:interrupt-kernel')")
    expect(note).to_contain_text("Stopped", timeout=30_000)
    expect(picture).to_be_hidden()
    assert page.evaluate(sign) == "hidden"


def test_links_lead_to_the_report_and_the_manual_and_back(page, lab):
    page.set_default_timeout(60_000)
    page.goto(lab("06_conclusion.ipynb"))
    for link, heading in [
        ("book/report.md", "Reproduction report"),
        ("04_experiments.ipynb", "4. Experiments"),
        ("book/api.md", "API reference"),
        ("howto/study.md", "study"),
    ]:
        page.locator(f"#jp-main-dock-panel a[href*='{link}']:visible").first.click()
        expect(page.locator("h1:visible", has_text=heading)).to_be_visible(timeout=60_000)

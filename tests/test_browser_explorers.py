"""The built book's explorers in Firefox."""

import pytest

from tools.notebooks import NOTEBOOKS

CHAPTERS = [path.stem for path in sorted(NOTEBOOKS.glob("*.ipynb"))]
OPEN = "document.querySelectorAll('article details').forEach((d) => (d.open = true))"
READY = """new Promise(function check(resolve) {
  if (!document.querySelector(".explorer:not(.explorer-ready)")) resolve();
  else setTimeout(check, 20, resolve);
})"""
SLIDERS = "[...document.querySelectorAll('.explorer label:not([hidden]) input')]"
LOOK = """((slider) => ({
  atEnd: slider.value === slider.max,
  readout: slider.nextElementSibling.textContent,
  picture: slider.closest(".explorer").querySelector(".explorer-panels").innerHTML,
}))(document.activeElement)"""


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_every_slider_changes_its_picture_in_firefox(tab, book, chapter):
    path = book / f"notebooks/{chapter}.html"
    tab.goto(path)
    tab.evaluate(READY)
    tab.evaluate(OPEN)
    count = tab.evaluate(f"{SLIDERS}.length")
    assert bool(count) == ('<input type="range"' in path.read_text("utf-8"))
    for index in range(count):
        tab.evaluate(f"{SLIDERS}[{index}].focus()")
        start, looks = tab.evaluate("document.activeElement.value"), []
        for key in ("Home", "End", "ArrowLeft"):
            tab.press(key)
            looks.append(tab.evaluate(LOOK))
        assert [look["atEnd"] for look in looks] == [False, True, False]
        assert looks[0]["readout"] != looks[1]["readout"]
        assert len({look["picture"] for look in looks}) > 1, f"slider {index}"
        tab.evaluate(f"document.activeElement.value = {start}")

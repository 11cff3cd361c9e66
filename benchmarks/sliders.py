"""Time each explorer in a real JupyterLab, from a key press on a slider to the new picture.

    python -m benchmarks.sliders [NOTEBOOK ...] [--screenshots DIR]

Every move goes to a setting not seen before, so only work that an explorer shares between
settings can come from its cache. "slowest" is the median of the slider that is slowest to move.
"""

import argparse
from pathlib import Path
from statistics import median

from playwright.sync_api import Locator, Page

from tools.browser import chromium, jupyterlab, keys_across, press, run_all
from tools.notebooks import NOTEBOOKS

MOVES = 5  # at most, for each slider


def time_sliders(explorer: Locator) -> list[list[float]]:
    """For each slider, the milliseconds that its moves took to change the picture."""
    moves = [
        [press(explorer, slider, key) for key in keys_across(slider)[:MOVES]]
        for slider in explorer.get_by_role("slider").all()
    ]
    return [changed for times in moves if (changed := [t for t in times if t is not None])]


def photograph(page: Page, stem: Path) -> None:
    stem.parent.mkdir(parents=True, exist_ok=True)
    view = page.locator(".jp-Notebook .jp-WindowedPanel-outer")
    total, height = view.evaluate("view => [view.scrollHeight, view.clientHeight]")
    for number, top in enumerate(range(0, total, height), 1):
        view.evaluate("(view, top) => view.scrollTo(0, top)", top)
        page.wait_for_timeout(200)
        view.screenshot(path=f"{stem}-{number}.png")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("paths", nargs="*", type=Path, default=sorted(NOTEBOOKS.glob("*.ipynb")))
    parser.add_argument("--screenshots", type=Path, help="a folder for pictures of the notebooks")
    options = parser.parse_args()
    print("| notebook | explorer | moves | median (ms) | slowest (ms) |\n|---|---|--:|--:|--:|")
    with chromium() as browser:
        for path in options.paths:
            others = [] if path.resolve().parent == NOTEBOOKS.resolve() else [path]
            with jupyterlab(*others) as address_of, browser.new_page() as page:
                page.set_viewport_size({"width": 1300, "height": 1000})
                for explorer in run_all(page, address_of(path.name)):
                    if sliders := time_sliders(explorer):
                        times = [time for slider in sliders for time in slider]
                        name = explorer.locator("div[role=img]").get_attribute("aria-label") or ""
                        print(
                            f"| {path.stem} | {name.splitlines()[0]} | {len(times)} "
                            f"| {median(times):.0f} | {max(map(median, sliders)):.0f} |",
                            flush=True,
                        )
                if options.screenshots:
                    page.set_viewport_size({"width": 1300, "height": 1600})
                    photograph(page, options.screenshots / path.stem)


if __name__ == "__main__":
    main()

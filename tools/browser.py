"""Drive Chromium, and a JupyterLab on loopback, for the browser tests and the slider benchmark."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page, sync_playwright

from emphlib import copies

NO_BROWSER = (
    "no Chromium on PATH: install it (`apt install chromium` on Debian), "
    "or set CHROMIUM to the path of a Chrome or Chromium"
)
SETTINGS = {
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "notebook-extension/tracker": {"windowingMode": "none"},  # render the cells out of sight too
}
# Settles on the milliseconds from the next key press to the new picture, or on null.
WATCH = """(explorer, patience) => {
  window.redrawn = new Promise((resolve) => {
    let pressed;
    const note = (event) => (pressed = event.timeStamp);
    addEventListener("keydown", note, { once: true, capture: true });
    explorer.querySelector("img").onload = () =>
      requestAnimationFrame(() => resolve(performance.now() - pressed));
    setTimeout(() => resolve(null), patience);
  });
}"""


def find_chromium() -> str | None:
    names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    if not (path := find_chromium()):
        raise FileNotFoundError(NO_BROWSER)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@contextmanager
def jupyterlab(*others: Path) -> Iterator[Callable[[str], str]]:
    """Serve a folder as `emphlib lab` makes it, with `others` too. Gives a notebook's address."""
    with tempfile.TemporaryDirectory() as name:
        home, token = Path(name), secrets.token_hex()
        (home / "root").mkdir()
        copies.update(home / "root")
        for notebook in others:
            shutil.copy(notebook, home / "root")
        for plugin, values in SETTINGS.items():
            path = home / f"config/lab/user-settings/@jupyterlab/{plugin}.jupyterlab-settings"
            path.parent.mkdir(parents=True)
            path.write_text(json.dumps(values))
        folders = {
            f"JUPYTER_{kind.upper()}_DIR": str(home / kind)
            for kind in ("config", "data", "runtime")
        }
        options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
        options += ["--expose-app-in-browser", "--LabApp.extension_manager=readonly"]
        with open(home / "log", "w") as log:
            server = subprocess.Popen(
                [sys.executable, "-m", "jupyterlab", *options, home / "root"],
                env=os.environ | folders | {"JUPYTER_TOKEN": token},
                stdout=log,
                stderr=log,
            )
        try:
            deadline = time.monotonic() + 120
            while "is running at" not in (home / "log").read_text():
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"JupyterLab did not start:\n{(home / 'log').read_text()}")
                time.sleep(0.1)
            (about,) = (home / "runtime").glob("jpserver-*.json")
            url = json.loads(about.read_text())["url"]
            yield lambda name: f"{url}lab/tree/{name}?token={token}&reset"
        finally:
            server.terminate()
            server.wait()


def run_all(page: Page, address: str) -> list[Locator]:
    """Open a notebook, run its cells, and give its explorers."""
    page.set_default_timeout(120_000)
    page.goto(address)
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.kernelDisplayStatus === 'idle'"
    )
    page.evaluate("async () => { await jupyterapp.commands.execute('notebook:run-all-cells') }")
    for cell in page.evaluate("jupyterapp.shell.currentWidget.model.toJSON().cells"):
        for output in cell.get("outputs", []):
            if output["output_type"] == "error":
                raise RuntimeError(f"a cell failed with {output['ename']}: {output['evalue']}")
    page.wait_for_function(
        """() => {
          const cells = jupyterapp.shell.currentWidget.model.toJSON().cells;
          const shown = cells.filter((cell) => !cell.metadata.jupyter?.outputs_hidden);
          const views = JSON.stringify(shown).split("jupyter.widget-view+json").length - 1;
          const pictures = [...document.querySelectorAll(".explorer img")];
          return pictures.filter((picture) => picture.naturalWidth).length >= views;
        }"""
    )
    return page.locator(".explorer:visible").all()


def press(explorer: Locator, slider: Locator, key: str, patience: int = 3000) -> float | None:
    """Press a key on a live slider: the milliseconds until its picture changes, if it does."""
    explorer.scroll_into_view_if_needed()
    slider.focus()
    explorer.evaluate(WATCH, patience)
    explorer.page.keyboard.press(key)
    return explorer.page.evaluate("window.redrawn")


def keys_across(slider: Locator) -> list[str]:
    """Arrow keys that take a live slider to its further end."""
    now, last = (int(float(slider.get_attribute(f"aria-value{x}") or 0)) for x in ("now", "max"))
    return ["ArrowRight"] * (last - now) if last - now >= now else ["ArrowLeft"] * now

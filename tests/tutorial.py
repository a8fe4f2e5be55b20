"""Runs the tutorial. `python -m tests.tutorial` rewrites its printed results and its pictures."""

import contextlib
import io
import re
import shutil
import tempfile
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs/tutorial.md"
BLOCK = re.compile(r"(?s)```python\n(.*?)```\n(\n```text\n.*?```\n)?")


def run(folder):
    """The page with what its code prints now, and that code's variables. Files go to the folder."""
    variables = {}

    def rerun(block):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(block[1], variables)
        shown = f"\n```text\n{printed.getvalue()}```\n" if printed.getvalue() else ""
        return f"```python\n{block[1]}```\n{shown}"

    with contextlib.chdir(folder):
        return BLOCK.sub(rerun, PAGE.read_text("utf-8")), variables


def photograph(report):
    """The top of an HTML file, in a picture beside it."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 1850})
        page.goto(report.as_uri())
        page.screenshot(path=report.with_name("report.png"))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        PAGE.write_text(run(folder)[0], "utf-8")
        photograph(Path(folder, "penguins.html"))
        for picture in Path(folder).glob("*.png"):
            shutil.copy(picture, PAGE.parent / "images")

"""The code in the manual runs, and gives what the manual shows."""

import doctest
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted([*ROOT.glob("docs/*.md"), *ROOT.glob("plugins/*/README.md")])]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if ">>>" in page.read_text("utf-8")],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_the_examples_in_the_docs_give_what_they_show(page):
    text = page.read_text("utf-8").replace("```", "")
    for optional in re.findall(r">>> \w+ (torch|chemotools|onnxruntime)\b", text):
        pytest.importorskip(optional)
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner().run(examples).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_no_code_block_is_of_a_kind_that_nothing_runs(page):
    """`.ci/` runs the README's commands. The tutorial and the plugin have tests of their own."""
    also = {
        "README.md": "sh bat text",
        "docs/guide.md": "text",
        "docs/tutorial.md": "python text",
        "docs/plugins.md": "python toml sh",
    }
    kinds = re.findall(r"(?ms)^ *```(\w*)\n.*?^ *```$", page.read_text("utf-8"))
    assert set(kinds) <= {"pycon", *also.get(page.relative_to(ROOT).as_posix(), "").split()}


def test_the_printout_in_the_guide_is_that_of_its_example_but_for_the_digits():
    page, variables = (ROOT / "docs/guide.md").read_text("utf-8").split("\n## ")[1], {}
    exec("".join(each.source for each in doctest.DocTestParser().get_examples(page)), variables)
    shown, printed = re.search(r"(?s)```text\n(.*?)```", page)[1], str(variables["model"])
    shown, printed = (re.findall(r"[a-z]+", text) for text in (shown, printed))
    assert set(shown) == set(printed)


@pytest.mark.slow  # `.ci/run` runs it as the README's first command
def test_the_main_example_prints_a_model_and_validates_it(capsys):
    runpy.run_path(str(ROOT / "docs/examples/penguins.py"))
    printed = capsys.readouterr().out
    assert re.search(r"(?m)^island .* Dream \(100%\) +Biscoe", printed)
    shown = re.search(r"(?s)```text\n(.*?)```", (ROOT / "README.md").read_text("utf-8"))[1]
    assert set(re.findall(r"[a-z]+", shown)) <= set(re.findall(r"[a-z]+", printed))
    assert float(re.search(r"accuracy +([\d.]+)", printed)[1]) > 0.97


def test_the_second_example_shows_l1_ahead_under_spikes(capsys):
    runpy.run_path(str(ROOT / "docs/examples/l1_against_l2.py"))
    printed = capsys.readouterr().out
    scores = [float(score) for score in re.findall(r"p = \d: +([\d.]+)", printed)]
    assert len(scores) == 8
    for clean_l1, clean_l2, spiky_l1, spiky_l2 in scores[:4], scores[4:]:
        assert min(clean_l1, clean_l2) > 94
        assert spiky_l1 > spiky_l2 + 3
    assert "proline" in printed


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_comparison_example_scores_or_refuses_each_dissimilarity(tmp_path, capsys, monkeypatch):
    X, y = load_iris(return_X_y=True)
    X[0, 0] = 0
    np.savetxt(path := tmp_path / "iris.csv", np.c_[X, y][:100:2], delimiter=",", header="names")
    monkeypatch.setattr(sys, "argv", ["compare_dissimilarities.py", str(path)])
    runpy.run_path(str(ROOT / "docs/examples/compare_dissimilarities.py"))
    rows = {line.split()[0]: line.split()[2:] for line in capsys.readouterr().out.splitlines()[1:]}
    assert rows.pop("itakura_saito") == ["refused", "refused"]
    assert len(rows) >= 23
    assert min(float(score) for scores in rows.values() for score in scores) > 90


def test_the_plugin_of_the_manual_installs_and_passes_its_tests(tmp_path):
    page = (ROOT / "docs/plugins.md").read_text("utf-8")
    folder, site = tmp_path / "empty", tmp_path / "site"
    folder.mkdir()
    for name, text in re.findall(r"(?s)`([\w.]+)`:\n\n```\w+\n(.*?)```", page):
        (folder / name).write_text(text, "utf-8")
    # The settings keep pip off the network and out of this environment.
    pip = {"TARGET": str(site), "NO_DEPS": "1", "NO_INDEX": "1", "NO_BUILD_ISOLATION": "0"}
    environment = os.environ | {f"PIP_{key}": value for key, value in pip.items()}
    for command in re.findall(r"(?m)^python (-m .*)", page):
        done = subprocess.run(
            [sys.executable, *command.split()],
            cwd=folder,
            env=environment | {"PYTHONPATH": str(site)},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
    assert "33 passed" in done.stdout

"""The manual as a newcomer uses it: its first examples pasted into a terminal, and its links followed."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from samples import ROOT

pytestmark = pytest.mark.slow

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


def run_examples(page, folder):
    """Run the page's `bayesoptuna` commands and Python blocks in order, and return what each block printed."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    activated = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = []
    for language, code in FENCED.findall(text_of(page)):
        if language == "python" or (language == "sh" and code.startswith("bayesoptuna ")):
            command = [sys.executable, "-c", code] if language == "python" else ["sh", "-ec", code]
            done = subprocess.run(command, cwd=folder, env=activated, capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stderr}"
            printed.append(done.stdout)
    return printed


def assert_beats_the_baseline(printed):
    score, baseline = re.search(r"Test score: ([\d.]+).*?baseline\s+([\d.]+)", printed, re.DOTALL).groups()
    assert float(score) > float(baseline) + 0.1


def assert_predicts_the_new_customers(predicted):
    customers = pd.read_csv(ROOT / "examples" / "new_customers.csv")
    assert list(predicted["CustomerID"]) == list(customers["CustomerID"])
    assert set(predicted["predicted"]) == {"yes", "no"}


def test_the_readme_runs_as_pasted(tmp_path):
    commands, python = run_examples(ROOT / "README.md", tmp_path)

    assert_beats_the_baseline(commands)
    assert_predicts_the_new_customers(
        pd.read_excel(tmp_path / "results" / "predicted.xlsx", engine="openpyxl")
    )
    # A guess has an ROC area of 0.5.
    assert all(float(score) > 0.75 for score in python.split()[:2])
    assert (tmp_path / "results" / "svc" / "model.joblib").exists()


def test_the_tutorial_runs_as_pasted_and_both_ways_agree(tmp_path):
    search, _, python = run_examples(ROOT / "docs" / "tutorial.md", tmp_path)

    assert_beats_the_baseline(search)
    predicted = pd.read_csv(tmp_path / "results" / "predicted.csv")
    assert_predicts_the_new_customers(predicted)
    assert f"Test score: {float(python.splitlines()[0].split()[-1]):.4f}" in search
    shown = re.findall(r"(C\d+) +(yes|no) ", python)
    assert shown == list(zip(predicted["CustomerID"][:3], predicted["predicted"][:3], strict=True))
    for folder in ("churn", "churn_python"):
        assert len(list((tmp_path / "results" / folder).glob("*.xlsx"))) == 1


def links_of(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", FENCED.sub("", text_of(page)))
    return [target.partition("#")[::2] for target in targets if "://" not in target]


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.+)$", FENCED.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_sample_files_exist(page):
    for path, anchor in links_of(page):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"
    for sample in re.findall(r"examples/\w+\.\w+", text_of(page)):
        assert (ROOT / sample).exists(), sample


def test_the_readme_links_to_every_page():
    assert {ROOT / path for path, _ in links_of(ROOT / "README.md")} >= set(PAGES[1:])


def test_the_pages_on_your_own_code_run_as_pasted(tmp_path):
    plain, pruned, front, study = run_examples(ROOT / "docs" / "functions.md", tmp_path / "own")
    assert float(plain.split()[0]) < 0.1 and int(pruned.split()[0]) > 0
    assert len(front.splitlines()) == 15 and "[AskedTrial(id=1," in study
    best, imported = run_examples(ROOT / "docs" / "optuna.md", tmp_path / "optuna")
    assert (
        float(best.strip("{}\n").split()[1]) == pytest.approx(2, abs=0.05) and "demo: 20 trials" in imported
    )

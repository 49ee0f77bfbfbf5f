"""The product as users install it: outside the checkout, from a wheel or a git address."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
import requests

from bayesoptuna.cli.listing import catalogue_tables
from browser import Dashboard
from samples import ROOT, mixed_table

pytestmark = pytest.mark.slow


def call(*arguments, cwd=None):
    return subprocess.run(arguments, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def from_wheel(source, folder):
    call(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder / "dist", source)
    return next((folder / "dist").glob("*.whl"))


def from_git(source, folder):
    author = ("-c", "user.name=Tests", "-c", "user.email=tests@example.invalid", "-c", "commit.gpgsign=false")
    for step in (("init", "-q"), ("add", "."), (*author, "commit", "-qm", "Snapshot")):
        call("git", *step, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [from_wheel, from_git])
def test_the_commands_work_once_installed(package, tmp_path):
    """pip makes the same wheel either way, so each tries one of the two commands."""
    source = tmp_path / "source"
    for name in ("engine", "dashboard", "assets"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    home = tmp_path / "environment"
    venv.create(home, symlinks=True)
    # The libraries are borrowed from this environment. Its editable install of the project is not.
    site = Path(sysconfig.get_path("purelib", vars={"base": home}))
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    options = ("--no-deps", "--no-build-isolation", "--ignore-installed", "--no-index", "--quiet")
    call(home / "bin" / "python", "-m", "pip", "install", *options, package(source, tmp_path))
    shutil.rmtree(source)
    assert str(home) in call(
        home / "bin" / "python", "-c", "import bayesoptuna_dashboard as d; print(d.__file__)"
    )

    if package is from_git:
        mixed_table().to_csv(tmp_path / "table.csv", index=False)
        line = "run table.csv --target y --trials 2 --json"
        assert json.loads(call(home / "bin" / "bayesoptuna", *line.split(), cwd=tmp_path))["best_score"] > 0.2
        return
    with Dashboard(tmp_path / "workspace", command=home / "bin" / "bayesoptuna-dashboard") as dashboard:
        linked = re.findall(r'"(/assets/[^"]+)"', requests.get(dashboard.address).text)
        assert any("app.css" in address for address in linked)
        for address in [*linked, "/assets/js/run.js"]:
            expected = (ROOT / address.split("?")[0].lstrip("/")).read_bytes()
            assert requests.get(dashboard.address + address).content == expected


def test_the_manual_lists_every_model_engine_and_metric():
    manual = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "docs").glob("*.md"))
    for table in catalogue_tables().split("\n\n"):
        assert table in manual

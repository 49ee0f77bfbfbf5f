"""Install what the checks need, and run them all. Arguments go to pytest."""

import os
import shutil
import subprocess
import sys

from environment import install, run


def has_chromium() -> bool:
    return any(map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))


def install_chromium() -> None:
    """The system's package where this user may install one, and Playwright's own build otherwise."""
    if shutil.which("apt-get") and os.geteuid() == 0:
        quiet = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        subprocess.call(["apt-get", "update", "-qq"])
        subprocess.call(
            ["apt-get", "install", "-qq", "--yes", "--no-install-recommends", "chromium"], env=quiet
        )
    if not has_chromium():
        run("playwright", "install", "chromium")


install(".[dev]")
if not has_chromium():
    install_chromium()
run("ruff", "check")
run("ruff", "format", "--check")
run("mypy")
run("lint-imports")
run("pytest", "--numprocesses=2", "--dist=loadfile", "--quiet", *sys.argv[1:])

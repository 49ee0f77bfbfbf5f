"""Install what the checks need, and run them all. `--quick` leaves out the slow tests; other arguments go to pytest."""

import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from environment import HOME, install, run, uv

# Chromium without its windows, which the tests prefer for being lighter.
SHELL = "chromium-headless-shell"


def has_chromium() -> bool:
    return any(map(shutil.which, (SHELL, "chromium", "chromium-browser", "google-chrome")))


def install_system_chromium() -> None:
    """Where this user may. Otherwise Playwright's own build is used."""
    if not shutil.which(SHELL) and shutil.which("apt-get") and os.geteuid() == 0:
        quiet = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        subprocess.call(["apt-get", "update", "-qq"])
        subprocess.call(["apt-get", "install", "-qq", "--yes", "--no-install-recommends", SHELL], env=quiet)


def unpack_nginx() -> None:
    """For the tests behind a proxy. Installing its package would also start it as a service."""
    if shutil.which("apt-get") and not (shutil.which("nginx") or (HOME / "nginx").exists()):
        with tempfile.TemporaryDirectory() as folder:
            subprocess.call(["apt-get", "download", "-qq", "nginx"], cwd=folder)
            for package in Path(folder).glob("*.deb"):
                subprocess.call(["dpkg", "--extract", package, HOME / "nginx"])


selection = ["-m=not slow" if word == "--quick" else word for word in sys.argv[1:]]
# Deno would otherwise ask its makers' server for a newer version.
os.environ["DENO_NO_UPDATE_CHECK"] = "1"

# Installing and checking types each keep only one core busy.
with ThreadPoolExecutor(1) as meanwhile:
    chromium = meanwhile.submit(install_system_chromium)
    install(".[dev]", uv)
    chromium.result()
    unpack_nginx()
    types = meanwhile.submit(run, "mypy")
    run("ruff", "check")
    run("ruff", "format", "--check")
    run("deno", "lint", "--quiet")
    run("deno", "fmt", "--check", "--quiet")
    run("lint-imports")
    # This compiles the libraries once, which the tests' first processes would each do.
    run("python", "-c", "import bayesoptuna_dashboard.preload, distributed")
    if not has_chromium():
        run("playwright", "install", "chromium")
    run("pytest", "--numprocesses=2", "--dist=loadfile", "--no-loadscope-reorder", "--quiet", *selection)
    types.result()

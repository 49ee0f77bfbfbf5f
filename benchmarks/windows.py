"""The main job with Windows's builds of Python and of the libraries, under Wine: by command, and then in the dashboard.

It needs Debian's wine, wine64 and gcc-mingw-w64-x86-64-win32, and micromamba. Chromium runs outside Wine.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from playwright.sync_api import expect, sync_playwright

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from browser import (
    Dashboard,
    choose,
    download,
    fill,
    launch_chromium,
    open_tab,
    press,
    start,
    upload,
    wait_for_state,
    wait_for_trials,
)
from samples import read_sheet

ROOT = Path(__file__).resolve().parent.parent
TABLE, NEW_ROWS = ROOT / "examples" / "churn.csv", ROOT / "examples" / "new_customers.csv"
# Libraries written in Rust take random bytes from a function that Wine 8 lacks.
RANDOM_BYTES = """
int SystemFunction036(void *, unsigned long);
__declspec(dllexport) int ProcessPrng(void *into, unsigned long long size) { return SystemFunction036(into, size) & 1; }
"""


def install(home):
    version = (ROOT / ".python-version").read_text().strip()
    if not home.exists():
        create = ["micromamba", "create", "--yes", "--quiet", "--platform=win-64", "--channel=conda-forge"]
        subprocess.run([*create, "--prefix", home, f"python={version}"], check=True)
    # This module crashes Wine 8, and `platform` works without it.
    (home / "DLLs" / "_wmi.pyd").unlink(missing_ok=True)
    build = ["x86_64-w64-mingw32-gcc", "-shared", "-xc", "-", "-ladvapi32", "-o"]
    subprocess.run([*build, home / "bcryptprimitives.dll"], input=RANDOM_BYTES.encode(), check=True)
    pip = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--constraint=constraints.txt", "."]
    where = ["--python-platform=windows", f"--python-version={version}", f"--target={home}/Lib/site-packages"]
    subprocess.run([*pip, *where, "--reinstall-package=bayesoptuna"], cwd=ROOT, check=True)


def launcher(home, package):
    """A program that runs a package's command under Wine, whose standard streams must all be pipes."""
    path = home / f"{package}.sh"
    code = f"from {package}.cli import main; main()"
    without_wines_remarks = "grep --text --line-buffered --invert-match ^wine:"
    path.write_text(
        f'#!/bin/sh\n: | wine "{home}/python.exe" -c "{code}" "$@" 2>&1 | {without_wines_remarks}\n'
    )
    path.chmod(0o755)
    return path


@contextmanager
def timed(step):
    started = time.perf_counter()
    yield
    print(f"| {step} | {time.perf_counter() - started:.1f} s |", flush=True)


def by_command(command, folder):
    def run(*arguments):
        return subprocess.run([command, *arguments], cwd=folder, capture_output=True).stdout

    with timed("`bayesoptuna run`, 20 trials"):
        said = run("run", TABLE, "--target", "Churn", "--trials", "20", "--out", "found")
    with timed("`bayesoptuna predict`"):
        said += run("predict", "found", NEW_ROWS, "--out", "predicted.csv")
    assert (folder / "predicted.csv").exists(), said[:5000]
    assert len(pd.read_csv(folder / "predicted.csv")) == len(pd.read_csv(NEW_ROWS))


def in_the_dashboard(page, address, folder):
    page.goto(f"{address}/new")
    with timed("From dropping the file to the plan"):
        upload(page, TABLE)
        choose(page, "Target", "Churn")
        expect(page.locator("#form-plan")).to_contain_text("Classification")
    with timed("From changing a setting to the new plan"):
        fill(page, "Trials", 20)
        expect(page.locator("#form-plan")).to_contain_text("20 trials")
    with timed("From Start to the first trial on screen"):
        run_id = start(page)
        wait_for_trials(page, 1)
    with timed("The other trials and the final fit"):
        wait_for_state(page, "complete")
    with timed("Downloading the workbook"):
        workbook = download(page, "Workbook", folder)
    assert len(read_sheet(workbook, "Trials")) == 20
    open_tab(page, "Model")
    with timed("Predicting new rows"):
        upload(page, NEW_ROWS)
        expect(page.locator("#predicted a")).to_have_text("Download 20 predictions")
    page.goto(address)
    page.locator(f"[role=row][row-id='{run_id}']").get_by_role("checkbox").click()
    press(page, "Delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.locator("#no-runs")).to_be_visible()
    assert not list(folder.rglob(run_id))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--folder", type=Path, default="results/windows", help="Wine and Python are kept here."
    )
    kept = parser.parse_args().folder.resolve()
    install(home := kept / "python")
    # Wine's own C library lacks functions that NumPy calls, and its .NET and browser would be downloaded.
    overrides = "ucrtbase=n,b;mscoree,mshtml="
    os.environ.update(WINEPREFIX=str(kept / "wine"), WINEDEBUG="-all", WINEDLLOVERRIDES=overrides)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    subprocess.run(["wine", "winecfg", "-v", "win10"], capture_output=True, check=True)
    expect.set_options(timeout=180_000)
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        by_command(launcher(home, "bayesoptuna"), folder := Path(name))
        page = launch_chromium(playwright).new_page(viewport={"width": 1400, "height": 1000})
        page.set_default_timeout(180_000)
        try:
            with timed("Starting the dashboard"):
                dashboard = Dashboard(folder / "workspace", command=launcher(home, "bayesoptuna_dashboard"))
            for search in ("The first search, while the libraries still load", "A second search"):
                print(search)
                in_the_dashboard(page, dashboard.address, folder)
        finally:
            # This ends the processes of this Wine folder alone.
            subprocess.run(["wineserver", "--kill"])
        said = "".join(log.read_text() for log in folder.rglob("*.log"))
        assert "is complete" in said and "ERROR" not in said and "WARNING" not in said, said


if __name__ == "__main__":
    main()

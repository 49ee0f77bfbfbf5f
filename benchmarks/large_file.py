"""From dropping a large CSV on the page to its preview, against `pandas.read_csv` alone."""

import argparse
import re
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from bayesoptuna import read_table
from browser import Dashboard, launch_chromium

# Notes when the file was chosen, when the grid first showed a column, and when all rows had been read.
RECORDER = """
window.moments = {};
addEventListener("change", () => (moments.dropped ??= Date.now()), true);
new MutationObserver(() => {
  if (document.querySelector("#columns select")) moments.preview ??= Date.now();
  if (/columns$/.test(document.querySelector("#table-summary")?.textContent)) moments.whole ??= Date.now();
}).observe(document, { subtree: true, childList: true, characterData: true });
"""


def write_table(path, megabytes):
    rng, rows = np.random.default_rng(0), 50_000
    columns = {f"measure_{n}": rng.normal(100, 30, rows).round(4) for n in range(8)}
    columns |= {f"count_{n}": rng.integers(0, 5000, rows) for n in range(4)}
    columns |= {f"kind_{n}": rng.choice(["north", "south", "east", "west", ""], rows) for n in range(3)}
    columns["day"] = np.datetime64("2020-01-01") + rng.integers(0, 1500, rows)
    header, body = pd.DataFrame(columns).to_csv(index=False).split("\n", 1)
    path.write_text(header + "\n" + body * round(megabytes * 1e6 / len(body)))


def best_seconds(read, path):
    def once():
        started = time.perf_counter()
        read(path)
        return time.perf_counter() - started

    return min(once() for _ in range(3))


def drop(browser, path):
    """Seconds to the preview and to the whole table, and the server's peak growth in bytes."""
    with Dashboard(Path(tempfile.mkdtemp(dir=path.parent)) / "workspace") as dashboard:
        page = browser.new_page()
        page.add_init_script(RECORDER)
        page.goto(f"{dashboard.address}/new")
        time.sleep(6)
        server, done = psutil.Process(dashboard.process.pid), threading.Event()
        sizes = [server.memory_info().rss]

        def watch():
            while not done.wait(0.01):
                sizes.append(server.memory_info().rss)

        threading.Thread(target=watch).start()
        page.set_input_files("input[type=file]", path)
        page.get_by_text(re.compile("columns$")).wait_for(timeout=120_000)
        page.wait_for_function("moments.preview")
        done.set()
        moments = page.evaluate("moments")
        page.close()
    return *((moments[name] - moments["dropped"]) / 1000 for name in ("preview", "whole")), max(
        sizes
    ) - sizes[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[20, 200])
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser, path = launch_chromium(playwright), Path(folder) / "table.csv"
        for megabytes in parser.parse_args().megabytes:
            write_table(path, megabytes)
            size, plain, ours = (
                path.stat().st_size,
                best_seconds(pd.read_csv, path),
                best_seconds(read_table, path),
            )
            preview, whole, growth = np.median([drop(browser, path) for _ in range(3)], axis=0)
            print(
                f"{size / 1e6:.0f} MB: pandas.read_csv {plain:.2f} s; read_table {ours:.2f} s; "
                f"drop to preview {preview:.2f} s ({preview / plain:.2f}x), "
                f"to all rows read {whole:.2f} s ({whole / plain:.1f}x); server memory +{growth / size:.1f}x the file"
            )


if __name__ == "__main__":
    main()

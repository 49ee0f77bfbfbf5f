"""A busy server, on loopback: many viewers, many tabs, many Starts, long runs and a long list."""

import argparse
import json
import selectors
import socket
import sys
import tempfile
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import requests
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from bayesoptuna.workspace.store import Workspace, new_id
from browser import (
    LISTED,
    Dashboard,
    fill,
    launch_chromium,
    open_sample,
    send_callback,
    start,
    wait_for_trials,
)
from live import RECORDER
from samples import queue_sample, wait_until

MODELS = ["SVR", "RandomForestRegressor", "GradientBoostingRegressor", "auto", "auto"]


def endless(workspace, count):
    runs = [queue_sample(workspace, model_name=MODELS[n % 5], n_trials=10**6, seed=n) for n in range(count)]
    wait_until(lambda: all(workspace.run(run_id).trial_count for run_id in runs))
    return runs


def stop_all(workspace):
    for run in workspace.runs():
        workspace.request_stop(run.id)
    wait_until(lambda: all(run.has_ended for run in workspace.runs()), 600)


def listen(dashboard, count, leave):
    """The bytes of so many streams. They are parsed later, since the cores are the server's too."""
    selector, heard = selectors.DefaultSelector(), [[] for _ in range(count)]
    for chunks in heard:
        stream = socket.create_connection(("127.0.0.1", int(dashboard.port)))
        stream.sendall(f"GET /api/stream HTTP/1.1\r\nHost: 127.0.0.1:{dashboard.port}\r\n\r\n".encode())
        selector.register(stream, selectors.EVENT_READ, chunks)
    while not leave.is_set():
        for key, _ in selector.select(0.1):
            key.data.append(key.fileobj.recv(1 << 20))
    for key in list(selector.get_map().values()):
        key.fileobj.close()
    return heard


def trials_in(chunks):
    found = defaultdict(list)
    for line in b"".join(chunks).split(b"\n")[:-1]:
        for event in json.loads(line[6:]) if line.startswith(b"data: [") else ():
            if event["kind"] == "trial":
                found[event["run"]].append(event["data"]["number"])
    return found


def repeat_callbacks(asked, viewers, leave):
    """Each scripted viewer asks what the real browser asks, when it does."""
    with ThreadPoolExecutor(8) as senders:
        local, seen = threading.local(), len(asked)

        def send(address, body, due):
            time.sleep(max(0, due - time.monotonic()))
            vars(local).setdefault("session", requests.Session()).post(
                address, body, headers={"Content-Type": "application/json"}
            )

        while not leave.wait(0.05):
            for address, body in asked[seen : (seen := len(asked))]:
                for viewer in range(viewers):
                    senders.submit(send, address, body, time.monotonic() + 2.5 * viewer / viewers)
        senders.shutdown(cancel_futures=True)


def viewers(dashboard, workspace, browser, seconds=45):
    runs, page, asked, leave = endless(workspace, 10), browser.new_page(), [], threading.Event()
    page.add_init_script(RECORDER)
    page.on(
        "request",
        lambda request: request.post_data and asked.append((request.url, request.post_data.encode())),
    )
    page.goto(f"{dashboard.address}/runs/{runs[3]}")
    wait_for_trials(page, 1)
    opening = next(body for _, body in asked if b"page.children" in body)
    page.wait_for_timeout(2000)
    with ThreadPoolExecutor(2) as background:
        heard = background.submit(listen, dashboard, 99, leave)
        background.submit(repeat_callbacks, asked, 99, leave)
        started, answers, committed = time.time(), [], workspace.events.cursor()
        while time.time() < started + seconds:
            before = time.perf_counter()
            requests.post(
                asked[0][0], opening, headers={"Content-Type": "application/json"}
            ).raise_for_status()
            answers.append(time.perf_counter() - before)
            page.wait_for_timeout(500)
        committed, ended = workspace.events.cursor() - committed, time.time()
        stop_all(workspace)
        page.wait_for_timeout(2500)
        leave.set()
    final = {run_id: workspace.run(run_id).trial_count for run_id in runs}
    whole = sum(
        len(found) == 10
        and all(numbers == list(range(numbers[0], final[run])) for run, numbers in found.items())
        for found in map(trials_in, heard.result())
    )
    drawn, painted_at = np.array(page.evaluate("paints")).T
    at = np.array([event.at for event in workspace.events.of_run(runs[3]) if event.kind == "trial"])
    delays = (painted_at[np.searchsorted(drawn, np.arange(len(at)) + 1)] - 1000 * at)[
        (at > started) & (at < ended)
    ]
    print(f"100 viewers, 10 searches, {committed / seconds:.0f} events a second:")
    print(
        f"  commit to paint of {len(delays)} trials: p50 {np.median(delays):.0f} ms, p95 {np.percentile(delays, 95):.0f} ms"
    )
    print(f"  the Run page answers: p50 {np.median(answers):.2f} s, worst {max(answers):.2f} s")
    print(
        f"  each trial once: {whole} of 99 streams; the browser: {sorted(page.evaluate(LISTED)) == list(range(len(at)))}"
    )
    page.close()


def tabs(dashboard, workspace, browser):
    runs, context = endless(workspace, 3), browser.new_context()
    pages = [context.new_page() for _ in range(12)]
    for place, page in enumerate(pages):
        page.goto(f"{dashboard.address}/runs/{runs[place % 3]}")
        wait_for_trials(page, 1)
    for place, page in enumerate(pages):
        wait_for_trials(page, workspace.run(runs[place % 3]).trial_count + 1)
    print("12 tabs in one browser: each drew a trial that was made after all had opened.")
    context.close()
    stop_all(workspace)


def starts(dashboard, workspace, browser, count=200):
    page, sent = browser.new_page(), []
    page.on("request", lambda request: "start-ticket" in (request.post_data or "") and sent.append(request))
    open_sample(page, dashboard, "Ridge")
    fill(page, "Trials", 2)
    ticket, before, started = start(page), len(workspace.runs()), time.monotonic()
    payloads = [json.loads(sent[0].post_data.replace(ticket, new_id())) for _ in range(count)]
    address = sent[0].url
    page.close()
    with ThreadPoolExecutor(count) as people:
        answers = list(
            people.map(lambda payload: send_callback(requests.Session(), address, payload), payloads)
        )
    launched, seconds = {answer["to-run"]["href"] for answer in answers}, time.monotonic() - started
    wait_until(lambda: all(run.has_ended for run in workspace.runs()), 600)
    runs = workspace.runs()[: len(workspace.runs()) - before]
    complete = sum((run.state, run.trial_count) == ("complete", 2) for run in runs)
    print(
        f"{count} Starts at once: {len(launched)} answered in {seconds:.0f} s, {len(runs)} runs made, {complete} complete."
    )


def seconds_until(page, address, is_ready):
    times = []
    for _ in range(3):
        page.goto("about:blank")
        started = time.perf_counter()
        page.goto(address, wait_until="commit")
        is_ready()
        times.append(time.perf_counter() - started)
    return np.median(times)


def long_runs(dashboard, workspace, browser):
    page = browser.new_page()
    for trials in (10_000, 50_000):
        run_id = queue_sample(
            workspace, model_name="Ridge", engine="random", cv=2, n_trials=trials, parallel_trials=32
        )
        wait_until(lambda run_id=run_id: workspace.run(run_id).has_ended, 1200)
        opened = seconds_until(
            page, f"{dashboard.address}/runs/{run_id}", lambda trials=trials: wait_for_trials(page, trials)
        )
        page.get_by_role("button", name="More trials").click()
        page.get_by_role("button", name="Carry on").click()
        wait_for_trials(page, trials + 25)
        print(f"{trials:,} trials: painted in {opened:.2f} s, and 25 more arrived live.")


def long_list(dashboard, workspace, browser, count=2000):
    run_id = queue_sample(workspace, model_name="SVR", n_trials=20)
    wait_until(lambda: workspace.run(run_id).has_ended)
    history, run = workspace.history(run_id), workspace.run(run_id)
    for number in range(count - len(workspace.runs())):
        with workspace.database.transaction():
            copy = workspace.create_run(
                f"copy {number}", history.events[:1], "runner", run.table_id, run.read_options
            )
            for event in history.events[1:]:
                workspace.record(copy, event, getattr(event, "number", None) in dict(run.improvements))
    page = browser.new_page()
    opened = seconds_until(
        page, dashboard.address, lambda: page.wait_for_function("document.querySelector('#runs a')")
    )
    has_all = (
        f"document.querySelector('#runs a') && dash_ag_grid.getApi('runs').getDisplayedRowCount() >= {count}"
    )
    whole = seconds_until(page, dashboard.address, lambda: page.wait_for_function(has_all))
    print(
        f"The Searches page with {len(workspace.runs()):,} runs: {opened:.2f} s, and {whole:.2f} s until it holds them all."
    )


def main():
    parts = {part.__name__: part for part in (viewers, tabs, starts, long_runs, long_list)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=list(parts), choices=list(parts))
    chosen = parser.parse_args().parts
    with (
        tempfile.TemporaryDirectory() as folder,
        Dashboard(Path(folder) / "workspace", "--max-running", "10") as dashboard,
        sync_playwright() as playwright,
    ):
        browser = launch_chromium(playwright)
        for name in chosen:
            parts[name](dashboard, Workspace(dashboard.workspace), browser)


if __name__ == "__main__":
    main()

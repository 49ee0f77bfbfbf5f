"""Whether the time budget is kept on very long, wide or many-class tables, with what memory, and how good the model is.

The tables are generated, unless `--tables` names a file with a column called target. `--peers` is as for automl.py.
It can be interrupted and resumed.
"""

import argparse
import multiprocessing
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from automl import SECONDS, Task, peer, timed_search
from bayesoptuna import read_table
from records import Records

OURS = "BayesOptuna"


def mixed(rng, rows, levels=100):
    """Nine numbers and three categories, which act on the target through steps, products and noise."""
    x = rng.normal(size=(rows, 9)).round(3)
    signal = sum(np.sin(2 * x[:, a] + x[:, b]) * (x[:, c] > 0) for a, b, c in rng.integers(9, size=(6, 3)))
    table = pd.DataFrame(x).add_prefix("x")
    for place, count in enumerate((4, 16, levels)):
        codes = (count * rng.random(rows) ** 2).astype(int)
        table[f"kind{place}"] = pd.array([f"level {code}" for code in range(count)], "str").take(codes)
        signal += rng.normal(0, 0.7, count)[codes] * (1 + x[:, place] / 2)
    return table.assign(target=(signal + rng.normal(0, 1.5, rows)).round(3))


def many_classes(rng, rows=9000, classes=300):
    labels = rng.integers(classes, size=rows)
    x = rng.normal(size=(classes, 12))[labels] + rng.normal(0, 0.7, (rows, 12))
    return pd.DataFrame(x.round(2)).add_prefix("x").assign(target=[f"class {label}" for label in labels])


def wide(rng, rows=2000, columns=8000):
    x = rng.normal(size=(rows, columns)).round(3)
    signal = x[:, :20] @ rng.normal(size=20) + 2 * np.abs(x[:, 20:25]).sum(axis=1) + rng.normal(0, 2, rows)
    return pd.DataFrame(x).add_prefix("x").assign(target=np.where(signal > np.median(signal), "yes", "no"))


TABLES = {
    "300k": lambda rng: mixed(rng, 300_000),
    "3M": lambda rng: mixed(rng, 3_000_000),
    "classes": many_classes,
    "levels": lambda rng: mixed(rng, 300_000, levels=50_000),
    "wide": wide,
}


class PeakMemory:
    """The most memory that this process and its descendants hold at once, with shared pages counted once."""

    def __enter__(self):
        self.megabytes, self._done = 0.0, threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._done.set()

    def _watch(self):
        while not self._done.wait(0.25):
            with suppress(psutil.NoSuchProcess):
                processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
                held = sum(process.memory_full_info().pss for process in processes)
                self.megabytes = max(self.megabytes, held / 1e6)


def measure(name, seed, contender, seconds, python):
    """A contender of ours is `OURS`, perhaps followed by a model and an engine."""
    task = Task(TABLES[name](np.random.default_rng(seed)) if name in TABLES else read_table(name))
    if not contender.startswith(OURS):
        return peer(task, contender, seconds, python, is_prediction_timed=False)
    settings = dict(zip(("model_name", "engine"), contender.split()[1:], strict=False))
    with PeakMemory() as peak:
        result, seconds = timed_search(task, seconds, **settings)
    return task.judge_model(result.best_estimator) | {
        "seconds": seconds,
        "first": result.trials[0].elapsed,
        "trials": len(result.trials),
        "megabytes": peak.megabytes,
        "table_megabytes": task.table.memory_usage(deep=True).sum() / 1e6,
    }


def in_a_new_process(*arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measure, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers")
    parser.add_argument("--tables", nargs="+", default=list(TABLES))
    parser.add_argument("--contenders", nargs="+", default=[OURS, "LightGBM"])
    parser.add_argument("--seconds", type=float, default=SECONDS)
    parser.add_argument("--seed", type=int, default=1, help="0 was used in development.")
    parser.add_argument("--records", default="results/large_tables.jsonl")
    options = parser.parse_args()
    records, found = Records(options.records), {}
    for name in options.tables:
        for contender in options.contenders:
            case = (options.seed, contender, options.seconds)
            found[Path(name).name, contender] = records.get(
                (Path(name).name, *case), in_a_new_process, name, *case, options.peers
            )
    print(pd.DataFrame(found).T.to_string(float_format="{:.4g}".format))


if __name__ == "__main__":
    main()

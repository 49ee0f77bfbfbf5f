"""How busy `auto` keeps 32 Dask threads, with an objective that sleeps for a second."""

import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
from bayesoptuna import ParamSpec, optimize
from cluster import Cluster

WORKERS, THREADS, TRIALS = 4, 32, 640
SPACE = [ParamSpec(name, "float", -3, 3) for name in "abcd"]


def objective(params):
    time.sleep(1)
    return -sum((value - 1) ** 2 for value in params.values())


def main():
    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder)) as cluster:
        for _ in range(WORKERS):
            cluster.add_worker(THREADS // WORKERS)
        # Until the workers have joined and loaded their libraries.
        optimize(
            objective,
            SPACE,
            engine="random",
            time_budget=12,
            parallel_trials=THREADS,
            scheduler=cluster.address,
        )
        for at_once in (THREADS, 2 * THREADS):
            started = time.perf_counter()
            result = optimize(
                objective, SPACE, n_trials=TRIALS, parallel_trials=at_once, scheduler=cluster.address
            )
            busy = TRIALS / THREADS / (time.perf_counter() - started)
            points = len({tuple(trial.params.values()) for trial in result.trials})
            print(
                f"parallel_trials={at_once}: {busy:.0%} busy, {points} different points, best {result.best_score:.2g}"
            )


if __name__ == "__main__":
    main()

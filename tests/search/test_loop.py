"""The loop, on real worker processes."""

import os
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import closing
from operator import methodcaller
from types import SimpleNamespace

import pytest
from threadpoolctl import threadpool_info

from bayesoptuna import AutoMLConfig, InputError, ParamSpec, SearchFailedError, run_automl_search
from bayesoptuna.automl.prepare import prepare
from bayesoptuna.core.suggestion import Suggestion
from bayesoptuna.optimizers.registry import ENGINES
from bayesoptuna.search.execution.base import Job, JobResult, raise_if_cancelled, run_all
from bayesoptuna.search.execution.local import shared_pool
from bayesoptuna.search.journal import Journal
from bayesoptuna.search.objective import Measurement
from bayesoptuna.search.prefetch import Prefetcher
from bayesoptuna.search.running_trial import RunningTrial
from samples import mixed_table, notices, run_search

ENDLESS = ParamSpec("n_estimators", "categorical", choices=[2, 10**7, 3, 4])


def search(table=None, on_trial=None, replay=(), **settings):
    config = AutoMLConfig(**{"target": "y", "model_name": "SVC", "n_trials": 14, "cv": 3, **settings})
    return run_automl_search(mixed_table() if table is None else table, config, on_trial, replay=replay)


@pytest.mark.parametrize("early_stop", [False, True])
@pytest.mark.parametrize("engine", ["random", "bayes_gp", "optuna"])
def test_n_jobs_does_not_change_the_trials(engine, early_stop):
    one, three = (
        search(engine=engine, early_stop=early_stop, n_jobs=n_jobs, n_trials=20) for n_jobs in (1, 3)
    )
    assert one.trials == three.trials
    assert any(trial.state == "pruned" for trial in one.trials) == early_stop
    assert one.best_trial.state == "complete"


@pytest.mark.parametrize("engine", ENGINES)
def test_a_resumed_search_gives_the_same_trials(engine):
    points = [{"C": 1.0 + n} for n in range(16)]
    problem = prepare(
        mixed_table(),
        AutoMLConfig(target="y", model_name="SVC", engine=engine, n_trials=16, cv=3, points=points),
    )
    whole = Journal(problem.opening_events())
    run_search(problem, whole)
    resumed = Journal([*problem.opening_events(), *whole.history.trials[:-4]])
    new = []
    with resumed.subscribed(new.append):
        run_search(problem, resumed)
    assert resumed.history.trials == whole.history.trials
    assert [event.number for event in new if hasattr(event, "number")] == [
        trial.number for trial in whole.history.trials[-4:]
    ]


def test_trials_arrive_in_order():
    seen = []
    assert search(on_trial=seen.append).trials == seen
    assert [trial.number for trial in seen] == list(range(14))


def test_a_failed_trial_keeps_its_error_and_the_search_goes_on():
    result = search(space=[ParamSpec("C", "categorical", choices=[-1.0, 1.0, 2.0])])
    (failed,) = [trial for trial in result.trials if trial.state == "failed"]
    assert failed.score is None and "'C' parameter of SVC" in failed.error
    assert len(result.trials) == 3
    assert {"failed_trials", "space_exhausted"} <= notices(result).keys()


def test_if_every_trial_fails_the_run_gives_the_commonest_error():
    with pytest.raises(SearchFailedError, match=r"Every trial failed.*'C' parameter"):
        search(space=[ParamSpec("C", "float", -2, -1)], n_trials=3)


def test_a_trial_past_its_timeout_is_killed_and_a_replay_repeats_that():
    settings = {
        "model_name": "GradientBoostingRegressor",
        "space": [ENDLESS],
        "trial_timeout": 2,
        "engine": "random",
    }
    result = search(mixed_table("amount"), **settings)
    states = {trial.params["n_estimators"]: trial.failure for trial in result.trials}
    assert states == {2: None, 3: None, 4: None, 10**7: "timeout"}
    assert search(mixed_table("amount"), replay=result.trials, **settings).trials == result.trials


def test_a_time_budget_alone_ends_an_unlimited_search():
    result = search(n_trials=None, time_budget=0.3, engine="random")
    assert result.config.n_trials is None
    assert result.history.status.state == "complete"
    assert all(trial.elapsed < 0.3 for trial in result.trials[:-1])
    assert (
        search(n_trials=None, time_budget=1e-6, engine="random", replay=result.trials).trials == result.trials
    )


@pytest.mark.slow
def test_a_trial_too_slow_for_the_time_budget_gives_way_to_the_next_ones():
    points = [{"n_estimators": size} for size in ENDLESS.choices]
    settings = {"model_name": "RandomForestClassifier", "engine": "manual", "points": points, "cv": 2}
    result = search(**settings, time_budget=10)
    assert [trial.failure for trial in result.trials] == [None, "timeout", None, None]
    assert "too slow for the time budget" in result.trials[1].error
    assert search(**settings, replay=result.trials).trials == result.trials


def test_ctrl_c_keeps_the_finished_trials():
    def interrupt(trial):
        if trial.number == 4:
            raise KeyboardInterrupt

    result = search(on_trial=interrupt)
    assert result.trials == search().trials[:5]
    assert result.history.status.state == "stopped" and result.test_score is not None


class Fragile:
    """Kills its worker the first `deaths` times that it is called."""

    def __init__(self, tally, deaths):
        self.tally, self.deaths = tally, deaths

    def run(self):
        with self.tally.open("a") as file:
            file.write("x")
        if len(self.tally.read_text()) <= self.deaths:
            os.kill(os.getpid(), signal.SIGKILL)
        return "survived"


@pytest.mark.parametrize(("deaths", "value", "failure"), [(2, "survived", None), (3, None, "crash")])
def test_a_task_whose_worker_dies_is_retried_twice(tmp_path, deaths, value, failure):
    with closing(shared_pool().open_executor(Fragile(tmp_path / "tally", deaths), 1)) as executor:
        (result,) = run_all(executor, [methodcaller("run")])
    assert (result.value, result.failure) == (value, failure)
    assert (tmp_path / "tally").read_text() == "xxx"


def test_a_cancelled_job_that_looks_up_ends_without_costing_its_worker(tmp_path):
    def endless(_):
        (tmp_path / str(os.getpid())).touch()
        try:
            while True:
                raise_if_cancelled()
        finally:
            (tmp_path / "ended by itself").touch()

    with closing(shared_pool().open_executor(None, 1)) as executor:
        executor.submit(job := Job(endless, on_done=print))
        while not any(tmp_path.iterdir()):
            time.sleep(0.01)
        job.cancelled = True
        assert run_all(executor, [lambda _: "next"])[0].value == "next"
    assert (tmp_path / "ended by itself").exists()


def test_workers_are_separate_processes_with_one_thread_each(tmp_path):
    def meet(_):
        (tmp_path / str(os.getpid())).touch()
        for _ in range(3000):
            if len(list(tmp_path.iterdir())) == 2:
                break
            time.sleep(0.01)
        return os.getpid(), {library["num_threads"] for library in threadpool_info()}

    with closing(shared_pool().open_executor(None, 2)) as executor:
        (first, threads), (second, _) = (result.value for result in run_all(executor, [meet, meet]))
    assert len({first, second, os.getpid()}) == 3
    assert threads == {1}


def test_a_script_needs_no_main_guard(tmp_path):
    script = """
        from sklearn.datasets import load_iris
        from bayesoptuna import *
        print("started")
        config = AutoMLConfig(target="target", model_name="SVC", n_trials=3)
        print(len(run_automl_search(load_iris(as_frame=True).frame, config).trials))
    """
    (tmp_path / "script.py").write_text(textwrap.dedent(script))
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("started\n3\n", "")


@pytest.mark.parametrize(
    ("settings", "field", "words"),
    [
        ({"target": "Y"}, "target", "no column called 'Y'; did you mean 'y'"),
        ({"metric": "r2"}, "metric", "'r2' is for regression, but this task is classification"),
        ({"metric": "f1"}, "metric", "two classes, but this task has 3"),
        ({"model_name": "Ridge"}, "model_name", "Ridge is for regression"),
        ({"model_name": "svm"}, "model_name", "no model called 'svm'"),
        ({"engine": "tpe"}, "engine", "no engine called 'tpe'"),
        ({"n_trials": 0}, "n_trials", "greater than or equal to 1, not 0"),
        ({"folds": 3}, "folds", "no setting called 'folds'"),
        ({"space": [ParamSpec("gama", "float", 1, 2)]}, "space.gama", "did you mean 'gamma'"),
    ],
)
def test_a_mistake_gets_one_sentence(settings, field, words):
    with pytest.raises(InputError, match=words) as raised:
        search(**settings)
    assert raised.value.field == field and "\n" not in str(raised.value)


def test_planned_trials_are_begun_early_handed_over_once_and_cancelled_if_not_wanted():
    jobs, (first, second, third) = [], (Suggestion({"x": x}, in_full=True) for x in range(3))
    queue = SimpleNamespace(submit=jobs.append)
    prefetcher, start = Prefetcher(), lambda number, point: RunningTrial(queue, number, point, 1, None)
    prefetcher.expect([first, second, third], 2, start)
    prefetcher.expect([third, first], 3, start)
    assert [job.cancelled for job in jobs] == [False, True, False] and jobs[2].priority < jobs[0].priority
    running = prefetcher.take(7, first)
    jobs[0].on_done(JobResult(Measurement([0.5], work=1.0)))
    assert (running.trial().number, running.trial().score) == (7, 0.5)
    assert prefetcher.take(8, first) is None and len(jobs) == 3

"""The objective of a search on a table: one task for each fold."""

import math
import warnings
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array

from bayesoptuna.automl.fold_scoring import FoldScorer, weighted_mean
from bayesoptuna.core.decision import UNCHANGED
from bayesoptuna.core.suggestion import Sweep, variants
from bayesoptuna.core.trial import DECISION, MEMBERS, Trial
from bayesoptuna.data.split import Fold, Rows
from bayesoptuna.models.decisions.steps import decided
from bayesoptuna.models.encodings import NATIVE_ENCODINGS
from bayesoptuna.models.fast_metrics import Truth
from bayesoptuna.models.fast_paths.base import Averages, FastPath, Outcome, Prediction, PreparedFold
from bayesoptuna.models.fast_paths.lightgbm import restoring
from bayesoptuna.models.fitting import fit_weighted
from bayesoptuna.models.fold_matrices import FoldMatrices
from bayesoptuna.models.model_output import ClassIndices
from bayesoptuna.models.pipeline_builder import ENCODING, TARGET, PipelineBuilder
from bayesoptuna.models.pipeline_space import PipelineSpace
from bayesoptuna.models.scorers import weighted
from bayesoptuna.models.threads import fitting_threads
from bayesoptuna.search.execution.base import raise_if_cancelled, report_progress, thread_count
from bayesoptuna.search.execution.cache import process_cache
from bayesoptuna.search.objective import FoldOutput, Measurement, Objective, Task, best_place
from bayesoptuna.space import Floats

# A fold's sweep stops once it has gone this many times past its best size, plus a few rounds.
PATIENCE_FACTOR, PATIENCE_ROUNDS = 1.5, 20
# A task sends back the predictions of its best variants: as many as fit in so many cells, and at least three.
KEPT_CELLS, FEWEST_KEPT = 1_000_000, 3
# The sample's place among the folds. Its scored rows are those of the last one, and it has one of so many parts of
# the fitted rows. A trial is dropped if its loss there is above its rival's by this share.
SAMPLE, SAMPLE_PARTS, SAMPLE_MARGIN = -1, 5, 0.02
LARGE_CELLS = 1_000_000


class CrossValidationObjective(Objective):
    """Scores parameters by cross-validation. It holds only the training rows, so a search cannot see the test rows.

    It also gives back each trial's predictions, for ensembles, decisions and estimates.
    """

    def __init__(
        self,
        features: pd.DataFrame,
        scoring: FoldScorer,
        pipeline_space: PipelineSpace,
        keeps_probabilities: bool = True,
        sample: Fold | None = None,
    ) -> None:
        """`sample` is the only fold with fewer of its fitted rows, on which to compare a task with its rival."""
        preprocessing = pipeline_space.default_builder.preprocessing
        self._matrices, self._chooses_model = (
            FoldMatrices(features, preprocessing),
            bool(preprocessing.layout),
        )
        self._keeps_probabilities = keeps_probabilities
        self._scoring, self._pipeline_space = scoring, pipeline_space
        self._folds = dict(enumerate(scoring.folds)) | ({SAMPLE: sample} if sample else {})
        # A search of all models would otherwise keep a large table once for every encoding.
        self._is_large = self._chooses_model and features.size >= LARGE_CELLS
        self._cache_bytes = 8 * features.size * (2 + len(scoring.folds)) if self._is_large else math.inf

    @property
    def task_count(self) -> int:
        return len(self._scoring.folds)

    def measure(self, task: Task) -> Measurement:
        if MEMBERS in task.params or DECISION in task.params:
            return self._measure_again(task)
        if task.rival:
            return self._measure_on_sample(task, task.rival)
        builder, classes = self._pipeline_space.builder_for(task.params), len(self._scoring.labels)
        fast_path, fold = builder.fast_path_for(task.params), self._prepared(builder, task)
        has_every_class = not classes or np.bincount(fold.y_fit, minlength=classes).all()
        if fast_path and has_every_class and not sparse.issparse(fold.x_fit):
            return self._measure_by_fast_path(builder, fast_path, fold, task)
        # Without a fast path each variant of the sweep would need its own fit, so only the last is fitted. The others
        # get its score, marked as inexact.
        *others, last = variants(task.params, task.sweep)
        with _watch_convergence() as has_converged:
            model, truth = builder.model(last), self._scoring.truths[task.index]
            score = self._score(model, fold.x_fit, fold.x_score, task.index)
            values = self._values(model, ClassIndices(model, fold.x_score, self._scoring.labels))
        outputs = {len(others): FoldOutput(score, values)}
        if self._scoring.guide is not self._scoring.metric:
            score = float(self._scoring.guide.fast_score(truth, Averages(values)))
        scores, inexact = [score] * (len(others) + 1), frozenset(range(len(others)))
        return Measurement(scores, builder.typical_work(last), has_converged(), inexact, outputs=outputs)

    def measure_baseline(self, task: Task) -> Measurement:
        """Score the model that ignores every column."""
        x_fit, x_score = (np.zeros((len(rows), 1)) for rows in self._folds[task.index])
        with _watch_convergence():
            return Measurement(
                [
                    self._score(
                        self._scoring.metric.baseline(self._scoring.positive), x_fit, x_score, task.index
                    )
                ]
            )

    def fit(self, own_steps: Pipeline, rows: Rows, saved_model: str | None = None) -> None:
        """Fit a pipeline's own steps on these rows. A `saved_model` must have been fitted on them by a trial."""
        # The search is over, so its cached matrices make way.
        process_cache().forget(self._cache_owner)
        restored = restoring(own_steps[-1], saved_model) if saved_model else nullcontext()
        with warnings.catch_warnings(action="ignore"), restored:
            matrix, _ = self._matrices.of((rows, rows[:1]))
            with fitting_threads(own_steps[-1], len(rows), thread_count.get()):
                self._fit(own_steps, matrix, rows)

    def _measure_on_sample(self, task: Task, rival: Trial) -> Measurement:
        own = self.measure(Task(task.params, SAMPLE, task.sweep))
        theirs = self._remember(
            (SAMPLE, repr(rival.params)), partial(self.measure, Task(rival.params, SAMPLE))
        )
        if not max(own.scores) < theirs.scores[0] - SAMPLE_MARGIN * abs(
            self._scoring.guide.loss(theirs.scores[0])
        ):
            return Measurement([])
        # The gap to the rival is taken to be the same on all rows.
        shift = rival.ranking_scores[0] - theirs.scores[0]
        outputs = {}
        is_guided = self._scoring.guide is not self._scoring.metric
        if is_guided and (place := best_place(own.merits or own.scores)) in own.outputs:
            gap = self._at_best_threshold(own.outputs[place]) - self._at_best_threshold(theirs.outputs[0])
            outputs[place] = FoldOutput(rival.fold_scores[0] + gap, np.empty(0))
        scores, work = [score + shift for score in own.scores], own.work * SAMPLE_PARTS
        return Measurement(scores, work, outputs=outputs, merits=own.merits)

    def _at_best_threshold(self, output: FoldOutput) -> float:
        scoring = self._scoring
        return scoring.by_fold(scoring.metric, output.values, scoring.tuned(output.values))[0]

    def _measure_again(self, task: Task) -> Measurement:
        """The score by the metric of a recorded trial that is an ensemble, has a decision, or both."""
        params = dict(task.params)
        decision, members = params.pop(DECISION, UNCHANGED), params.get(MEMBERS, [])
        parts = [own for _, own in members] or [params]
        values = [self.measure(Task(own, task.index)).outputs[0].values for own in parts]
        mean = weighted_mean(values, [member for member, _ in members]) if members else values[0]
        truth = self._scoring.truths[task.index]
        return Measurement(
            [float(self._scoring.metric.fast_score(truth, decided(decision, mean, truth.positive)))]
        )

    def _fit(self, model: Any, matrix: Floats, rows: Rows) -> Any:
        return fit_weighted(model, matrix, self._scoring.labelled(rows), self._scoring.train.weights_of(rows))

    def _score(self, model: Any, x_fit: Floats, x_score: Floats, index: int) -> float:
        scoring, (fitted, scored) = self._scoring, self._folds[index]
        scorer = weighted(scoring.metric.scorer(scoring.positive), scoring.truths[index].weights)
        return float(scorer(self._fit(model, x_fit, fitted), x_score, scoring.labelled(scored)))

    def _values(self, model: Any, prediction: Prediction) -> Floats:
        """The predictions or the probabilities. Failing those, columns that score as the model does by the metric."""
        classes, metric = len(self._scoring.labels), self._scoring.metric
        if not classes:
            return np.array(prediction.point(), dtype=float)
        if self._keeps_probabilities and hasattr(model, "predict_proba"):
            return np.array(prediction.probabilities())
        if metric.uses_only_predictions:
            return np.asarray(prediction.point()[:, None] == np.arange(classes), dtype=float)
        return np.outer(prediction.ranking(1), [-1, 1])

    def _measure_by_fast_path(
        self, builder: PipelineBuilder, fast_path: FastPath, fold: PreparedFold, task: Task
    ) -> Measurement:
        model = builder.checked_model(task.params)
        if task.sweep:
            # Swept parameters have only lower limits, so checking the smallest values is enough.
            builder.checked_model({name: values[0] for name, values in task.sweep.items()})
        swept, truth = builder.of_model(task.sweep), self._scoring.truths[task.index]
        settings = builder.untuned_settings | builder.of_model(task.params)
        sweep = {name: swept.get(name, [settings[name]]) for name in fast_path.sweeps}
        scores, merits, inexact, outputs = list[float](), list[float](), set[int](), dict[int, FoldOutput]()
        points, cut_after, savers, refusals = variants(task.params, task.sweep), None, [], []
        with (
            _watch_convergence() as has_converged,
            config_context(assume_finite=True, skip_parameter_validation=True),
            fitting_threads(model, len(fold.y_fit), thread_count.get()),
        ):
            try:
                for place, outcome in enumerate(
                    _outcomes(fast_path, model, fold, sweep, builder.target_transformer(task.params))
                ):
                    try:
                        scores.append(float(self._scoring.guide.fast_score(truth, outcome.prediction)))
                    except ValueError as error:
                        # A metric may refuse one variant's predictions, such as negative ones, and take the others'.
                        scores.append(-math.inf)
                        refusals.append(error)
                    work = builder.prediction_work(points[place]) if self._chooses_model else 0.0
                    merits.append(self._scoring.merit(scores[-1], work))
                    savers.append(outcome.save_model)
                    if not outcome.is_exact:
                        inexact.add(place)
                    elif scores[-1] != -math.inf and _makes_room(outputs, merits, truth):
                        outputs[place] = self._output(model, truth, outcome.prediction, scores[-1])
                    raise_if_cancelled()
                    if fast_path.stops_early and _is_past_its_best(merits, *sweep.values()):
                        break
            except InterruptedError:
                if not (scores and fast_path.sweeps_a_prefix):
                    raise
                cut_after = len(scores)
        if len(refusals) == len(scores):
            raise refusals[0]
        is_only_fold = self.task_count == 1 and task.index != SAMPLE
        saved_model = savers[best_place(merits)]() if is_only_fold else None
        count = math.prod(map(len, sweep.values()))
        inexact |= set(range(count)) - outputs.keys()
        scores, merits = (found + found[-1:] * (count - len(found)) for found in (scores, merits))
        # An ensemble that was cut short may hold more trees than it was last scored with.
        work, warm_state = builder.step_work() + outcome.work, None if cut_after else outcome.warm_state
        return Measurement(
            scores,
            work,
            has_converged(),
            frozenset(inexact),
            warm_state,
            outputs,
            merits,
            cut_after,
            saved_model,
        )

    def _output(self, model: Any, truth: Truth, prediction: Prediction, guide_score: float) -> FoldOutput:
        metric = self._scoring.metric
        score = guide_score if metric is self._scoring.guide else float(metric.fast_score(truth, prediction))
        return FoldOutput(score, self._values(model, prediction))

    def _prepared(self, builder: PipelineBuilder, task: Task) -> PreparedFold:
        """The fold as the model sees it. Trials with the same encoding and feature step share its output."""
        params, index, fit_rows = task.params, task.index, self._folds[task.index][0]
        adapter = builder.chosen.family.adapter()
        step = (builder.step.name, repr(builder.of_step(params))) if builder.step else None
        stage = (index, builder.preparation(ENCODING, params), step, adapter is not None)

        def transform() -> tuple[Floats, Floats]:
            (x_fit, x_score), steps = self._matrices_of(index), Pipeline(builder.transformers(params))
            x_fit = steps.fit_transform(x_fit, self._scoring.labelled(fit_rows))
            # Checked here, because fast paths skip the models' own input checks.
            finite = "allow-nan" if stage[1] in NATIVE_ENCODINGS else True
            check = partial(check_array, accept_sparse=True, dtype=float, ensure_all_finite=finite)
            return _read_only(check(x_fit), check(steps.transform(x_score)))

        with _watch_convergence():
            x_fit, x_score = self._remember(stage, transform) if any(stage[1:]) else self._matrices_of(index)
        return PreparedFold(
            x_fit,
            self._scoring.target[fit_rows],
            x_score,
            len(self._scoring.labels),
            lambda key, make: self._remember((stage, builder.preparation(TARGET, params), key), make),
            task.warm_state,
            report_progress,
            self._scoring.train.weights_of(fit_rows),
        )

    def _matrices_of(self, index: int) -> tuple[Floats, Floats]:
        if self._is_large:
            return self._matrices.of(self._folds[index])
        found: tuple[Floats, Floats] = self._remember(
            index, lambda: _read_only(*self._matrices.of(self._folds[index]))
        )
        # A user's own pipeline may assign to a DataFrame, which cannot be made read-only.
        return (copy(found[0]), copy(found[1])) if isinstance(found[0], pd.DataFrame) else found

    def _remember(self, key: Hashable, make: Callable[[], Any]) -> Any:
        return process_cache().get(self._cache_owner, key, make, self._cache_bytes)

    @cached_property
    def _cache_owner(self) -> object:
        """The token under which this objective's values are cached.

        It is created in the worker, whose cache drops those values when the objective is garbage-collected.
        """
        owner = object()
        weakref.finalize(self, process_cache().forget, owner)
        return owner


def _outcomes(
    fast_path: FastPath, model: Any, fold: PreparedFold, sweep: Sweep, transformer: Any
) -> Iterator[Outcome]:
    """The fast path's outcomes, with any transformation of the target undone as `TransformedTargetRegressor` does."""
    if transformer is None:
        yield from fast_path.outcomes(model, fold, sweep)
        return
    transformed = replace(fold, y_fit=transformer.fit_transform(fold.y_fit[:, None])[:, 0])
    for outcome in fast_path.outcomes(model, transformed, sweep):
        restored = transformer.inverse_transform(outcome.prediction.point()[:, None])[:, 0]
        yield replace(outcome, prediction=Averages(restored))


def _makes_room(outputs: dict[int, FoldOutput], merits: list[float], truth: Truth) -> bool:
    """Whether to keep the latest variant's output. If there is no room, it takes the place of a worse one."""
    if len(outputs) < max(FEWEST_KEPT, KEPT_CELLS // (len(truth.values) * max(1, truth.classes))):
        return True
    if is_better := merits[-1] > merits[worst := min(outputs, key=merits.__getitem__)]:
        del outputs[worst]
    return is_better


def _is_past_its_best(scores: list[float], sizes: Sequence[int]) -> bool:
    return sizes[len(scores) - 1] > PATIENCE_FACTOR * sizes[best_place(scores)] + PATIENCE_ROUNDS


def _read_only(x_fit: Floats, x_score: Floats) -> tuple[Floats, Floats]:
    """Make both matrices read-only: later trials share them, so a model that writes to its input must copy it."""
    if isinstance(x_fit, np.ndarray):
        x_fit.flags.writeable = x_score.flags.writeable = False
    return x_fit, x_score


@contextmanager
def _watch_convergence() -> Iterator[Callable[[], bool]]:
    """Capture warnings, and yield a function that tells whether no `ConvergenceWarning` has been raised."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield lambda: not any(issubclass(warning.category, ConvergenceWarning) for warning in caught)

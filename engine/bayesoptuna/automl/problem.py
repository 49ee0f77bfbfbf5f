"""A search on a table that is ready to run. `prepare` makes one."""

import itertools
import time
from dataclasses import dataclass, replace

import pandas as pd

from bayesoptuna.automl.cv_objective import KEPT_CELLS, SAMPLE_PARTS, CrossValidationObjective
from bayesoptuna.automl.fold_scoring import FoldScorer
from bayesoptuna.automl.metalearning.portfolio import PORTFOLIO
from bayesoptuna.automl.model_setup import ModelSetup
from bayesoptuna.automl.shortlist import meta_features_of
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.core.events import DataSummary, Event, RunSpec, Shortlist
from bayesoptuna.core.suggestion import ObjectiveHints
from bayesoptuna.data.dataset import Dataset
from bayesoptuna.optimizers.sweeps import MAX_VALUES
from bayesoptuna.space import ParamSpec, is_literal

ROWS_FOR_A_SAMPLE = 15_000


@dataclass(frozen=True)
class Problem:
    """Builds what a run needs: its first events and its objective.

    `config` has every default filled in. `predicted` is the shortlist, if meta-learning chose the pipelines.
    `seconds_taken` to prepare it count against the time budget.
    """

    setup: ModelSetup
    config: AutoMLConfig
    notices: list[Notice]
    predicted: Shortlist | None
    seconds_taken: float = 0.0

    def begun_at(self, started: float) -> Problem:
        """The problem, charged with the time since the monotonic clock read `started`."""
        return replace(self, seconds_taken=time.monotonic() - started)

    @property
    def table(self) -> pd.DataFrame:
        return self.setup.table.given

    @property
    def dataset(self) -> Dataset:
        return self.setup.table.dataset

    @property
    def makes_ensembles(self) -> bool:
        return self.setup.chooses_model and self.config.ensemble

    @property
    def shortlist(self) -> Shortlist | None:
        """How the pipelines were chosen, or None for a search of one model."""
        if self.predicted or not self.setup.chooses_model:
            return self.predicted
        return Shortlist(meta_features_of(self.setup), dict.fromkeys(self.config.pipelines, "listed"))

    def opening_events(self) -> list[Event]:
        target, split = self.dataset.target, self.dataset.split
        summary = DataSummary(
            checksum=self.setup.table.checksum,
            task_type=target.task_type,
            features=self.setup.builder.preprocessing.columns,
            classes=[str(label) for label in target.class_sizes],
            train_rows=len(split.train),
            test_rows=len(split.test),
            folds=split.description,
            split_rule=split.rule,
            split_checksum=split.checksum(target.rows),
        )
        own_code = (
            self.setup.table.own_estimator is not None
            or self.setup.metric.own_scorer is not None
            or not is_literal([spec.choices for spec in self.config.space or []])
        )
        plan = RunSpec(self.config, self.setup.metric.name, data=summary, own_code=own_code)
        if self.setup.guide is not self.setup.metric:
            plan = replace(plan, guide_metric=self.setup.guide.name)
        if self.setup.chooses_model:
            plan = replace(plan, untuned_model=self.setup.builder.chosen.name)
        return [plan, *filter(None, [self.shortlist]), *self.notices]

    def default_name(self) -> str:
        return (
            f"{self.config.target} with {'any model' if self.setup.chooses_model else self.config.model_name}"
        )

    def objective(self, fresh_rounds: int = 0) -> CrossValidationObjective:
        """The objective on the search's folds, or on that many fresh sets of folds."""
        features = self.setup.rows(self.dataset.split.train).features
        (fitted, scored), sample = self.dataset.split.folds[-1], None
        if self._prunes_on_sample and not fresh_rounds:
            sample = self.dataset.split.sample(fitted, len(fitted) // SAMPLE_PARTS), scored
        return CrossValidationObjective(
            features,
            self.scoring(fresh_rounds),
            self.setup.pipeline_space,
            self.setup.keeps_probabilities,
            sample,
        )

    @property
    def _prunes_on_sample(self) -> bool:
        """With one validation split, there is no first fold to judge a trial by."""
        return self.dataset.split.cv == 1 and self.setup.builder.table_shape.rows >= ROWS_FOR_A_SAMPLE

    def scoring(self, fresh_rounds: int = 0) -> FoldScorer:
        split, target = self.dataset.split, self.dataset.target
        folds = [fold for number in range(fresh_rounds) for fold in split.folding(number + 1)] or split.folds
        return FoldScorer(target, split.train, folds, self.setup.metric, self.setup.guide)

    def hints(self, time_budget: float | None = None) -> ObjectiveHints:
        """What optimizers may know of the objective: starting points, costs, sweeps and spaces with more pipelines.

        The portfolio's fits are sized to `time_budget`.
        """
        config, space = self.config, self.config.space or []
        order, pipelines = config.start_order or {}, self.setup.pipeline_space
        if not self.setup.chooses_model:
            hints = self.setup.builder.hints((spec.name for spec in space), order)
            # Every size is scored only if that is quick, and there is room for all their predictions.
            scored = len(self.dataset.split.folds[-1][1]) * max(1, len(self.dataset.target.class_sizes))
            is_slow = self.setup.guide is not self.setup.metric or not self.setup.metric.quick_twin
            is_costly = is_slow or scored * MAX_VALUES > KEPT_CELLS
            is_coarse = hints.is_prefix_coarse or is_costly
            return replace(hints, has_sample=self._prunes_on_sample, is_prefix_coarse=is_coarse)

        def branch(name: str) -> ObjectiveHints:
            return pipelines.builder(name).hints(
                (spec.name for spec in pipelines.space([name], space)), order
            )

        def wider(times: int) -> list[ParamSpec] | None:
            if times > len(config.reserves):
                return None
            return pipelines.space(
                list(dict.fromkeys(itertools.chain(config.pipelines, *config.reserves[:times]))), space
            )

        return ObjectiveHints(
            portfolio=self.setup.starts(order.get(PORTFOLIO), time_budget),
            most_work=self.setup.allowance(time_budget).usual,
            branches=branch,
            wider=wider,
            has_sample=self._prunes_on_sample,
        )

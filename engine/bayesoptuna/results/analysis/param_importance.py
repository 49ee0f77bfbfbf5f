"""Which parameters mattered to a search, and how two of them act together."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import numpy as np
from optuna import importance
from optuna.trial import TrialState

from bayesoptuna.common.errors import unknown_name
from bayesoptuna.core.config import Direction
from bayesoptuna.core.history import History
from bayesoptuna.core.trial import Trial
from bayesoptuna.models.labels import model_label
from bayesoptuna.optimizers.grid import grid_values
from bayesoptuna.optimizers.optuna_samplers import new_study
from bayesoptuna.results.analysis.curves import full_scores, worst_worth_showing
from bayesoptuna.results.analysis.model_charts import Chart, bars
from bayesoptuna.results.analysis.to_optuna import Translator
from bayesoptuna.space import PIPELINE, Floats, ParamSpec

MIN_TRIALS = 10
FEWEST_WITH_A_PARAMETER = 5
MOST_CHOICES = 4
GRID = 30
MOST_SMOOTHED = 2000


@dataclass(frozen=True)
class Evaluator:
    """One of Optuna's importance evaluators, the most trials to give it, and what its values mean."""

    create: Any
    most_trials: int
    meaning: str
    needs_few_choices: bool = False


EVALUATORS = {
    "PED-ANOVA": Evaluator(
        importance.PedAnovaImportanceEvaluator,
        1000,
        "How much each decided whether a trial was among the best tenth.",
    ),
    "fANOVA": Evaluator(
        lambda: importance.FanovaImportanceEvaluator(n_trees=12, seed=0),
        200,
        "The share of the score's variance that each explains alone. Only those that every trial has are judged.",
        needs_few_choices=True,
    ),
}

# A trial with its score, or for a pruned one an estimate of its full score.
Scored = tuple[Trial, float]


def scored_trials(history: History, pipeline: str = "") -> list[Scored]:
    """The trials that have a score, of one pipeline if it is named, with very bad scores clipped."""
    sign = history.plan.goal.sign
    found = [(t, score) for t, score in full_scores(history) if pipeline in ("", t.params.get(PIPELINE))]
    # One terrible trial would otherwise be all the variance that there is.
    worst = worst_worth_showing([score for _, score in found], sign) if found else 0.0
    return [(trial, sign * max(sign * score, sign * worst)) for trial, score in found]


def importances(
    trials: Sequence[Scored], space: Sequence[ParamSpec], direction: Direction, method: str
) -> dict[str, float]:
    """Each parameter's importance, adding up to 1. There are none until enough trials differ in their scores."""
    if method not in EVALUATORS:
        raise unknown_name("evaluator", method, EVALUATORS)
    trials = trials[:: 1 + (len(trials) - 1) // EVALUATORS[method].most_trials or 1]
    tried = (
        [spec.to_number(t.params[spec.name]) for t, _ in trials if spec.name in t.params] for spec in space
    )
    varied = [
        spec
        for spec, values in zip(space, tried, strict=True)
        if len(values) >= FEWEST_WITH_A_PARAMETER and len(set(values)) > 1
    ]
    if len(trials) < MIN_TRIALS or len({score for _, score in trials}) < 2 or not varied:
        return {}
    if EVALUATORS[method].needs_few_choices:
        trials, varied = _with_ranked_choices(trials, varied)
    study, translator = new_study(direction), Translator(varied)
    study.add_trials(translator.frozen(trial, TrialState.COMPLETE, score) for trial, score in trials)
    with warnings.catch_warnings(action="ignore"):
        return dict(importance.get_param_importances(study, evaluator=EVALUATORS[method].create()))


def _with_ranked_choices(
    trials: Sequence[Scored], space: list[ParamSpec]
) -> tuple[Sequence[Scored], list[ParamSpec]]:
    """Each long list of choices becomes their ranks by mean score. fANOVA's time doubles with every choice."""
    for place, spec in enumerate(space):
        if len(spec.choices) <= MOST_CHOICES:
            continue
        scores = defaultdict(list)
        for trial, score in trials:
            if spec.name in trial.params:
                scores[spec.to_number(trial.params[spec.name])].append(score)
        ranks = {
            choice: rank for rank, choice in enumerate(sorted(scores, key=lambda each: fmean(scores[each])))
        }
        ranked = (
            {spec.name: ranks[spec.to_number(t.params[spec.name])]} if spec.name in t.params else {}
            for t, _ in trials
        )
        trials = [
            (replace(t, params=t.params | new), score) for (t, score), new in zip(trials, ranked, strict=True)
        ]
        space = [*space[:place], ParamSpec(spec.name, "int", 0, len(ranks) - 1), *space[place + 1 :]]
    return trials, space


def importance_chart(
    trials: Sequence[Scored], space: Sequence[ParamSpec], direction: Direction, method: str
) -> Chart:
    found = importances(trials, space, direction, method)
    if not found:
        return Chart(
            "Importance", "", "", [], f"Importance needs {MIN_TRIALS} trials that differ in their scores."
        )
    return bars(
        "Importance",
        f"Importance by {method}",
        {_titled(name, space): share for name, share in found.items()},
        {},
        f"{EVALUATORS[method].meaning} It describes this search, within its ranges.",
    )


def _titled(name: str, space: Sequence[ParamSpec]) -> str:
    """Among pipelines, a parameter's name begins with its model's, which is put into words."""
    if "." not in name or all(spec.name != PIPELINE for spec in space):
        return name
    model, parameter = name.split(".", 1)
    return f"{model_label(model)}: {parameter}"


def landscape(trials: Sequence[Scored], across: ParamSpec, up: ParamSpec) -> dict[str, Any]:
    """A contour grid of two parameters: the mean score of the nearby trials, or None where there are none.

    Nearness is measured on each parameter's own scale.
    """
    trials = [
        (trial, score) for trial, score in trials if across.name in trial.params and up.name in trial.params
    ]
    trials = trials[:: 1 + len(trials) // MOST_SMOOTHED]
    reach = float(np.clip(0.6 / np.sqrt(len(trials) or 1), 0.04, 0.1))
    (x, near_x), (y, near_y) = (_nearness(spec, trials, reach) for spec in (across, up))
    weights, totals = near_y @ near_x.T, (near_y * [score for _, score in trials]) @ near_x.T
    means = np.ma.masked_where(weights <= np.exp(-1.5), totals / np.maximum(weights, 1e-300))
    return {"x": x, "y": y, "z": means.tolist()}


def _nearness(spec: ParamSpec, trials: Sequence[Scored], reach: float) -> tuple[list[float], Floats]:
    """The grid's places, and for each how near every trial is, from 0 to 1. A choice is near only itself."""
    places = np.array([spec.to_number(value) for value in grid_values(spec, GRID)])
    tried = np.array([spec.to_number(trial.params[spec.name]) for trial, _ in trials])
    if spec.kind == "categorical":
        return places.tolist(), (places[:, None] == tried).astype(float)
    return places.tolist(), np.exp(
        -0.5 * ((spec.to_unit(places)[:, None] - spec.to_unit(tried)) / reach) ** 2
    )

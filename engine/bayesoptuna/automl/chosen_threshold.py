"""Gives the final model a threshold that a person chose."""

from dataclasses import replace

from bayesoptuna.automl.decision_notices import decision_notices
from bayesoptuna.automl.diagnostics import diagnose
from bayesoptuna.automl.estimates.final_scores import FinalScores
from bayesoptuna.automl.fold_scoring import FoldScorer
from bayesoptuna.automl.problem import Problem
from bayesoptuna.automl.result import SearchResult
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.events import ChosenThreshold
from bayesoptuna.core.trial import Trial
from bayesoptuna.models.decisions.steps import with_other_threshold
from bayesoptuna.models.model_output import model_output
from bayesoptuna.search.journal import Journal
from bayesoptuna.space import Floats


def chosen_threshold(
    scoring: FoldScorer, best: Trial, out_of_fold: Floats, threshold: float
) -> ChosenThreshold:
    decision = replace(best.decision, threshold=threshold)
    return ChosenThreshold(threshold, scoring.by_fold(scoring.metric, out_of_fold, decision))


def apply_threshold(
    problem: Problem, result: SearchResult, journal: Journal, threshold: float
) -> SearchResult:
    """Record the scores of an ended search's model at another threshold, and return the result with that model."""
    history, best, positive = journal.history, result.best_trial, problem.config.positive_class
    model = with_other_threshold(result.best_estimator, best.decision, threshold, positive)
    values, test = result.out_of_fold[best.number], problem.dataset.split.test
    journal.record(chosen_threshold(problem.scoring(), best, values, threshold))
    # The outer folds were scored with thresholds of their own, so they say nothing about this one.
    scores = FinalScores(
        problem, history, model_output(model, problem.setup.rows(test).features) if len(test) else None
    )
    if len(test):
        journal.record(scores.held_out(result.baseline_outputs))
        message = "The threshold was chosen after the test score was known."
        journal.record(Notice("threshold_after_test", message, "Say so when you report that score."))
    if estimate := scores.estimate(values, may_be_nested=False):
        journal.record(estimate)
    for notice in (*decision_notices(history, problem.setup), *diagnose(history)):
        journal.record(notice)
    return replace(result, history=history, best_estimator=model)

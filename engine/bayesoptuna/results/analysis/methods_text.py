"""A paragraph for a report's methods section, written from the settings that were really used."""

from bayesoptuna.common.formatting import format_number, format_settings, pluralize
from bayesoptuna.core.config import MISTAKES, AutoMLConfig, StudySettings
from bayesoptuna.core.events import RunSpec
from bayesoptuna.core.history import History
from bayesoptuna.core.trial import FIRST_RELEASE, MEMBERS
from bayesoptuna.models.feature_steps import NO_STEP
from bayesoptuna.optimizers.registry import ENGINES
from bayesoptuna.results.analysis.comparison import Comparison
from bayesoptuna.results.analysis.steering_log import steering_sentences
from bayesoptuna.space import ParamSpec

ACQUISITIONS = {
    "ei": "expected improvement (ξ = {xi:g})",
    "pi": "probability of improvement (ξ = {xi:g})",
    "ucb": "an upper confidence bound (κ = {kappa:g})",
    "thompson": "Thompson sampling",
}
# The codes of the notices that the paragraph quotes.
ABOUT_THE_DECISION = (
    *("probabilities_calibrated", "classes_weighted"),
    *("threshold_tuned", "threshold_chosen", "threshold_after_test"),
)
SURROGATES = {"gp": "a Gaussian-process surrogate", "forest": "a random-forest surrogate"}


def run_methods(history: History) -> str:
    if not history.trials:
        return "The search ended before any trial, so nothing was tuned."
    plan, config = history.plan, history.plan.config
    subject = (
        f"The hyperparameters of {config.model_name}"
        if isinstance(config, AutoMLConfig)
        else "The parameters"
    )
    if history.shortlist:
        subject = "The choice of pipeline and its hyperparameters"
    elif (step := getattr(config, "feature_step", NO_STEP)) != NO_STEP:
        subject += f" and of the feature step before it ({step})"
    states = [trial.state for trial in history.trials]
    others = [
        f"{states.count(state)} {word}"
        for state, word in (("pruned", "stopped early"), ("failed", "failed"))
        if state in states
    ]
    sentences = [
        *_data(plan),
        f"{subject} were tuned by {_engine(plan)} in {pluralize(len(states), 'trial')}"
        + (f" ({', '.join(others)})" if others else "")
        + f", with seed {config.seed}" * (plan.driver != "optuna")
        + f", to {_aim(plan)}.",
        _pipelines(history) if history.shortlist else _space(history.space),
        *(
            notice.message
            for notice in history.notices
            if notice.code in ("linked_search", "final_fit_sampled")
        ),
        *steering_sentences(history),
    ]
    if history.status.state == "stopped":
        sentences.append("The search was stopped by hand before its budget was spent.")
    if plan.goal.has_several:
        sentences.append(f"The Pareto front had {pluralize(len(history.front), 'trial')}.")
    elif best := history.final:
        spread = "" if best.spread is None else f" (SD over folds {format_number(best.spread)})"
        by_metric = f" in {plan.metric}" if plan.guide_metric else ""
        described = format_settings(best.params)
        if best.members:
            described = (
                f"a mean of {best.params[MEMBERS]}, weighted by greedy selection on out-of-fold predictions"
            )
        sentences.append(
            f"The best trial ({described}) scored {format_number(best.score)}{by_metric}{spread}."
        )
    sentences += [notice.message for notice in history.notices if notice.code in ABOUT_THE_DECISION]
    if history.held_out and (on_test := history.held_out.estimate):
        looks = history.steering.looks_at_test
        fitted = "Fitted on that sample" if history.final_rows else "Refitted on all training rows"
        caveat = "chose nothing" if looks == 1 else f"were scored {looks} times, as the search was continued"
        if looks == 1 and any(notice.code == "threshold_after_test" for notice in history.notices):
            caveat = "had been scored before, at another threshold"
        score = on_test if history.estimate else format_number(on_test.value)
        sentences.append(f"{fitted}, it scored {score} on the test rows, which {caveat}.")
    return " ".join([*sentences, *_estimate(history), _software(plan)])


def _estimate(history: History) -> list[str]:
    found, metric = history.estimate, history.plan.metric
    if found is None or found.basis == "test":
        return []
    if found.basis == "nested":
        return [
            f"In nested cross-validation, the search was repeated inside each of {len(history.outer_folds)} folds of "
            f"the training rows, with the same columns and search space. The mean {metric} on the outer folds was "
            f"{found.estimate}, with Nadeau and Bengio's variance."
        ]
    return [
        f"The {metric} on new rows was estimated at {found.estimate}, from the out-of-fold and any test predictions "
        f"for {found.rows:,} rows, with a bootstrap correction for having picked the best trial."
    ]


def comparison_methods(comparison: Comparison) -> str:
    if not any(entry.history.trials for entry in comparison.entries):
        return "The comparison ended before any trial, so nothing was tuned."
    if not comparison.is_race:
        runs = [
            f"{entry.label}: {run_methods(entry.history)} "
            f"Its budget was {_budget([entry.history.plan]) or 'every point of its list or grid'}."
            for entry in comparison.entries
        ]
        return "\n\n".join([*runs, " ".join([*_test(comparison), comparison.verdict.sentence])])
    plans = [entries[0].history.plan for entries in comparison.contestants.values()]
    plan, repeats = plans[-1], len(comparison.entries) // len(plans)
    models = ", ".join(dict.fromkeys(str(getattr(each.config, "model_name", "")) for each in plans))
    first_of_model = {getattr(each.config, "model_name", ""): each for each in plans}
    sentences = [
        *_data(plan),
        f"{models} {'were' if len(first_of_model) > 1 else 'was'} tuned to maximize {_goal(plan)}, by "
        f"{'; '.join(dict.fromkeys(map(_engine, plans)))}.",
        *(
            _space(each.config.space or [], f" of {name}" if len(first_of_model) > 1 else "")
            for name, each in first_of_model.items()
        ),
        f"Each search had a budget of {_budget(plans)} and was run {pluralize(repeats, 'time')}, from seed "
        f"{plan.config.seed}; within a repeat all shared the test rows and folds.",
    ]
    return " ".join([*sentences, *_test(comparison), comparison.verdict.sentence, _software(plan)])


def _test(comparison: Comparison) -> list[str]:
    if not comparison.verdict.leads:
        return []
    fresh = max(len(entry.fresh_scores) for entry in comparison.entries)
    test = {
        "over_repeats": "paired t-tests over the repeats",
        "over_shuffled_folds": "paired t-tests over those folds (with Nadeau and Bengio's variance)",
        "over_folds": "paired t-tests over those folds",
    }[comparison.test]
    sentences = [
        f"Each search's choice was scored again on {fresh} fresh folds of its training rows, and the leader was "
        f"compared with every rival by {test} at the 5% level, with a step-up correction for multiple comparisons."
    ]
    if comparison.test != "over_folds":
        return sentences
    count = comparison.fold_observations
    sentences.append(
        f"As those folds overlap, they counted as {count} observations: the variance of a mean lead was taken as "
        f"that between the folds divided by {count - 1}, with {pluralize(count - 1, 'degree')} of freedom."
    )
    if len(comparison.repeats) > 1:
        sentences.append(
            "The repeats score the same rows again, so they added no observations; the variance of the mean over "
            "them was added, and the test used Cochran and Cox's critical value for that sum."
        )
    return sentences


def _data(plan: RunSpec) -> list[str]:
    config, data = plan.config, plan.data
    if data is None or not isinstance(config, AutoMLConfig):
        return []
    rows = pluralize(data.train_rows + data.test_rows, "row")
    held_out = f", of which {data.test_rows:,} were held out for testing" if data.test_rows else ""
    numbers = "imputed with the median" + (" and standardized" if config.standardize else "")
    encoded = "one-hot encoded, with a blank as a level of its own"
    if plan.release == FIRST_RELEASE:
        encoded = "imputed with the mode and one-hot encoded"
    categories = encoded if config.one_hot else "left out"
    rule = data.split_rule
    prepared = f"any numeric columns were {numbers}, and any categorical columns were {categories}"
    if plan.untuned_model:
        prepared = "missing values, categories and any free text were encoded in a way that was searched for each model"
    return [
        f"The task was {data.task_type} of '{config.target}' from "
        f"{pluralize(len(data.features), 'column')} in {rows}{held_out}.",
        *[rule.reason] * bool(rule.reason and not rule.is_shuffled),
        f"Within each training fold, {prepared}.",
        *[f"Rows were weighted by '{config.weight_column}' in fitting and scoring."]
        * bool(config.weight_column),
        *_costs(config),
    ]


def _costs(config: AutoMLConfig) -> list[str]:
    if not config.costs:
        return []
    miss, false_alarm = (config.costs[mistake] for mistake in MISTAKES)
    return [
        f"Missing a '{config.positive_class}' cost {miss:g} and a false alarm {false_alarm:g}; "
        "neg_cost is minus the mean cost of a row."
    ]


def _aim(plan: RunSpec) -> str:
    named = " and ".join(f"{direction} {name}" for name, direction in plan.objectives.items())
    return named or f"{plan.direction} {_goal(plan)}"


def _goal(plan: RunSpec) -> str:
    if plan.data is None:
        return "the objective"
    score = plan.guide_metric or plan.metric
    is_one_split = getattr(plan.config, "cv", None) == 1
    return f"the {score} on {plan.data.folds}" if is_one_split else f"the mean {score} over {plan.data.folds}"


def _engine(plan: RunSpec) -> str:
    config = plan.config
    if isinstance(config, StudySettings) and config.driver == "optuna":
        return f"Optuna with {config.sampler}" if config.sampler else "Optuna"
    text = ENGINES[config.engine].summary
    if "acquisition" in ENGINES[config.engine].optimizer_class().own_settings:
        acquisition = ACQUISITIONS[config.acquisition].format(xi=config.xi, kappa=config.kappa)
        if (config.engine, config.acquisition) == ("auto", "ei"):
            acquisition = "expected improvement weighed against expected work"
        if plan.goal.has_several:
            acquisition = "expected hypervolume improvement"
        text += f" with {SURROGATES[config.surrogate]} and {acquisition}"
    return text + (", with early stopping of unpromising trials" if config.early_stop and plan.data else "")


def _pipelines(history: History) -> str:
    config = history.plan.config
    assert isinstance(config, AutoMLConfig) and history.shortlist
    source = f"The pipelines were {', '.join(config.pipelines)}"
    if history.shortlist.predicted:
        source = (
            f"Of {len(history.shortlist.predicted)} candidate pipelines, {len(config.pipelines)} were "
            f"shortlisted (θ = {config.theta:g}) by a random forest, trained on other tables, from the training rows' "
            "meta-features, with each pipeline's expected cost counted against it"
            + ", or belonged to a portfolio of starting points learned from those tables"
            * ("portfolio" in history.shortlist.reasons.values())
        )
    later = "".join(
        f"; {len(each.added)} more were added at trial {each.at_trial}" for each in history.expansions
    )
    return f"{source}{later}. The workbook lists them and their ranges."


def _space(space: list[ParamSpec], of: str = "") -> str:
    return f"The search space{of} was {'; '.join(f'{spec.name}: {spec.describe()}' for spec in space)}."


def _budget(plans: list[RunSpec]) -> str:
    config = plans[-1].config
    trials = None if config.n_trials is None else max(plan.config.n_trials or 0 for plan in plans)
    limits = (
        trials and f"up to {pluralize(trials, 'trial')}",
        config.time_budget and f"{config.time_budget:g} s{' of compute time' * (config.clock == 'compute')}",
        config.patience and f"{pluralize(config.patience, 'trial')} without improvement",
    )
    return " or ".join(str(limit) for limit in limits if limit)


def _software(plan: RunSpec) -> str:
    versions = plan.versions
    return (
        f"Software: BayesOptuna {versions['bayesoptuna']}, scikit-learn {versions['scikit-learn']}, "
        f"Optuna {versions['optuna']}."
    )

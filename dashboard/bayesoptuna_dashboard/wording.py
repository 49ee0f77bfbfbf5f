"""The pages' own names for the settings, and messages that use those in place of the code's."""

import re

from bayesoptuna.models.labels import metric_label, model_label

LABELS = {
    "sheet": "Sheet",
    "header_row": "Header row",
    "encoding": "Encoding",
    "separator": "Separator",
    "decimal": "Decimal mark",
    "day_first": "Dates",
    "missing": "Marks for a missing value",
    "keep_all_rows": "Read rows of units, totals and notes as data",
    "keep_sentinels": "Take numbers such as -999 at face value",
    "column_types": "Columns",
    "target": "Target",
    "task_type": "Task",
    "metric": "Metric",
    "positive_class": "Positive class",
    "false_negative": "Cost of a miss",
    "false_positive": "Cost of a false alarm",
    "threshold": "Threshold",
    "weight_column": "Weight column",
    "calibrate": "Calibrate probabilities",
    "split": "Split",
    "group_column": "Group column",
    "time_column": "Time column",
    "cv": "Folds",
    "test_size": "Share held out",
    "group_repeats": "Keep repeated rows together",
    "nested_cv": "Nested cross-validation",
    "model_name": "Model",
    "n_trials": "Trials",
    "time_budget": "Time budget (s)",
    "engine": "Engine",
    "acquisition": "Acquisition",
    "surrogate": "Surrogate",
    "repeats": "Repeats",
    "xi": "ξ, for ei and pi",
    "kappa": "κ, for ucb",
    "grid_points": "Grid values per range",
    "points": "Points, one per line",
    "priors": "Priors, one per line",
    "early_stop": "Early stopping",
    "trial_timeout": "Trial time-out (s)",
    "patience": "Trials without a gain",
    "seed": "Seed",
    "confirm_top": "Best trials to confirm",
    "parallel_trials": "Trials at once",
    "name": "Name",
    "feature_step": "Feature step",
    "ensemble": "Combine models into an ensemble",
    "standardize": "Standardize numbers",
    "one_hot": "One-hot encode categories",
}
# These settings have no field of their own, but are part of another.
FIELD_OF = {
    "year_first": "day_first",
    "keep": "column_types",
    "drop": "column_types",
    "costs": "false_negative",
}

_NAME = "|".join(sorted([*LABELS, *FIELD_OF], key=len, reverse=True))
_COMPOUND = "|".join(name for name in (*LABELS, *FIELD_OF) if "_" in name)
# Quoted text is the user's, and is matched first so that it stays. A plain word is a setting only after "set" or "in".
_MENTION = re.compile(
    rf"The setting '(?P<a>{_NAME})'|(?<!\w)'[^']*'|`(?P<b>{_NAME})`|\b(?P<c>{_COMPOUND})\b"
    r"|(?<=[Ss]et )(?P<d>decimal|separator|encoding|sheet)\b|(?<= in )(?P<e>missing)\b"
)
_SHORTER = {
    "set it to Use or list it in `keep`": "set it to Use in `keep`",
    "set it to Leave out or list it in `drop`": "set it to Leave out in `drop`",
    "day_first or year_first": "day_first",
    "set year_first if it is first, or else day_first": "set day_first",
}


def in_page_words(text: str) -> tuple[str, list[str]]:
    """The text with the pages' labels for the settings that it mentions, and the names of those settings' fields."""
    fields: list[str] = []

    def label(found: re.Match[str]) -> str:
        if not found.lastgroup:
            return found[0]
        fields.append(FIELD_OF.get(found[found.lastgroup], found[found.lastgroup]))
        return f"“{LABELS[fields[-1]]}”"

    for long, short in _SHORTER.items():
        text = text.replace(long, short)
    return _MENTION.sub(label, text), list(dict.fromkeys(fields))


def value_in_words(setting: str, value: object) -> str:
    if isinstance(value, bool) and setting != "positive_class":
        return "on" if value else "off"
    return {"metric": metric_label, "model_name": model_label}.get(setting, str)(str(value))

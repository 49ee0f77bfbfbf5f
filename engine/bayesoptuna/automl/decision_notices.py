"""Says how the final model's probabilities are calibrated, and how it chooses a class."""

from collections.abc import Iterator

from bayesoptuna.automl.model_setup import ModelSetup
from bayesoptuna.common.notice import Notice
from bayesoptuna.core.history import History

UNDISTORTED = "That does not change the probabilities."


def decision_notices(history: History, setup: ModelSetup) -> Iterator[Notice]:
    assert history.final
    decision, metric = history.final.decision, setup.metric.name
    positive = setup.table.dataset.target.positive_class
    if found := decision.calibration:
        method = "Platt scaling" if any(found.shifts) else "temperature scaling"
        message = f"The probabilities were calibrated by {method} on the out-of-fold predictions."
        yield Notice("probabilities_calibrated", message, "To get the model's own, turn off `calibrate`.")
    if decision.class_weights:
        message = (
            "The model predicts the class whose probability times weight is largest, and rare classes weigh up to "
            f"{max(decision.class_weights):g} times as much. The weights were tuned for {metric} on the out-of-fold "
            "predictions."
        )
        yield Notice("classes_weighted", message, UNDISTORTED)
    if decision.threshold is not None:
        message = f"The model predicts '{positive}' when its probability is at least {decision.threshold:g}."
        if history.chosen_threshold:
            yield Notice("threshold_chosen", f"{message} That threshold was chosen by the user.", UNDISTORTED)
        elif decision.threshold == setup.metric.break_even:
            yield Notice(
                "threshold_tuned", f"{message} There, the two mistakes' costs break even.", UNDISTORTED
            )
        else:
            message += f" That threshold was tuned for {metric} on the out-of-fold predictions."
            yield Notice("threshold_tuned", message, UNDISTORTED)

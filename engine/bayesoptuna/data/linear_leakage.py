"""Finding a few columns whose weighted sum is the target, despite missing values, rounding and a few typing errors."""

import numpy as np

from bayesoptuna.space import Floats

FEW_COLUMNS = 6
MIN_ROWS = 20
# As shares of the target's standard deviation: an error smaller than any real measurement's, and the largest
# that rounding may explain.
EXACT = 1e-3
ROUNDED = 0.03
EXCEPTIONS = 0.03


def exact_weights(
    inputs: Floats, output: Floats, input_slack: Floats, output_slack: Floats
) -> dict[int, float]:
    """The weights, by column index, whose sum of `inputs` gives `output`; empty if there are none.

    A slack is how far rounding may have moved each value.
    """
    rows = np.isfinite(output)
    if rows.sum() < MIN_ROWS:
        return {}
    inputs, output, input_slack, output_slack = (
        inputs[rows],
        output[rows],
        input_slack[rows],
        output_slack[rows],
    )
    for columns in _promising_sets(inputs, output):
        whole = np.isfinite(inputs[:, columns]).all(axis=1)
        if whole.sum() < max(MIN_ROWS, 4 * len(columns)):
            break
        x, y = inputs[whole][:, columns], output[whole]
        weights, errors, kept = _fit_without_exceptions(x, y)
        # A deviation that a few extreme values cannot inflate.
        scale = np.ptp(np.quantile(y, [0.05, 0.95])) / 3.3
        rounding = output_slack[whole] + input_slack[whole][:, columns] @ np.abs(weights)
        if (errors <= np.clip(rounding, EXACT * scale, ROUNDED * scale)).mean() >= 1 - EXCEPTIONS:
            matters = np.abs(weights) * x[kept].std(axis=0) > max(EXACT * scale, errors[kept].std())
            found = {
                column: float(weight)
                for column, weight, counts in zip(columns, weights, matters, strict=True)
                if counts
            }
            return found if scale and len(found) <= FEW_COLUMNS else {}
    return {}


def _promising_sets(inputs: Floats, output: Floats) -> list[list[int]]:
    """Sets of columns that leave little of the output unexplained, found by greedy forward selection."""
    known = np.isfinite(inputs)
    left = np.where(known, inputs, 0.0)
    left = np.where(known, left - left.sum(axis=0) / np.maximum(known.sum(axis=0), 1), 0.0)
    left = np.nan_to_num(left / np.linalg.norm(left, axis=0))
    residual = np.nan_to_num((output - output.mean()) / np.linalg.norm(output - output.mean()))
    chosen: list[int] = []
    sets = []
    for _ in range(min(2 * FEW_COLUMNS, inputs.shape[1])):
        sizes = np.einsum("ij,ij->j", left, left)
        gains = np.where(sizes > 1e-12, (residual @ left) ** 2 / sizes, 0)
        best = int(np.argmax(gains))
        if gains[best] < EXACT**2:
            break
        direction = left[:, best] / np.sqrt(sizes[best])
        residual = residual - direction * (direction @ residual)
        left -= np.outer(direction, direction @ left)
        chosen.append(best)
        # Missing values count as the mean here, so the threshold allows for the rows that have them.
        if residual @ residual < 0.1 + 2 * (1 - known[:, chosen].all(axis=1).mean()):
            sets.append(list(chosen))
    return sets


def _fit_without_exceptions(x: Floats, y: Floats) -> tuple[Floats, Floats, np.ndarray]:
    """Least squares, again without the rows that fit worst. Returns the weights, each row's error and the rows kept."""
    kept = np.arange(len(y))
    for _ in range(3):
        centre, level = x[kept].mean(axis=0), y[kept].mean()
        weights = np.linalg.lstsq(x[kept] - centre, y[kept] - level)[0]
        errors = np.abs(y - level - (x - centre) @ weights)
        kept = np.argsort(errors)[: int(len(y) * (1 - 2 * EXCEPTIONS))]
    return weights, errors, kept

"""Tests whether the trials so far contradict a user's prior."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesoptuna.optimizers.acquisition import upper_confidence_bound
from bayesoptuna.optimizers.base import Observation, raw_values
from bayesoptuna.optimizers.bayesian import rows_to_fit
from bayesoptuna.optimizers.blas_threads import one_blas_thread
from bayesoptuna.optimizers.encoding import UnitCubeEncoder
from bayesoptuna.optimizers.gaussian_process import ArdGaussianProcess
from bayesoptuna.optimizers.prior_weighting import PriorDensity, truncated_normal
from bayesoptuna.optimizers.warping import Warp

MIN_TRIALS = 8
DRAWS = 500
NEAR = 0.05
# With the full κ of UCB, any unexplored region looks better than the best one, and hardly any prior is rejected.
KAPPA_SHARE = 0.25
MEAN_OFFSET = 2.3
# Scores are clipped this many median gaps below the best, or outliers would make merely bad scores look alike.
MAX_MEDIAN_GAPS = 20
# The threshold τ for the prior's mean UCB minus that near the best trial, in standard deviations of the warped scores.
LEAST_MARGIN = -1.0


@dataclass(frozen=True)
class PriorEvidence:
    """The mean upper confidence bound, in score units, under the prior and near the best trial."""

    at_prior: float
    near_best: float
    is_promising: bool


def prior_evidence(
    encoder: UnitCubeEncoder, observations: Sequence[Observation], density: PriorDensity
) -> PriorEvidence | None:
    """Compare the prior's region with the best trial's. None if there are too few trials, or all scored the same."""
    values = raw_values(observations)
    if len(values) < MIN_TRIALS or not np.ptp(values):
        return None
    gaps = values.max() - values
    floored = np.maximum(values, values.max() - MAX_MEDIAN_GAPS * np.median(gaps[gaps > 0]))
    warp, rows, rng = Warp(floored), rows_to_fit(values), np.random.default_rng(0)
    level, scale = warp.warped.mean(), warp.warped.std()
    points = np.array([encoder.encode(observations[row].params) for row in rows])
    # Both samples share the parameters that the prior does not name, so that those cannot count against it.
    best = np.nan_to_num(points[values[rows].argmax()], nan=0.5)
    reach = np.array([density.normals.get(column, (0, NEAR))[1] for column in range(encoder.dimensions)])
    near_best = truncated_normal(best, reach, rng.random((DRAWS, encoder.dimensions)))
    samples = (encoder.features(encoder.snap(sample)) for sample in (density.draw(near_best, rng), near_best))
    kappa = KAPPA_SHARE * math.sqrt(2 * math.log(encoder.dimensions * len(values) ** 2))
    with one_blas_thread():
        features = encoder.features(points)
        process = ArdGaussianProcess(features.shape[1], MEAN_OFFSET)
        process.fit(features, (warp.warped[rows] - level) / scale, len(values))
        bounds = np.array(
            [upper_confidence_bound(*process.predict(sample), kappa).mean() for sample in samples]
        )
    at_prior, at_best = warp.scores(level + scale * bounds)
    return PriorEvidence(float(at_prior), float(at_best), bool(bounds[0] - bounds[1] >= LEAST_MARGIN))

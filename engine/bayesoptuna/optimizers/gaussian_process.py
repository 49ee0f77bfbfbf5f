"""A Gaussian process with a Matérn 5/2 kernel, a length scale for each input, and learned noise."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from bayesoptuna.optimizers.surrogates import RETUNE_AFTER_GROWTH, joint_draw
from bayesoptuna.space import Floats

# Normal priors on the log hyperparameters, as (mean, standard deviation). They dominate while there are few points.
LENGTH_PRIOR = (np.log(0.6), 0.7)
SIGNAL_PRIOR = (np.log(2.5), 1.3)
NOISE_PRIOR = (np.log(0.003), 2.5)
MIN_POINTS_TO_TUNE = 7
MAX_POINTS_TO_TUNE = 100
# A process that meets many points at once has no earlier tuning to build on.
TUNING_STEPS, FIRST_TUNING_STEPS = 10, 30


class ArdGaussianProcess:
    """A Gaussian process with a pessimistic prior mean, which keeps the search out of the corners of the space.

    Far from any point it predicts mean - `mean_offset` * (mean - worst) of the observed scores.
    """

    def __init__(self, inputs: int, mean_offset: float = 0.5) -> None:
        self._mean_offset = mean_offset
        self._prior = np.array([*[LENGTH_PRIOR] * inputs, SIGNAL_PRIOR, NOISE_PRIOR])
        self._logs: Floats = self._prior[:, 0].copy()
        self._tuned_at = 0

    def fit(self, features: Floats, values: Floats, observed: int) -> None:
        self._level = float(values.mean() - self._mean_offset * (values.mean() - values.min()))
        values = values - self._level
        if observed >= max(
            MIN_POINTS_TO_TUNE, min(RETUNE_AFTER_GROWTH * self._tuned_at, self._tuned_at + 50)
        ):
            step = -(-len(values) // MAX_POINTS_TO_TUNE)
            self._tune(features[::step], values[::step])
            self._tuned_at = observed
        self._features = features
        covariance = self._covariance(features, features) + np.exp(self._logs[-1]) * np.eye(len(values))
        self._whiten = _inverse_factor(covariance)
        self._weights = self._whiten.T @ (self._whiten @ values)

    def predict(self, features: Floats) -> tuple[Floats, Floats]:
        across = self._covariance(features, self._features)
        explained = across @ self._whiten.T
        variance = np.exp(self._logs[-2]) - np.einsum("ij,ij->i", explained, explained)
        return self._level + across @ self._weights, np.sqrt(np.maximum(variance, 1e-12))

    def draw(self, features: Floats, rng: np.random.Generator) -> Floats:
        across = self._covariance(features, self._features)
        explained = across @ self._whiten.T
        return joint_draw(
            self._level + across @ self._weights,
            self._covariance(features, features) - explained @ explained.T,
            rng,
        )

    def _covariance(self, left: Floats, right: Floats) -> Floats:
        scale = np.sqrt(5) * np.exp(-self._logs[:-2])
        distance = cdist(left * scale, right * scale)
        return np.asarray(np.exp(self._logs[-2] - distance) * (1 + distance + distance**2 / 3))

    def _tune(self, features: Floats, values: Floats) -> None:
        squares = (features[:, None] - features[None]).reshape(-1, features.shape[1]) ** 2
        bounds = [(np.log(0.02), np.log(30))] * features.shape[1] + [
            (np.log(0.1), np.log(1e3)),
            (np.log(1e-6), 0.0),
        ]
        found = minimize(
            self.loss,
            self._logs,
            (squares, values),
            "L-BFGS-B",
            jac=True,
            bounds=bounds,
            options={
                "maxfun": TUNING_STEPS
                if self._tuned_at
                else max(TUNING_STEPS, min(len(values), FIRST_TUNING_STEPS))
            },
        )
        self._logs = found.x

    def loss(self, logs: Floats, squares: Floats, values: Floats) -> tuple[float, Floats]:
        """The negative log posterior and its gradient, by ∂/∂θ = ½ tr((K⁻¹ - ααᵀ) ∂K/∂θ) with α = K⁻¹y."""
        count, scales, noise = len(values), 5 * np.exp(-2 * logs[:-2]), np.exp(logs[-1])
        distance = np.sqrt(squares @ scales).reshape(count, count)
        decay = np.exp(logs[-2] - distance)
        signal = decay * (1 + distance + distance**2 / 3)
        whiten = _inverse_factor(signal + noise * np.eye(count))
        inverse = whiten.T @ whiten
        alpha = inverse @ values
        slack = (inverse - np.outer(alpha, alpha)) / 2
        by_length = ((slack * decay * (1 + distance) / 3).ravel() @ squares) * scales
        gradient = np.array([*by_length, np.sum(slack * signal), noise * np.trace(slack)])
        z = (logs - self._prior[:, 0]) / self._prior[:, 1]
        return float(
            values @ alpha / 2 - np.log(np.diag(whiten)).sum() + z @ z / 2
        ), gradient + z / self._prior[:, 1]


def _inverse_factor(covariance: Floats) -> Floats:
    """L⁻¹, where LLᵀ is the covariance."""
    factor, failed = dpotrf(covariance, lower=True)
    if failed:
        raise np.linalg.LinAlgError("The covariance is not positive definite.")
    return np.asarray(dtrtri(factor, lower=True)[0])

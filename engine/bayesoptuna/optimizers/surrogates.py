"""Surrogates: models of the score as a function of the parameters."""

from typing import Any, Protocol

import numpy as np
from scipy.optimize import minimize
from sklearn.ensemble import RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from bayesoptuna.space import Floats

# Tuning a kernel costs tens of fits, and one more point barely moves it.
RETUNE_AFTER_GROWTH = 1.2
FOREST_TREES = 24


class Surrogate(Protocol):
    def fit(self, features: Floats, values: Floats, observed: int) -> None:
        """Learn from standardised `values`, which are some or all of the `observed` so far."""

    def predict(self, features: Floats) -> tuple[Floats, Floats]:
        """The mean and the deviation of the score, without the noise of one evaluation."""

    def draw(self, features: Floats, rng: np.random.Generator) -> Floats:
        """A sample from the posterior, drawn jointly at all the points, for Thompson sampling."""


class SklearnGaussianProcess:
    """scikit-learn's Gaussian process with a Matérn 5/2 kernel and learned noise."""

    def __init__(self) -> None:
        signal = ConstantKernel(1.0, (0.05, 100.0)) * Matern(0.5, (0.03, 10.0), nu=2.5)
        self._kernel = signal + WhiteKernel(1e-2, (1e-6, 1.0))
        self._tuned_at = 0

    def fit(self, features: Floats, values: Floats, observed: int) -> None:
        if observed >= RETUNE_AFTER_GROWTH * self._tuned_at:
            self._kernel, self._tuned_at = _tuned(self._kernel, features, values), observed
        signal, noise = self._kernel.k1, self._kernel.k2.noise_level
        self._process = GaussianProcessRegressor(signal, alpha=noise, optimizer=None).fit(features, values)

    def predict(self, features: Floats) -> tuple[Floats, Floats]:
        mean, deviation = self._process.predict(features, return_std=True)
        return mean, deviation

    def draw(self, features: Floats, rng: np.random.Generator) -> Floats:
        mean, covariance = self._process.predict(features, return_cov=True)
        return joint_draw(mean, covariance, rng)


class ForestSurrogate:
    """A random forest, with the spread of its trees as the deviation."""

    def __init__(self, seed: int) -> None:
        self._forest = RandomForestRegressor(FOREST_TREES, max_features=0.8, random_state=seed)

    def fit(self, features: Floats, values: Floats, observed: int) -> None:
        self._forest.fit(features, values)

    def predict(self, features: Floats) -> tuple[Floats, Floats]:
        by_tree = np.array([tree.predict(features) for tree in self._forest.estimators_])
        return by_tree.mean(axis=0), by_tree.std(axis=0)

    def draw(self, features: Floats, rng: np.random.Generator) -> Floats:
        return np.asarray(self._forest.estimators_[rng.integers(FOREST_TREES)].predict(features))


def joint_draw(mean: Floats, covariance: Floats, rng: np.random.Generator) -> Floats:
    # Close candidates make the covariance numerically singular, hence the jitter.
    factor = np.linalg.cholesky(covariance + 1e-6 * np.eye(len(mean)))
    return np.asarray(mean + factor @ rng.standard_normal(len(mean)))


def _tuned(kernel: Any, features: Floats, values: Floats) -> Any:
    """The kernel after a few more optimisation steps. The regressor's own tuning would warn of every bound reached."""
    process = GaussianProcessRegressor(kernel, optimizer=None).fit(features, values)

    def loss(theta: Floats) -> tuple[float, Floats]:
        likelihood, slope = process.log_marginal_likelihood(theta, eval_gradient=True, clone_kernel=False)
        return -likelihood, -slope

    found = minimize(
        loss, kernel.theta, jac=True, method="L-BFGS-B", bounds=kernel.bounds, options={"maxfun": 15}
    )
    return kernel.clone_with_theta(found.x)

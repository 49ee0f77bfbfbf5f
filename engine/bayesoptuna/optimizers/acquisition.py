"""Acquisition functions: how much a candidate is worth trying, given its predicted mean and standard deviation."""

import numpy as np
from scipy.special import erfcx, ndtr

from bayesoptuna.space import Floats


def expected_improvement(mean: Floats, deviation: Floats, best: float, xi: float) -> Floats:
    """EI = (μ - f⁺ - ξ) Φ(z) + σ φ(z) with z = (μ - f⁺ - ξ) / σ, and 0 where σ = 0."""
    uncertain = deviation > 0
    margin = mean - best - xi
    z = margin / np.where(uncertain, deviation, 1.0)
    density = np.exp(-0.5 * z**2) / np.sqrt(2 * np.pi)
    return np.asarray(np.where(uncertain, margin * ndtr(z) + deviation * density, 0.0))


def log_expected_improvement(mean: Floats, deviation: Floats, best: float) -> Floats:
    """log EI with ξ = 0, which still ranks candidates where EI itself has underflowed to 0.

    EI = σ φ(z) (1 + z Φ(z) / φ(z)), and Φ(z) / φ(z) = √(π/2) erfcx(-z / √2).
    """
    deviation = np.maximum(deviation, 1e-9)
    z = (mean - best) / deviation
    near = np.clip(z, -1e4, 10)
    tail = (
        np.log1p(near * np.sqrt(np.pi / 2) * erfcx(-near / np.sqrt(2))) - near**2 / 2 - np.log(2 * np.pi) / 2
    )
    linear = np.log(np.maximum(z, 10))
    scaled = np.where(z > 10, linear, tail)
    return np.asarray(np.log(deviation) + scaled)


def probability_of_improvement(mean: Floats, deviation: Floats, best: float, xi: float) -> Floats:
    """PI = Φ(z) with z = (μ - f⁺ - ξ) / σ."""
    margin = mean - best - xi
    return np.where(deviation > 0, ndtr(margin / np.where(deviation > 0, deviation, 1.0)), margin > 0)


def upper_confidence_bound(mean: Floats, deviation: Floats, kappa: float) -> Floats:
    """UCB = μ + κσ."""
    return mean + kappa * deviation

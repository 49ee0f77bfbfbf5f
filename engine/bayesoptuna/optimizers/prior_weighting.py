"""Users' priors as densities on the unit cube, and the weight that they put on the acquisition (DynaBO)."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from bayesoptuna.core.prior import Prior
from bayesoptuna.core.steering import LivePrior
from bayesoptuna.optimizers.encoding import UnitCubeEncoder
from bayesoptuna.space import Floats, Params, ParamSpec, label_of

LOG_FLOOR = math.log(1e-12)
# The probability of a choice that a prior names without weights.
FAVOURITE_SHARE = 0.9
SHARE_DECAY = 0.126
MAX_SHARE = 0.9
# Once a prior's exponent is below this, no trial is attributed to it.
MIN_CREDITED_POWER = 0.1


class PriorDensity:
    """A prior's density on the unit cube, where 1 everywhere is uniform. The prior must be checked and have widths."""

    def __init__(self, encoder: UnitCubeEncoder, prior: Prior) -> None:
        assert isinstance(prior.width, dict)
        self._encoder, self._prior = encoder, prior
        # By column: a truncated normal's centre and deviation, or the encoded choices and their probabilities.
        self.normals: dict[int, tuple[float, float]] = {}
        self._tables: dict[int, tuple[Floats, Floats]] = {}
        needed: dict[str, Sequence[object]] = {}
        for column, spec in reversed(list(enumerate(encoder.specs))):
            if spec.name in prior.center and spec.name in prior.width:
                self.normals[column] = spec.encode(prior.center[spec.name]), prior.width[spec.name]
            elif spec.name in prior.center:
                self._tables[column] = (
                    spec.to_unit(np.arange(spec.size)),
                    _shares(spec, prior.center[spec.name]),
                )
            elif spec.name in needed:
                # A belief about `degree` is also one that the kernel is poly.
                places = np.array([spec.encode(value) for value in needed[spec.name] if spec.contains(value)])
                self._tables[column] = places, np.full(len(places), 1 / len(places))
            else:
                continue
            needed |= spec.when

    def log(self, points: Floats) -> Floats:
        """The log density at snapped points. Inactive parameters contribute nothing."""
        total = np.zeros(len(points))
        for column, (centre, deviation) in self.normals.items():
            mass = ndtr((1 - centre) / deviation) - ndtr(-centre / deviation)
            z = (points[:, column] - centre) / deviation
            total += np.nan_to_num(-(z**2) / 2 - math.log(deviation * math.sqrt(2 * math.pi) * mass))
        for column, (places, shares) in self._tables.items():
            share = np.isclose(points[:, column, None], places, rtol=0, atol=1e-12) @ shares
            densities = share * self._encoder.specs[column].size
            logs = np.log(np.maximum(densities, 1e-300))
            total += np.where(np.isnan(points[:, column]), 0.0, logs)
        return np.maximum(total, LOG_FLOOR)

    def draw(self, rest: Floats, rng: np.random.Generator) -> Floats:
        """A copy of the points `rest`, with the parameters that the prior names drawn from it."""
        points = rest.copy()
        for column, (centre, deviation) in self.normals.items():
            points[:, column] = truncated_normal(centre, deviation, rng.random(len(points)))
        for column, (places, shares) in self._tables.items():
            points[:, column] = rng.choice(places, len(points), p=shares)
        return points

    def mode(self, rest: Floats) -> Floats:
        """A copy of the point `rest`, with the parameters that the prior names at their likeliest values."""
        point = rest.copy()
        for column, (centre, _) in self.normals.items():
            point[column] = centre
        for column, (places, shares) in self._tables.items():
            point[column] = places[shares.argmax()]
        return point

    def centre(self, rest: Floats) -> Params:
        """The mode's parameters, with the prior's own numbers. Decoding would turn 10 into 10.000000000000002."""
        params = self._encoder.decode(self.mode(rest))
        return params | {
            spec.name: spec.own(self._prior.center[spec.name])
            for spec in (self._encoder.specs[column] for column in self.normals)
            if spec.name in params and not spec.spacing
        }


def truncated_normal(centre: float | Floats, deviation: float | Floats, uniform: Floats) -> Floats:
    low, high = ndtr(-centre / deviation), ndtr((1 - centre) / deviation)
    return np.asarray(np.clip(centre + deviation * ndtri(low + uniform * (high - low)), 0, 1))


def _shares(spec: ParamSpec, wanted: str | dict[str, float]) -> Floats:
    labels = [label_of(choice) for choice in spec.choices]
    if isinstance(wanted, dict):
        weights = np.array([wanted.get(label, 0.0) for label in labels], dtype=float)
    else:
        others = (1 - FAVOURITE_SHARE) / max(1, len(labels) - 1)
        weights = np.array([FAVOURITE_SHARE if label == wanted else others for label in labels])
    return np.asarray(weights / weights.sum())


class PriorWeighting:
    """The combined effect of the active priors on one proposal."""

    def __init__(self, encoder: UnitCubeEncoder, priors: Sequence[LivePrior]) -> None:
        self._encoder = encoder
        self.densities = {live.number: PriorDensity(encoder, live.prior) for live in priors}
        self._powers = np.array([live.beta / (live.age + 1) for live in priors])
        shares = np.exp([-SHARE_DECAY * min(live.age, 1000) for live in priors])
        self._shares = shares * MAX_SHARE / max(MAX_SHARE, shares.sum())

    @property
    def share(self) -> float:
        """The fraction of the candidates that is drawn from the priors."""
        return float(self._shares.sum())

    def log_weight(self, points: Floats) -> Floats:
        """The log weight of each point: log Σ π^(β / (age + 1)), summed over the priors π.

        A sum keeps both regions of two priors that disagree, and each term fades to 1.
        """
        return np.asarray(np.logaddexp.reduce(self._log_terms(points), axis=0))

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        counts = rng.multinomial(count, self._shares / self.share)
        return np.vstack(
            [
                density.draw(rng.random((own, self._encoder.dimensions)), rng)
                for density, own in zip(self.densities.values(), counts, strict=True)
            ]
        )

    def credited(self, point: Floats) -> int | None:
        """The number of the prior that favours a chosen point most, or None if none still does."""
        terms = np.where(self._powers >= MIN_CREDITED_POWER, self._log_terms(point[None])[:, 0], 0.0)
        return list(self.densities)[terms.argmax()] if terms.max() > 0 else None

    def _log_terms(self, points: Floats) -> Floats:
        logs = np.array([density.log(points) for density in self.densities.values()])
        return np.asarray(self._powers[:, None] * logs)

"""The priors of four kinds of simulated person, who have seen many scores that the search has not."""

import numpy as np
from sklearn.cluster import KMeans

from bayesoptuna.optimizers.encoding import UnitCubeEncoder

KINDS = ("expert", "advanced", "local", "deceptive")
POINTS_A_REGION = 6
NEAR_REGIONS = 10


class Landscape:
    """`uniform` and `searched` are lists of (parameters, value), where higher values are better."""

    def __init__(self, space, uniform, searched, seed):
        self._encoder, self._rng = UnitCubeEncoder(space), np.random.default_rng(seed)
        self._points = [params for params, _ in (*uniform, *searched)]
        self._values = np.array([value for _, value in (*uniform, *searched)])
        self.best, self.ordinary = self._values.max(), np.median(self._values[: len(uniform)])
        self._worst = np.argsort(self._values[: len(uniform)])[: len(uniform) // 20]
        self._features = self._features_of(self._points)
        labels = KMeans(len(self._points) // POINTS_A_REGION, random_state=seed).fit_predict(self._features)
        regions = (np.flatnonzero(labels == label) for label in np.unique(labels))
        self._regions = sorted(regions, key=lambda rows: -np.median(self._values[rows]))

    def centre(self, kind, incumbent, value):
        """Where no region is better than the incumbent, the best one stands in."""
        if kind == "deceptive":
            return self._points[self._rng.choice(self._worst)]
        if kind == "local":
            place = self._features_of([incumbent])
            distances = [np.linalg.norm(self._features[rows].mean(axis=0) - place) for rows in self._regions]
            rows = self._regions[min(np.argsort(distances)[:NEAR_REGIONS])]
            return self._points[rows[np.argsort(self._values[rows])[len(rows) // 2]]]
        better = [rows for rows in self._regions if np.median(self._values[rows]) > value] or self._regions[
            :1
        ]
        rows = better[self._rng.integers(len(better))]
        return self._points[rows[self._values[rows].argmax()] if kind == "expert" else self._rng.choice(rows)]

    def _features_of(self, points):
        return self._encoder.features(np.array([self._encoder.encode(params) for params in points]))

"""What is done with a classifier's probabilities. It is learned from a trial's out-of-fold predictions."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Calibration:
    """Replaces the classes' probabilities p with softmax(slope * log(p + floor) + shifts)."""

    floor: float
    slope: float
    shifts: tuple[float, ...]


@dataclass(frozen=True)
class Decision:
    """By default the probabilities stay as they are, and the likeliest class is predicted.

    Of two classes, the positive one is predicted from a `threshold` on. Of more, the one is predicted whose
    probability times its entry in `class_weights` is largest. Both apply after the `calibration`.
    """

    calibration: Calibration | None = None
    threshold: float | None = None
    class_weights: tuple[float, ...] = ()

    def __bool__(self) -> bool:
        return self != UNCHANGED


UNCHANGED = Decision()

"""What the search loop needs in order to combine trials into an ensemble."""

from collections.abc import Sequence
from typing import Protocol

from bayesoptuna.core.trial import Member, Trial

# Every so many trials, one is an ensemble, if that would be the best so far.
ENSEMBLE_EVERY = 5


class Ensembler(Protocol):
    """Builds ensembles from the predictions that trials have made, so that they need no fits of their own."""

    def propose(self, trials: Sequence[Trial]) -> list[Member]:
        """The members of an ensemble that beats all of `trials`, or none."""

    def release(self, trials: Sequence[Trial]) -> None:
        """Let go of predictions that no ensemble needs, given that every later proposal includes `trials`."""

    def score(self, number: int, members: Sequence[Member]) -> Trial:
        """The ensemble as trial `number`. Its members have been recorded."""

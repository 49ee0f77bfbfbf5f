"""Lets idle workers begin trials that an optimizer is going to ask for. This changes no trial, only when it runs."""

from collections.abc import Callable, Sequence
from typing import Any

from bayesoptuna.core.suggestion import Suggestion
from bayesoptuna.search.running_trial import RunningTrial


class Prefetcher:
    def __init__(self) -> None:
        self._running: list[tuple[Suggestion, RunningTrial[Any]]] = []

    def __len__(self) -> int:
        return len(self._running)

    def expect(
        self,
        planned: Sequence[Suggestion],
        first_number: int,
        start: Callable[[int, Suggestion], RunningTrial[Any]],
    ) -> None:
        """Run these suggestions, and cancel any others. Their numbers put them in line behind the trials in flight."""
        expected = [
            (suggestion, self.take(number, suggestion) or start(number, suggestion))
            for number, suggestion in enumerate(planned, first_number)
        ]
        self.cancel()
        self._running = expected

    def cancel(self) -> None:
        while self._running:
            self._running.pop()[1].cancel()

    def take(self, number: int, suggestion: Suggestion) -> RunningTrial[Any] | None:
        """Hand over the suggestion's trial as trial `number`, if it has been begun."""
        for place, (begun, running) in enumerate(self._running):
            if begun == suggestion:
                del self._running[place]
                running.renumber(number)
                return running
        return None

"""A run's changes of state."""

import pytest

from bayesoptuna.core.config import SearchSettings
from bayesoptuna.core.events import RunSpec, StateChange
from bayesoptuna.core.lifecycle import combined_state
from bayesoptuna.search.journal import Journal


def states(journal):
    return [event.state for event in journal.history.events if isinstance(event, StateChange)]


def test_an_ended_run_changes_only_when_it_is_queued_again():
    journal = Journal([RunSpec(SearchSettings(), "objective")])
    lifecycle = journal.lifecycle
    with pytest.raises(OSError, match="gone"), lifecycle.running():
        lifecycle.pause()
        lifecycle.pause()
        raise OSError("gone")
    lifecycle.interrupt("late")
    lifecycle.begin_finishing()
    assert journal.history.status == StateChange("failed", "gone")
    lifecycle.queue()
    lifecycle.end("stopped")
    assert states(journal) == ["running", "paused", "failed", "queued", "stopped"]


@pytest.mark.parametrize(
    ("members", "combined"),
    [
        ("queued queued", "queued"),
        ("complete queued", "running"),
        ("running paused", "paused"),
        ("failed complete", "complete"),
        ("complete stopped", "stopped"),
        ("failed failed", "failed"),
    ],
)
def test_a_comparisons_state_follows_from_its_runs(members, combined):
    assert combined_state(members.split()) == combined

"""The commands that people have sent to a run. The run's owner takes them between trials."""

from typing import Literal

from pydantic import TypeAdapter

from bayesoptuna.core.steering import Request
from bayesoptuna.workspace.database import Database

# "confirm" asks for a finished run's best trial to be scored on fresh folds, and "assess" for its Model tab.
Command = Literal["stop", "confirm", "assess", "steer"]

_REQUEST: TypeAdapter[Request] = TypeAdapter(Request)


class Commands:
    def __init__(self, database: Database) -> None:
        self._database = database

    def send(self, run_id: str, command: Command) -> None:
        if not self.is_waiting(run_id, command):
            self._database.query("INSERT INTO commands (run_id, kind) VALUES (?, ?)", run_id, command)

    def send_steering(self, run_id: str, request: Request, author: str) -> None:
        sql = "INSERT INTO commands (run_id, kind, author, data) VALUES (?, 'steer', ?, ?)"
        self._database.query(sql, run_id, author, _REQUEST.dump_json(request).decode())

    def steering(self, run_id: str) -> list[tuple[int, Request, str]]:
        """The run's waiting steering requests as (command id, request, author), oldest first."""
        sql = "SELECT id, data, author FROM commands WHERE run_id = ? AND kind = 'steer' ORDER BY id"
        return [(row[0], _REQUEST.validate_json(row[1]), row[2]) for row in self._database.query(sql, run_id)]

    def forward_steering(self, run_id: str, to_run_id: str) -> None:
        self._database.query(
            "UPDATE commands SET run_id = ? WHERE run_id = ? AND kind = 'steer'", to_run_id, run_id
        )

    def remove(self, command_id: int) -> None:
        self._database.query("DELETE FROM commands WHERE id = ?", command_id)

    def remove_steering(self, run_id: str, up_to: int) -> None:
        self._database.query(
            "DELETE FROM commands WHERE run_id = ? AND kind = 'steer' AND id <= ?", run_id, up_to
        )

    def is_waiting(self, run_id: str, command: Command) -> bool:
        return bool(
            self._database.query("SELECT 1 FROM commands WHERE run_id = ? AND kind = ?", run_id, command)
        )

    def runs_waiting_for(self, command: Command) -> list[str]:
        return [row[0] for row in self._database.query("SELECT run_id FROM commands WHERE kind = ?", command)]

    def steered_here(self) -> list[str]:
        """The runs for which steering waits, without those whose programs fetch it from elsewhere."""
        is_wanted = "kind = 'steer' AND owner IN ('runner', 'caller')"
        sql = f"SELECT run_id FROM commands JOIN runs ON runs.id = run_id WHERE {is_wanted}"
        return [row[0] for row in self._database.query(sql)]

    def clear(self, run_id: str, command: Command) -> None:
        self._database.query("DELETE FROM commands WHERE run_id = ? AND kind = ?", run_id, command)

"""Files for download. Each is built once, by a background job, and kept beside its run."""

import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from bayesoptuna.analysis.comparison import Comparison
from bayesoptuna.errors import InputError
from bayesoptuna.export.comparison import save_comparison, save_comparison_workbook
from bayesoptuna.export.extras import EXTRAS
from bayesoptuna.export.folder import filling, save_results
from bayesoptuna.export.workbook import save_workbook
from bayesoptuna.result import MODEL_FILE, NO_MODEL_WITHOUT_ROWS
from bayesoptuna.workspace.comparison_store import Comparisons
from bayesoptuna.workspace.people import current_person
from bayesoptuna.workspace.recording import load_result
from bayesoptuna.workspace.store import Workspace


@dataclass(frozen=True)
class Kind:
    """`save` takes a result or a comparison, a folder, and `rows=`. The search itself saves the model."""

    label: str
    save: Callable[..., object] | None
    is_a_model: bool = False


def _zipped(save: Callable[..., object], content: Any, folder: Path, *, rows: bool) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as unzipped:
        save(content, unzipped, rows=rows)
        shutil.make_archive(
            str(folder / f"BayesOptuna_repro_{datetime.now():%Y%m%d_%H%M%S}"), "zip", unzipped
        )


# What each kind of page offers, by the first part of its address.
KINDS = {
    "runs": {
        "workbook": Kind("Workbook", save_workbook),
        "bundle": Kind("Repro bundle", partial(_zipped, save_results)),
        "model": Kind("Model", None, is_a_model=True),
        **{name: Kind(extra.label, extra.save, extra.is_a_model) for name, extra in EXTRAS.items()},
    },
    "comparisons": {
        "workbook": Kind("Workbook", save_comparison_workbook),
        "bundle": Kind("Repro bundle", partial(_zipped, save_comparison)),
    },
}


class Download:
    def __init__(self, workspace: Workspace, page: str, subject: str, kind: str, rows: bool) -> None:
        if kind not in KINDS.get(page, ()):
            raise InputError("There is no such download.")
        self._workspace, self._page, self._subject, self._kind = workspace, page, subject, kind
        self._rows = rows and not current_person().is_viewer
        if KINDS[page][kind].is_a_model and not self._rows:
            raise InputError(NO_MODEL_WITHOUT_ROWS)
        runs = (
            [workspace.run(subject)]
            if page == "runs"
            else [member.run for member in Comparisons(workspace).get(subject).members]
        )
        # Inside a run's folder, so that deleting the run deletes every copy of its rows.
        self._home = workspace.folder_of(runs[0].id)
        self._versions = self._home / "downloads" / f"{subject}-{kind}-{'rows' if self._rows else 'bare'}"
        self._folder = self._versions / str(max(run.last_event for run in runs))

    @property
    def address(self) -> str:
        return f"/api/{self._page}/{self._subject}/files/{self._kind}?rows={self._rows:d}"

    def built(self) -> Path | None:
        found = self._home.glob(MODEL_FILE) if self._kind == "model" else self._folder.glob("BayesOptuna_*")
        return next(found, None)

    def build(self) -> Path | None:
        save = KINDS[self._page][self._kind].save
        if save is None or self.built():
            return self.built()
        content = load_result(self._workspace, self._subject) if self._page == "runs" else self._comparison()
        for outdated in set(self._versions.glob("*")) - {self._folder}:
            shutil.rmtree(outdated, ignore_errors=True)
        with filling(self._folder) as folder:
            save(content, folder, rows=self._rows)
        self._workspace.sweep_up_after(self._home.name)
        return self.built()

    def _comparison(self) -> Comparison:
        comparisons = Comparisons(self._workspace)
        stored = comparisons.get(self._subject)
        table = self._workspace.table_of(stored.members[0].run) if stored.is_race else None
        return replace(comparisons.load(stored), source_table=table)

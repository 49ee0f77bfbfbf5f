"""Files for download. Each is built once, by a background job, and kept beside its run."""

import re
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from bayesoptuna.automl.result import MODEL_FILE, NO_MODEL_WITHOUT_ROWS, Result, SearchResult, dump_model
from bayesoptuna.common.errors import ExportError, InputError
from bayesoptuna.core.events import library_versions
from bayesoptuna.results.analysis.comparison import Comparison
from bayesoptuna.results.export.failures import reason_for
from bayesoptuna.results.export.optional import EXTRAS, lazy_export
from bayesoptuna.results.trial_model import fit_trial
from bayesoptuna.workspace.comparison_store import Comparisons
from bayesoptuna.workspace.current_user import current_person
from bayesoptuna.workspace.store import Workspace
from bayesoptuna.workspace.stored_result import load_result, load_trials_only

# Marks the name of a workbook or zip file that lacks a part. The file says which, and is rebuilt on request.
INCOMPLETE = "_incomplete"
FAILURES_FILE = "NOT_SAVED.txt"


@dataclass(frozen=True)
class Kind:
    """One kind of download.

    `save` takes a result or a comparison, a folder, and `rows=`. It is None for the model, which the search
    itself saves.
    """

    label: str
    save: Callable[..., object] | None
    is_a_model: bool = False
    needs_only_trials: bool = False


def _zipped(save: Callable[..., object], content: Any, folder: Path, *, rows: bool) -> None:
    archive = str(folder / f"BayesOptuna_repro_{datetime.now():%Y%m%d_%H%M%S}")
    with tempfile.TemporaryDirectory(dir=folder) as unzipped:
        try:
            save(content, unzipped, rows=rows)
        except ExportError as error:
            if any(Path(unzipped).iterdir()):
                (Path(unzipped) / FAILURES_FILE).write_text(
                    "\n".join(error.failures) + "\n", encoding="utf-8"
                )
                shutil.make_archive(archive, "zip", unzipped)
            raise ExportError(error.failures) from error
        shutil.make_archive(archive, "zip", unzipped)


def _save_in(folder: Path, save: Callable[[Path], object]) -> None:
    """Call `save` on a temporary folder, and move its file to `folder` only once it is written."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".unfinished", dir=folder) as staging:
        mark = ""
        try:
            save(Path(staging))
        except ExportError:
            if not any(Path(staging).iterdir()):
                raise
            mark = INCOMPLETE
        for outdated in folder.glob(f"BayesOptuna_*{INCOMPLETE}.*"):
            outdated.unlink(missing_ok=True)
        (written,) = Path(staging).glob("BayesOptuna_*")
        written.replace(folder / f"{written.stem}{mark}{written.suffix}")


# What each kind of page offers, by the first part of its address.
KINDS = {
    "runs": {
        "workbook": Kind("Workbook", lazy_export("workbook:save_workbook")),
        "bundle": Kind("Repro bundle", partial(_zipped, lazy_export("folder:save_results"))),
        "model": Kind("Model", None, is_a_model=True),
        **{
            name: Kind(extra.label, extra.save, extra.is_a_model, extra.needs_only_trials)
            for name, extra in EXTRAS.items()
        },
    },
    "comparisons": {
        "workbook": Kind("Workbook", lazy_export("comparison:save_comparison_workbook")),
        "bundle": Kind("Repro bundle", partial(_zipped, lazy_export("comparison:save_comparison"))),
    },
}


def _save_trial_model(number: int, result: Result, folder: Path, *, rows: bool) -> None:
    if not isinstance(result, SearchResult):
        raise InputError("This search tunes your own code, so the dashboard has no model of it.")
    dump_model(fit_trial(result, number), folder / f"BayesOptuna_model_trial_{number}.joblib", False)


def _find_kind(page: str, name: str) -> Kind:
    if page == "runs" and (trial := re.fullmatch("trial-([0-9]{1,9})", name)):
        return Kind("The model", partial(_save_trial_model, int(trial[1])), is_a_model=True)
    if name not in KINDS.get(page, ()):
        raise InputError("There is no such download.")
    return KINDS[page][name]


class Download:
    """One downloadable file of a run or a comparison, whose id is `subject`."""

    def __init__(self, workspace: Workspace, page: str, subject: str, kind: str, rows: bool) -> None:
        self._found = _find_kind(page, kind)
        self._workspace, self._page, self._subject, self._kind = workspace, page, subject, kind
        self._rows = rows and not current_person().is_viewer
        if self._found.is_a_model and not self._rows:
            raise InputError(NO_MODEL_WITHOUT_ROWS)
        runs = (
            [workspace.run(subject)]
            if page == "runs"
            else [member.run for member in Comparisons(workspace).get(subject).members]
        )
        if kind == "model" and not runs[0].has_result:
            # While a search is being continued, the saved model may no longer be the best.
            raise InputError("This search has no model at the moment; download it when the search has ended.")
        # Inside a run's folder, so that deleting the run deletes every copy of its rows.
        self._home = workspace.folder_of(runs[0].id)
        self._versions = self._home / "downloads" / f"{subject}-{kind}-{'rows' if self._rows else 'bare'}"
        self._folder = (
            self._versions / f"{max(run.last_event for run in runs)}-{library_versions()['scikit-learn']}"
        )

    @property
    def address(self) -> str:
        return f"/api/{self._page}/{self._subject}/files/{self._kind}?rows={self._rows:d}"

    def built(self) -> Path | None:
        found = self._home.glob(MODEL_FILE) if self._kind == "model" else self._folder.glob("BayesOptuna_*")
        return next(found, None)

    def build(self) -> Path | None:
        kind, built = self._found, self.built()
        if kind.save is None or (built and not built.stem.endswith(INCOMPLETE)):
            return built
        for outdated in set(self._versions.glob("*")) - {self._folder}:
            shutil.rmtree(outdated, ignore_errors=True)
        try:
            load = load_trials_only if kind.needs_only_trials else load_result
            content = load(self._workspace, self._subject) if self._page == "runs" else self._comparison()
            _save_in(self._folder, partial(kind.save, content, rows=self._rows))
        except InputError:
            raise
        except Exception as error:
            raise ExportError([f"{kind.label} could not be saved: {reason_for(error)}."]) from error
        finally:
            self._workspace.sweep_up_after(self._home.name)
        return self.built()

    def _comparison(self) -> Comparison:
        comparisons = Comparisons(self._workspace)
        stored = comparisons.get(self._subject)
        table = self._workspace.table_of(stored.members[0].run) if stored.is_race else None
        return replace(comparisons.load(stored), source_table=table)

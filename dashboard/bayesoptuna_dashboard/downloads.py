"""A run's files for download. Each is built once, by a background job, and kept beside the run."""

import shutil
import tempfile
from pathlib import Path

from bayesoptuna.export.folder import filling, save_results
from bayesoptuna.export.workbook import save_workbook
from bayesoptuna.workspace.recording import load_result, model_path
from bayesoptuna.workspace.store import Workspace

KINDS = {"workbook": "Workbook", "bundle": "Repro bundle", "model": "Model"}


def build_file(workspace: Workspace, run_id: str, kind: str) -> None:
    if built_file(workspace, run_id, kind):
        return
    result = load_result(workspace, run_id)
    with filling(_folder(workspace, run_id, kind)) as folder:
        if kind == "workbook":
            save_workbook(result, folder)
        else:
            with tempfile.TemporaryDirectory(dir=folder) as content:
                save_results(result, content)
                shutil.make_archive(str(folder / f"BayesOptuna_repro_{run_id}"), "zip", content)


def built_file(workspace: Workspace, run_id: str, kind: str) -> Path | None:
    if kind not in KINDS:
        return None
    if kind == "model":
        path = model_path(workspace, workspace.run(run_id))
        return path if path.exists() else None
    return next(_folder(workspace, run_id, kind).glob("BayesOptuna_*"), None)


def _folder(workspace: Workspace, run_id: str, kind: str) -> Path:
    run = workspace.run(run_id)
    return workspace.folder_of(run) / "downloads" / f"{kind}-{run.last_event}"

"""Files for download. Each is built once, by a background job, and kept beside its run."""

import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import dash_mantine_components as dmc
from dash import Dash, Input, Output, State, ctx, dcc, html, no_update

from bayesoptuna.analysis.comparison import Comparison
from bayesoptuna.errors import InputError
from bayesoptuna.export.comparison import save_comparison, save_comparison_workbook
from bayesoptuna.export.folder import filling, save_results
from bayesoptuna.export.workbook import save_workbook
from bayesoptuna.result import MODEL_FILE
from bayesoptuna.workspace.comparison_store import Comparisons
from bayesoptuna.workspace.recording import load_result
from bayesoptuna.workspace.store import Workspace
from bayesoptuna_dashboard.jobs import POLL_MILLISECONDS
from bayesoptuna_dashboard.widgets import View, error_message

LABELS = {"workbook": "Workbook", "bundle": "Repro bundle", "model": "Model"}
# What each kind of page offers, by the first part of its address.
KINDS = {"runs": ("workbook", "bundle", "model"), "comparisons": ("workbook", "bundle")}


def button_ids(page: str) -> list[str]:
    return [f"{page}-download-{kind}" for kind in KINDS[page]]


def buttons(page: str, offered: Sequence[str], is_ready: bool) -> list[View]:
    return [
        dmc.Button(
            LABELS[kind],
            id=button_id,
            variant="filled" if kind == "workbook" else "default",
            disabled=not is_ready,
            display=None if kind in offered else "none",
        )
        for kind, button_id in zip(KINDS[page], button_ids(page), strict=True)
    ]


def outlet(page: str) -> list[View]:
    """What the buttons need on their page, besides a store called `<page>-id`."""
    return [html.Div(id=f"{page}-download-error"), dcc.Store(id=f"{page}-download")]


def register(app: Dash, workspace: Workspace, page: str) -> None:
    @app.callback(
        Output(f"{page}-download", "data"),
        Output(f"{page}-download-error", "children"),
        *(Input(button, "n_clicks") for button in button_ids(page)),
        State(f"{page}-id", "data"),
        running=[(Output(button, "loading"), True, False) for button in button_ids(page)],
        background=True,
        interval=POLL_MILLISECONDS,
        prevent_initial_call=True,
    )
    def build(*inputs: Any) -> tuple[Any, View]:
        subject, kind = inputs[-1], str(ctx.triggered_id).rsplit("-", 1)[-1]
        try:
            if not built_file(workspace, page, subject, kind):
                _build(workspace, page, subject, kind)
        except InputError as error:
            return no_update, error_message(str(error))
        return f"/api/{page}/{subject}/files/{kind}", None

    app.clientside_callback(
        "href => { if (href) Object.assign(document.createElement('a'), {href, download: ''}).click() }",
        Input(f"{page}-download", "data"),
    )


def built_file(workspace: Workspace, page: str, subject: str, kind: str) -> Path | None:
    if kind not in KINDS.get(page, ()):
        return None
    if kind == "model":
        return next(workspace.folder_of(workspace.run(subject).id).glob(MODEL_FILE), None)
    return next(_folder(workspace, page, subject, kind).glob("BayesOptuna_*"), None)


def _build(workspace: Workspace, page: str, subject: str, kind: str) -> None:
    save_one: Callable[[Any, Path], Path] = save_workbook if page == "runs" else save_comparison_workbook
    save_all: Callable[[Any, str], Path] = save_results if page == "runs" else save_comparison
    content = load_result(workspace, subject) if page == "runs" else _load_comparison(workspace, subject)
    with filling(_folder(workspace, page, subject, kind)) as folder:
        if kind == "workbook":
            save_one(content, folder)
        else:
            with tempfile.TemporaryDirectory(dir=folder) as unzipped:
                save_all(content, unzipped)
                shutil.make_archive(str(folder / f"BayesOptuna_repro_{subject}"), "zip", unzipped)


def _load_comparison(workspace: Workspace, comparison_id: str) -> Comparison:
    comparisons = Comparisons(workspace)
    stored = comparisons.get(comparison_id)
    comparison = comparisons.load(stored)
    return (
        replace(comparison, source_table=workspace.table_of(stored.members[0].run))
        if stored.is_race
        else comparison
    )


def _folder(workspace: Workspace, page: str, subject: str, kind: str) -> Path:
    """Inside a run's folder, so that deleting the run deletes every copy of its rows."""
    runs = (
        [workspace.run(subject)]
        if page == "runs"
        else [m.run for m in Comparisons(workspace).get(subject).members]
    )
    return (
        workspace.folder_of(runs[0].id)
        / "downloads"
        / f"{subject}-{kind}-{max(run.last_event for run in runs)}"
    )

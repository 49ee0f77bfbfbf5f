"""`bayesoptuna predict`."""

import json
from dataclasses import asdict
from pathlib import Path

from bayesoptuna.cli.request import Options, read_options_from
from bayesoptuna.cli.terminal import console, printable, show_notice
from bayesoptuna.common.errors import InputError
from bayesoptuna.common.formatting import format_number, pluralize
from bayesoptuna.results.export.predictions import check_ending
from bayesoptuna.results.prediction import Predictions, predict


def run_prediction(results: Path, file: Path, out: Path, options: Options) -> None:
    check_ending(out)
    if out.exists() and file.exists() and out.samefile(file):
        raise InputError(f"The predictions would replace {file} itself; give --out another name.", "out")
    found = predict(
        results,
        file,
        refit_on_all_rows=options["refit"],
        interval=options["interval"] or None,
        **read_options_from(options),
    )
    try:
        found.save(out)
    finally:
        if options["as_json"]:
            print(json.dumps(_as_json(found)))
        else:
            _show(found)
    if not options["as_json"]:
        console().print(printable(f"Saved {pluralize(len(found.table), 'prediction')} in {out}."))


def _as_json(found: Predictions) -> dict[str, object]:
    scores = {metric: estimate and asdict(estimate) for metric, estimate in found.scores.items()}
    return {"rows": len(found.table), "metrics": scores, "warnings": [*map(str, found.notices)]}


def _show(found: Predictions) -> None:
    for notice in found.notices:
        show_notice(console(stderr=True), notice)
    terminal = console()
    if found.scores:
        terminal.print(
            f"On the {pluralize(found.scored_rows, 'row')} with the target (95% intervals; higher is better):"
        )
    for metric, score in found.scores.items():
        text = f"{format_number(score.value)} ({score.interval})" if score else "undefined"
        terminal.print(f"  {metric}: {text}")

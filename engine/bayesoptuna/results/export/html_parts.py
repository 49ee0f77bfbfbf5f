"""The HTML templates, whose parts both the report and the dashboard show."""

from dataclasses import asdict
from functools import cache
from typing import Any

import jinja2

from bayesoptuna.common.formatting import format_number
from bayesoptuna.results.analysis.score_style import ScoreStyle


@cache
def templates() -> jinja2.Environment:
    found = jinja2.Environment(loader=jinja2.PackageLoader("bayesoptuna.results.export"), autoescape=True)
    found.filters |= {
        "number": format_number,
        "style": ScoreStyle,
        "plain": asdict,
        "undefined_in": lambda estimates: None in estimates.values(),
    }
    return found


def part(name: str, *arguments: Any) -> str:
    """Render one of the macros in templates/parts.html."""
    return str(getattr(templates().get_template("parts.html").module, name)(*arguments))

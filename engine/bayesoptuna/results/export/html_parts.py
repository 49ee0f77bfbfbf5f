"""The HTML templates, whose parts both the report and the dashboard show."""

from dataclasses import asdict
from functools import cache
from typing import Any

import jinja2

from bayesoptuna.common.formatting import format_number


@cache
def templates() -> jinja2.Environment:
    found = jinja2.Environment(loader=jinja2.PackageLoader("bayesoptuna.results.export"), autoescape=True)
    found.filters |= {
        "number": format_number,
        "plain": asdict,
        "undefined_in": lambda estimates: None in estimates.values(),
    }
    found.tests["negated"] = lambda metric: metric.startswith("neg_")
    return found


def part(name: str, *arguments: Any) -> str:
    """Render one of the macros in templates/parts.html."""
    return str(getattr(templates().get_template("parts.html").module, name)(*arguments))

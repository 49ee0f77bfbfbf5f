"""The form's inputs. An empty one means "choose for me", and shows that choice as its placeholder."""

from collections.abc import Sequence
from typing import Any

import dash_mantine_components as dmc
from dash import html

from bayesoptuna.core.config import AutoMLConfig
from bayesoptuna.models.labels import metric_label, model_label
from bayesoptuna_dashboard.pages.new_search.form import DATE_ORDERS, Values
from bayesoptuna_dashboard.widgets import View
from bayesoptuna_dashboard.wording import LABELS

# A description goes below its input, so that the inputs of a row stay level.
BELOW = ["label", "input", "description", "error"]


def metric_options(names: Sequence[str]) -> list[dict[str, str]]:
    return [{"value": name, "label": metric_label(name)} for name in dict.fromkeys(names)]


def model_options(names: Sequence[str]) -> list[dict[str, str]]:
    """A model's label is the same for either task, so its own name follows."""
    labels = {name: model_label(name) for name in names}
    return [
        {"value": name, "label": f"{label} ({name})" if label != name else name}
        for name, label in labels.items()
    ]


class Fields:
    """Builds inputs that start with `values`. Their ids begin with `prefix`."""

    def __init__(self, values: Values, prefix: str = "field") -> None:
        self._values, self._prefix = values, prefix

    def _named(self, name: str) -> Values:
        return {"id": f"{self._prefix}-{name}", "label": LABELS[name]}

    def select(self, name: str, choices: Sequence[Any] = (), **props: Any) -> View:
        value, clear = self._values.get(name), {"aria-label": f"Clear {LABELS[name]}"}
        props = {"clearable": True, "clearButtonProps": clear, "allowDeselect": False, **props}
        return dmc.Select(
            **self._named(name), data=list(choices) or [value] * bool(value), value=value, **props
        )

    def number(self, name: str, **props: Any) -> View:
        known = AutoMLConfig.model_fields.get(name)
        props = {
            "placeholder": f"{known.default:g}" if known and known.default is not None else None,
            **props,
        }
        return dmc.NumberInput(
            **self._named(name), value=self._values.get(name), debounce=True, hideControls=True, **props
        )

    def text(self, name: str, **props: Any) -> View:
        return dmc.TextInput(**self._named(name), value=self._values.get(name) or "", debounce=True, **props)

    def tags(self, name: str, **props: Any) -> View:
        return dmc.TagsInput(**self._named(name), value=self._values.get(name) or [], **props)

    def several(self, name: str, choices: Sequence[Any], **props: Any) -> View:
        return dmc.MultiSelect(
            **self._named(name), data=list(choices), value=self._values.get(name) or [], **props
        )

    def lines(self, name: str, **props: Any) -> View:
        return dmc.Textarea(
            **self._named(name), value=self._values.get(name) or "", debounce=True, autosize=True, **props
        )

    def switch(self, name: str, default: bool = False, **props: Any) -> View:
        return dmc.Checkbox(**self._named(name), checked=self._values.get(name, default), **props)

    def reading(self, switches: Sequence[str], sheet: View = None) -> list[View]:
        """The inputs for how a file is read. `sheet` takes the place of a field in which to type the sheet's name."""
        inputs = [
            self.text("sheet", placeholder="the first") if sheet is None else sheet,
            self.number("header_row", description="0 if there is none", inputWrapperOrder=BELOW),
            self.text("encoding"),
            self.text("separator"),
            self.select("decimal", [".", ","]),
            self.select("day_first", list(DATE_ORDERS)),
            self.tags("missing", placeholder="Such as -200", splitChars=[]),
        ]
        return [html.Div(inputs, className="fields three"), *map(self.switch, switches)]

"""The errors that users see."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches

from pydantic import ValidationError

from bayesoptuna.common.formatting import format_list


class InputError(ValueError):
    """A mistake in a file, a table or a setting. It is a `ValueError`.

    Parameters
    ----------
    message : str
        What is wrong.
    field : str, default=None
        The name of the setting at fault, if there is one. It is kept as the attribute `field`.

    Examples
    --------
    >>> from bayesoptuna import AutoMLConfig, InputError
    >>> try:
    ...     AutoMLConfig(target="Churn", cv=0)
    ... except InputError as error:
    ...     print(error.field, "-", error)
    cv - The setting 'cv' should be greater than or equal to 1, not 0.
    """

    def __init__(self, message: str, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class ExportError(InputError):
    """A file or a sheet could not be saved. It is an `InputError`, raised after the rest is saved.

    Parameters
    ----------
    failures : sequence of str
        One sentence for each failure, with its reason. They are kept as the list `failures`.
    ending : str, default=""
        The message's last line, which says where the rest was saved.

    Examples
    --------
    >>> from bayesoptuna import ExportError
    >>> error = ExportError(["The plots were not saved."], "The rest is in results/churn.")
    >>> error.failures
    ['The plots were not saved.']
    >>> print(error)
    The plots were not saved.
    The rest is in results/churn.
    """

    def __init__(self, failures: Sequence[str], ending: str = "") -> None:
        super().__init__("\n".join([*failures, ending]).strip(), "out")
        self.failures = list(failures)
        self._ending = ending

    def __reduce__(self) -> tuple[type[ExportError], tuple[list[str], str]]:
        return type(self), (self.failures, self._ending)


class SearchFailedError(RuntimeError):
    """A search ended without a complete trial. It is a `RuntimeError`.

    Examples
    --------
    >>> from bayesoptuna import ParamSpec, SearchFailedError, optimize
    >>> try:
    ...     optimize(lambda params: 1 / 0, [ParamSpec("x", "float", 0, 1)], n_trials=2)
    ... except SearchFailedError as error:
    ...     print("division by zero" in str(error))
    True
    """


def unknown_name(kind: str, name: str, known: Iterable[str], field: str | None = None) -> InputError:
    names = list(known)
    by_lower_case = {candidate.lower(): candidate for candidate in names}
    close = get_close_matches(name.lower(), by_lower_case, n=1, cutoff=0.75)
    hint = f"did you mean '{by_lower_case[close[0]]}'?" if close else f"choose from {format_list(names, 15)}."
    return InputError(f"There is no {kind} called '{name}'; {hint}", field)


@contextmanager
def plain_validation_errors() -> Iterator[None]:
    """Turn pydantic's `ValidationError` into an `InputError` about the first mistake."""
    try:
        yield
    except ValidationError as report:
        mistake = report.errors()[0]
        cause = mistake.get("ctx", {}).get("error")
        if isinstance(cause, InputError):
            raise cause from None
        field = str(mistake["loc"][0]) if mistake["loc"] else None
        if mistake["type"] == "missing":
            message = f"The setting '{field}' is required."
        elif mistake["type"] == "extra_forbidden":
            message = f"There is no setting called '{mistake['loc'][-1]}'."
        else:
            rule = mistake["msg"].removeprefix("Input ")
            message = f"The setting '{field}' {rule[0].lower()}{rule[1:]}, not {mistake['input']!r}."
        raise InputError(message, field) from None

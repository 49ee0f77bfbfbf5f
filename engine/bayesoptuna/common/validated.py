"""The base of every value that users write and the workspace stores."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from bayesoptuna.common.errors import plain_validation_errors


class Frozen(BaseModel):
    """An immutable pydantic model whose validation errors are raised as `InputError`."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def __init__(self, **fields: Any) -> None:
        with plain_validation_errors():
            super().__init__(**fields)

    def replace(self, **changes: Any) -> Self:
        """Return a validated copy in which the given fields have other values."""
        return type(self)(**{**self.given(), **changes})

    def given(self) -> dict[str, Any]:
        """The fields that were set, as opposed to left at their defaults."""
        return {name: value for name, value in self if name in self.model_fields_set}

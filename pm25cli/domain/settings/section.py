"""The base of every table of settings: typed, frozen, and strict about unknown keys."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from pm25cli.domain.errors import Pm25Error, suggestion


class Section(BaseModel):
    # Inputs stay out of error texts because some of them are keys.
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, Mapping) else ():
            if key not in cls.model_fields:
                hint = suggestion(key, cls.model_fields) if cls.model_fields else "It takes none."
                raise ValueError(f'unknown setting "{key}". {hint}')
        return values

    @classmethod
    def checked(cls, values: Mapping[str, Any], origin: str) -> Self:
        """Validate `values`, naming `origin` and the key in any error."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            place = ", ".join(filter(None, [origin, ".".join(map(str, problem["loc"]))]))
            raise Pm25Error(f"{place}: {problem['msg'].removeprefix('Value error, ')}") from None

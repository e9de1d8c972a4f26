"""The base of every section of the config, and the value types that sections share."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _tidy(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return {} if values is None else values  # YAML reads a section with nothing in it as null
        for key, value in values.items():
            if isinstance(value, bool) and key in cls.model_fields and cls.model_fields[key].annotation in (int, float):
                raise ValueError(f"{key} must be a number, not {str(value).lower()}")
        return values


def split_names(value: Any) -> Any:
    """`e, b1` is a list too."""
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return value


def lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _folder(value: Any) -> Path:
    if not isinstance(value, str | int | Path) or not str(value).strip():
        raise ValueError("must be a path")
    return Path(str(value)).expanduser()


Folder = Annotated[Path, BeforeValidator(_folder)]
AnyCase = BeforeValidator(lower_case)
Listed = BeforeValidator(split_names)
Distinct = AfterValidator(lambda names: tuple(dict.fromkeys(names)))

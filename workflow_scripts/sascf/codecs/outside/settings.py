"""An entry of `custom_codecs`."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from sascf.settings import Folder, Section

CONFIG_FOLDERS = "config_folders"  # in the validation's context: the folders of the config files that the user named
_KINDS = ("python", "command", "transformers")
_COMMAND_EXAMPLE = '[./codec.sh, "{input}", "{output}"]'


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


class CustomCodec(Section):
    python: str | None = None  # file.py:name, or module:name
    command: tuple[str, ...] | None = None
    transformers: str | None = Field(None, min_length=1)  # a Hub name or a folder
    sample_rate: int | None = Field(None, ge=4000, le=192_000)
    revision: str | None = Field(None, pattern=r"^\w[\w./-]*$")  # of a model on the Hub
    wav: Literal["float32", "pcm16"] = "float32"  # what a command is given
    files: Annotated[tuple[str, ...], BeforeValidator(_as_list)] = ()  # whatever else shapes its output
    folder: Folder = Path()  # where its relative paths start, and where it runs
    delay_ms: float | None = Field(None, ge=-1000, le=5000)  # measured, if unset
    timeout_s: float = Field(60, gt=0, le=86_400)  # for each clip of up to 10 s
    gpu: bool = False
    licence: str = "not stated"

    @model_validator(mode="before")
    @classmethod
    def _beside_its_config(cls, values: Any, info: ValidationInfo) -> Any:
        """Paths start at the working directory, as everywhere in a config, unless only the config's folder has them."""
        if not isinstance(values, dict) or "folder" in values:
            return values
        words = [values.get("transformers"), str(values.get("python", "")).rpartition(":")[0]]
        words += [f"{words[-1].partition('.')[0]}{suffix}" for suffix in ("", ".py") if words[-1]]
        words += values["command"] if isinstance(values.get("command"), list | tuple) else []
        paths = [word for word in words if word and isinstance(word, str) and not Path(word).is_absolute()]
        for folder in (Path(), *(info.context or {}).get(CONFIG_FOLDERS, ())):
            if any(os.path.lexists(folder / path) for path in paths):
                return values | {"folder": folder}
        return values

    @field_validator("python")
    @classmethod
    def _names_a_function(cls, target: str | None) -> str | None:
        if target is not None and not re.fullmatch(r"(.+\.py|\w+(\.\w+)*):\w+(\.\w+)*", target):
            raise ValueError(f"must be file.py:function or module:function, not '{target}'")
        return target

    @field_validator("command", mode="before")
    @classmethod
    def _words(cls, words: Any) -> Any:
        if words is None:
            return None
        if not isinstance(words, list | tuple):
            raise ValueError(f"must be a list of words, such as {_COMMAND_EXAMPLE}. No shell reads it")
        if any(isinstance(word, bool) or not isinstance(word, str | int | float) for word in words):
            raise ValueError(f"put each word in quotes, as in {_COMMAND_EXAMPLE}, or YAML reads it as something else")
        words = [str(word) for word in words]
        if lacking := [name for name in ("{input}", "{output}") if not any(name in word for word in words[1:])]:
            raise ValueError(f"must pass {' and '.join(lacking)} to a program, as in {_COMMAND_EXAMPLE}")
        if operator := next((word for word in words if word in ("|", "<", ">", "&&")), None):
            raise ValueError(f"no shell reads it, so {operator} would be passed as a word. Put the steps in a script")
        return words

    @model_validator(mode="after")
    def _of_one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in _KINDS) != 1:
            raise ValueError("needs exactly one of python, command and transformers")
        if self.sample_rate is None and not self.transformers:
            raise ValueError("needs sample_rate: the rate in Hz at which the codec takes and returns audio")
        if self.revision and not self.transformers:
            raise ValueError("revision is only for transformers")
        if self.wav != "float32" and not self.command:
            raise ValueError("wav is only for a command")
        return self

    def path(self, written: str) -> Path:
        """`~nobody` is left as it is, since a command's word need not be a path."""
        return (self.folder / os.path.expanduser(written)).absolute()  # noqa: PTH111

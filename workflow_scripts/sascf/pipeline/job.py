"""Runs one job of the workflow, and records what it wrote.

A rule's command is `job LOG MODULE.FUNCTION RECIPE [OPTIONS] --NAME FILE... --NAME FILE...`. The function, in `jobs/`,
gets each of its parameters from the files of that name, or else from the recipe or the options. Only the options may
hold what does not shape the output, such as paths and the device.
"""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from enum import Enum, auto
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin, get_type_hints

from pydantic import TypeAdapter

from sascf.errors import SascfError, report_errors
from sascf.pipeline.records import Recipe, Record, Records, stamp_of, upstream_of
from sascf.pipeline.stages import STAGES

RESULTS_VARIABLE = "SASCF_RESULTS"


class Use(Enum):
    INPUT = auto()
    SUPPORT = auto()  # an input that does not shape the output, and so outdates nothing
    OUTPUT = auto()
    MARKER = auto()  # an output that gets no record, so that no later run takes it for current


Input = Annotated[Path, Use.INPUT]
Inputs = Annotated[list[Path], Use.INPUT]
OptionalInput = Annotated[Path | None, Use.INPUT]
Support = Annotated[Path | None, Use.SUPPORT]
Supports = Annotated[list[Path], Use.SUPPORT]
Output = Annotated[Path, Use.OUTPUT]
Outputs = Annotated[list[Path], Use.OUTPUT]
Marker = Annotated[Path, Use.MARKER]


@dataclass(frozen=True)
class Trace:
    """How a job's output comes about. A function gets it through a parameter of this type."""

    recipe: Recipe
    inputs: dict[Path, Record]
    upstream: tuple[Recipe, ...]

    @property
    def provenance(self) -> dict[str, object]:
        """For a file to carry, so that it can say how it was made wherever it goes."""
        planned = [record.stamp for record in self.inputs.values() if STAGES[record.recipe.stage].counts_by_content]
        return {"recipe": asdict(self.recipe), "upstream": list(map(asdict, self.upstream)), "planned": planned}


@dataclass(frozen=True)
class Job:
    function_name: str  # MODULE.FUNCTION
    recipe: Recipe
    options: dict[str, Any]
    files: dict[str, list[Path]]

    @classmethod
    def parse(cls, words: Sequence[str]) -> Job:
        function_name, recipe, *rest = words
        options: dict[str, Any] = {}
        files: dict[str, list[Path]] = {}
        latest = None
        for word in rest:
            if re.fullmatch(r"--[a-z-]+", word):
                latest = files[word[2:].replace("-", "_")] = []
            elif latest is None:
                options = json.loads(word)
            else:
                latest.append(Path(word))
        return cls(function_name, Recipe(**json.loads(recipe)), options, files)

    def run(self, results: Path, **given: object) -> None:
        """`given` holds arguments that no command can carry."""
        records = Records(results)
        inputs = self._input_records(records)
        trace = Trace(self.recipe, inputs, upstream_of(inputs.values()))
        self._function(**self._arguments(trace), **given)
        identities = _identities(inputs, records)
        for path in self._files_used_as(Use.OUTPUT):
            records.add({records.name_of(path): Record(self.recipe, identities, trace.upstream, stamp_of(path))})
        records.save()

    def is_done(self, results: Path) -> bool:
        """Whether its outputs are there, as this very job would leave them."""
        records = Records(results)
        identities = _identities(self._input_records(records), records)
        for path in self._files_used_as(Use.OUTPUT):
            record = records.get(records.name_of(path))
            if not record or not path.exists():
                return False
            if (record.recipe, record.inputs, record.stamp) != (self.recipe, identities, stamp_of(path)):
                return False
        return True

    @cached_property
    def _function(self) -> Callable[..., None]:
        module, _, name = self.function_name.partition(".")
        return getattr(import_module(f"sascf.pipeline.jobs.{module}"), name)

    @cached_property
    def _parameters(self) -> dict[str, Any]:
        """Each one's annotation."""
        return get_type_hints(self._function, include_extras=True)

    def _files_used_as(self, use: Use) -> list[Path]:
        named = (paths for name, paths in self.files.items() if use in get_args(self._parameters[name]))
        return [path for paths in named for path in paths]

    def _input_records(self, records: Records) -> dict[Path, Record]:
        inputs = {}
        for path in self._files_used_as(Use.INPUT):
            if not (record := records.get(records.name_of(path))):
                raise SascfError(f"Nothing records how {path} was made. Run again, without options that skip jobs.")
            inputs[path] = record
        return inputs

    def _arguments(self, trace: Trace) -> dict[str, Any]:
        values = self.options | self.recipe.subject | self.recipe.settings
        arguments: dict[str, Any] = {}
        for name, kind in self._parameters.items():
            if kind is Trace:
                arguments[name] = trace
            elif name in self.files:
                takes_list = get_origin(get_args(kind)[0]) is list
                arguments[name] = self.files[name] if takes_list else next(iter(self.files[name]), None)
            elif name in values:
                arguments[name] = TypeAdapter(kind).validate_python(values[name])
        return arguments


def _identities(inputs: Mapping[Path, Record], records: Records) -> dict[str, str]:
    return {records.name_of(path): record.identity for path, record in inputs.items()}


def run_command(words: Sequence[str]) -> int:
    """Run the job that these words describe, and return its exit status."""
    return report_errors(lambda: Job.parse(words).run(Path(os.environ[RESULTS_VARIABLE])))

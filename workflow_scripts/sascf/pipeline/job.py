"""Runs one job of the workflow, and records what it wrote.

A rule's command is `job LOG MODULE.FUNCTION RECIPE [OPTIONS] --NAME FILE... --NAME FILE...`. The function, in `jobs/`,
gets each of its parameters from the files of that name, or else from the recipe or the options. Only the options may
hold what does not shape the output, such as paths and the device.
"""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from enum import Enum, auto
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


Input = Annotated[Path, Use.INPUT]
Inputs = Annotated[list[Path], Use.INPUT]
OptionalInput = Annotated[Path | None, Use.INPUT]
Support = Annotated[Path | None, Use.SUPPORT]
Supports = Annotated[list[Path], Use.SUPPORT]
Output = Annotated[Path, Use.OUTPUT]
Outputs = Annotated[list[Path], Use.OUTPUT]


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


def run_job(results: Path, words: Sequence[str]) -> None:
    module, _, name = words[0].partition(".")
    function = getattr(import_module(f"sascf.pipeline.jobs.{module}"), name)
    parameters = get_type_hints(function, include_extras=True)
    del parameters["return"]
    recipe, options, files = _parse(words[1:])

    records = Records(results)
    inputs = {path: _record_of(path, records) for path in _files_used_as(Use.INPUT, parameters, files)}
    trace = Trace(recipe, inputs, upstream_of(inputs.values()))
    values = options | recipe.subject | recipe.settings
    function(**{name: _argument(name, kind, files, values, trace) for name, kind in parameters.items()})

    identities = {records.name_of(path): record.identity for path, record in inputs.items()}
    for path in _files_used_as(Use.OUTPUT, parameters, files):
        records.add({records.name_of(path): Record(recipe, identities, trace.upstream, stamp_of(path))})
    records.save()


def _parse(words: Sequence[str]) -> tuple[Recipe, dict[str, Any], dict[str, list[Path]]]:
    options: dict[str, Any] = {}
    files: dict[str, list[Path]] = {}
    latest = None
    for word in words[1:]:
        if re.fullmatch(r"--[a-z-]+", word):
            latest = files[word[2:].replace("-", "_")] = []
        elif latest is None:
            options = json.loads(word)
        else:
            latest.append(Path(word))
    return Recipe(**json.loads(words[0])), options, files


def _files_used_as(use: Use, parameters: Mapping[str, Any], files: Mapping[str, list[Path]]) -> list[Path]:
    return [path for name, paths in files.items() if get_args(parameters[name])[1] is use for path in paths]


def _record_of(path: Path, records: Records) -> Record:
    if not (record := records.get(records.name_of(path))):
        raise SascfError(
            f"Nothing records how {path} was made. Run the workflow again, without options that skip jobs."
        )
    return record


def _argument(name: str, kind: Any, files: Mapping[str, list[Path]], values: Mapping[str, Any], trace: Trace) -> Any:
    if kind is Trace:
        return trace
    if name not in files:
        return TypeAdapter(kind).validate_python(values[name])
    if get_origin(get_args(kind)[0]) is list:
        return files[name]
    return files[name][0] if files[name] else None


def main() -> int:
    """The words come on standard input, each ended by a zero byte, since thousands of paths overflow a command line."""
    words = os.fsdecode(sys.stdin.buffer.read()).split("\0")[:-1]
    return report_errors(lambda: run_job(Path(os.environ[RESULTS_VARIABLE]), words))

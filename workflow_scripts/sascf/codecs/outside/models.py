"""The four kinds of codec from outside, as a dry run knows them: by their files, none of which it runs."""

import os
import re
import shlex
import shutil
from abc import abstractmethod
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sascf.codecs.models import Model, ModelFile
from sascf.codecs.outside.model_types import class_name_of
from sascf.codecs.outside.settings import CustomCodec
from sascf.codecs.spec import Spec
from sascf.storage.entry_points import Plugin, imported_names, module_files
from sascf.storage.listing import files_under, is_litter
from sascf.storage.pretrained import Pretrained, find_pretrained

if TYPE_CHECKING:
    from sascf.codecs.base import Codec
    from sascf.codecs.outside.codec import Runner

VERSION = 1  # raise it when the handling of these codecs changes their output
_LOADING_TIMEOUTS = 5  # loading may take this many times a clip's timeout
_COST = 2.0  # nothing is known of their speed, so their jobs get ample time


class OutsideModel(Model):
    def __init__(self, entry: CustomCodec, title: str, *, gpu: bool = False) -> None:
        self.entry = entry
        self.spec = Spec(
            title, entry.sample_rate or 0, "", entry.licence, uses_engine=gpu or entry.gpu, cost=_COST, version=VERSION
        )

    @property
    def recipe(self) -> dict[str, Any]:
        shaping = self.entry.model_dump(include={"sample_rate", "wav", "delay_ms"}, exclude_defaults=True)
        return {"custom": {"runs": self.spec.name} | shaping}

    def settings(self, given: Mapping[str, float]) -> dict[str, float]:
        for written in self.entry.files:
            self._require(self.entry.path(written))
        return {name: float(value) for name, value in sorted(given.items())}

    def files(self, folder: Path) -> list[ModelFile]:
        named = list(self._own_files(folder).items())
        for path in map(self.entry.path, self.entry.files):
            named += _files_in(path).items() if path.is_dir() else [(path.name, path)]
        names = {path: name for name, path in named}  # each file once
        return [ModelFile(name, path) for path, name in names.items()]

    def load(self, name: str, folder: Path, device: str, options: Mapping[str, float]) -> Codec:
        from sascf.codecs.outside.codec import OutsideCodec

        device = device if self.spec.uses_engine else "cpu"
        return OutsideCodec(name, self.spec, partial(self._runner, folder, device, options), self.entry)

    @abstractmethod
    def _own_files(self, folder: Path) -> dict[str, Path]:
        """Those that need no mention under `files`, by name."""

    @abstractmethod
    def _runner(self, folder: Path, device: str, options: Mapping[str, float]) -> Runner: ...

    def _worker(
        self, source: str, name: str, arguments: Mapping[str, object], device: str, searched_first: Path | None = None
    ) -> Runner:
        from sascf.codecs.outside.worker import Request, Worker

        request = Request(source, name, dict(arguments), device, self.entry.folder.absolute(), searched_first)
        return Worker(request, timeout_s=_LOADING_TIMEOUTS * self.entry.timeout_s)

    def _require(self, path: Path) -> None:
        if not path.exists():
            raise ValueError(f"{path} does not exist. Correct its path in custom_codecs")


class PythonFunction(OutsideModel):
    def __init__(self, entry: CustomCodec, title: str = "") -> None:
        self._source, _, self._function = str(entry.python).rpartition(":")
        super().__init__(entry, title or f"Python: {Path(self._source).name}:{self._function}")
        self._file = entry.path(self._source) if self._source.endswith(".py") else None
        self._searched_first: Path | None = self._file.parent if self._file else entry.folder.absolute()

    def settings(self, given: Mapping[str, float]) -> dict[str, float]:
        if self._file:
            self._require(self._file)
        elif not module_files(self._source, self._searched_first):
            raise ValueError(f"there is no module {self._source}. Install its package, or name a file: file.py:name")
        return super().settings(given)

    def _own_files(self, folder: Path) -> dict[str, Path]:
        return _with_imports(self._file) if self._file else module_files(self._source, self._searched_first)

    def _runner(self, folder: Path, device: str, options: Mapping[str, float]) -> Runner:
        return self._worker(str(self._file or self._source), self._function, options, device, self._searched_first)


class InstalledPlugin(PythonFunction):
    """Its function states its own `sample_rate`."""

    def __init__(self, plugin: Plugin) -> None:
        entry = CustomCodec.model_construct(python=plugin.target, licence=plugin.licence)
        super().__init__(entry, f"{plugin.package} {plugin.version}: {plugin.target}")
        self._searched_first = None


class Command(OutsideModel):
    def __init__(self, entry: CustomCodec) -> None:
        self.entry = entry
        program, *self._arguments = entry.command or ()
        self._program = entry.path(program) if "/" in program else Path(shutil.which(program) or entry.path(program))
        words = [self._program.name, *map(self._without_folder, self._arguments)]
        super().__init__(entry, "Command: " + re.sub(r"'(\{\w+\})'", r"\1", shlex.join(words)))

    def settings(self, given: Mapping[str, float]) -> dict[str, float]:
        if not self._program.is_file():
            raise ValueError(f"there is no program {self._program.name} at {self._program} or on the PATH. Install it")
        if not os.access(self._program, os.X_OK):
            raise ValueError(f"{self._program} is not executable. Run chmod +x on it, or put its interpreter first")
        for name in given:
            if not any(f"{{{name}}}" in word for word in self._arguments):
                raise ValueError(f'its command has no "{{{name}}}", so {name} would change nothing. Add that word')
        if "kbps" not in given and any("{kbps}" in word for word in self._arguments):
            raise ValueError('its command has "{kbps}", so name it with a bitrate, as ID@kbps')
        return super().settings(given)

    def _file_in(self, word: str) -> Path | None:
        """The file that a word names, alone or as `--model=file`."""
        path = self.entry.path(word.rpartition("=")[2])
        return path if os.path.isfile(path) else None  # noqa: PTH113 (Path.is_file raises for a long word)

    def _without_folder(self, word: str) -> str:
        option, equals, _ = word.rpartition("=")
        return f"{option}{equals}{file.name}" if (file := self._file_in(word)) else word

    def _own_files(self, folder: Path) -> dict[str, Path]:
        files: dict[str, Path] = {}
        for file in (self._program, *filter(None, map(self._file_in, self._arguments))):
            for name, path in _with_imports(file).items():
                files[name if files.get(name, path) == path else f"{name} ({len(files)})"] = path
        return files

    def _runner(self, folder: Path, device: str, options: Mapping[str, float]) -> Runner:
        from sascf.codecs.outside.program import Program

        return Program([str(self._program), *self._arguments], options, self.entry)


class TransformersModel(OutsideModel):
    def __init__(self, entry: CustomCodec) -> None:
        self.entry = entry
        super().__init__(entry, f"transformers: {self._checkpoint().name}", gpu=True)

    @property
    def recipe(self) -> dict[str, Any]:
        """A folder's name says nothing of what it holds."""
        if self._checkpoint().repository:
            return super().recipe
        return {"custom": super().recipe["custom"] | {"runs": "transformers"}}

    def settings(self, given: Mapping[str, float]) -> dict[str, float]:
        if unknown := [name for name in given if name != "kbps"]:
            raise ValueError(f"a transformers model has no option '{unknown[0]}'. Its options: kbps")
        return super().settings(given)

    def _checkpoint(self, folder: Path = Path()) -> Pretrained:
        """A download lies under its Hub name, so that another model under the same ID is never taken for it."""
        entry = self.entry
        return find_pretrained(str(entry.transformers), folder, revision=entry.revision, start=entry.folder)

    def fetch(self, folder: Path) -> None:
        checkpoint = self._checkpoint(folder)
        class_name_of(checkpoint)  # refuses another kind of model before its weights are fetched
        checkpoint.fetch()

    def _own_files(self, folder: Path) -> dict[str, Path]:
        return {path.name: path for path in self._checkpoint(folder).files()}

    def _runner(self, folder: Path, device: str, options: Mapping[str, float]) -> Runner:
        arguments = {"checkpoint": self._checkpoint(folder), **options}
        return self._worker("sascf.codecs.outside.families", "Roundtrip", arguments, device)


def model_of(entry: CustomCodec) -> OutsideModel:
    if entry.python:
        return PythonFunction(entry)
    return Command(entry) if entry.command else TransformersModel(entry)


def _with_imports(file: Path) -> dict[str, Path]:
    """A file and, if it is Python, the modules beside it that it imports."""
    files = {file.name: file}
    for module in imported_names(file):
        if any((file.parent / f"{module.partition('.')[0]}{suffix}").exists() for suffix in ("", ".py")):
            files |= module_files(module, file.parent)
    return files


def _files_in(folder: Path) -> dict[str, Path]:
    names = sorted(path.relative_to(folder) for path in files_under(folder))
    kept = [name for name in names if not any(is_litter(part) or part == "__pycache__" for part in name.parts)]
    return {f"{folder.name}/{name}": folder / name for name in kept}

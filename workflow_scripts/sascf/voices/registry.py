"""The voice converters by name: ours, and those that packages register. A dry run imports none of them."""

import pkgutil
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sascf.errors import SascfError
from sascf.storage.digests import digest_of, file_digest
from sascf.storage.download import Remote
from sascf.storage.entry_points import Plugin, find_plugin, module_files, plugin_names
from sascf.voices.catalogue import BASE_FILE, SHARED_FILES, SHARED_FOLDER, ConversionSettings

if TYPE_CHECKING:
    from sascf.voices.base import Analyser, Converter, Heard, Target
    from sascf.voices.matching import Distances

ENTRY_POINTS = "sascf.converters"


@dataclass(frozen=True)
class BaseVoices:
    """A published model that speaks many voices, each under a speaker id."""

    file: Remote
    ids: range
    corpus: str  # the one that it was trained on, as a config names it


@dataclass(frozen=True)
class ConverterSpec:
    codec: str  # what its rows say in their `codec` column, and the name of its folder of weights
    method: str  # for the card: "The fakes were made by ..."
    code: str  # a module, or `module:object`, with functions of the same names and arguments as the methods here
    files: tuple[Remote, ...] = ()  # the weights that all voices share
    base: BaseVoices | None = None
    takes_voices: bool = False  # without a voice file, it learns each target from that speaker's recordings
    needs_voices: bool = False
    uses_engine: bool = False
    is_checked: bool = True  # whether its voices must pass the health check
    fingerprint: str | None = None  # of code from outside, so that a change in it makes its fakes again

    @property
    def base_model(self) -> str:
        """The name under which the workflow fetches `base`, apart from `files`."""
        return f"{self.codec}-base"

    def load_analyser(self, weights: Path, device: str) -> Analyser:
        """`weights` holds a folder of weights per model."""
        return self._function("load_analyser")(weights, device)

    def load_converter(self, target: Target, settings: ConversionSettings, weights: Path, device: str) -> Converter:
        return self._function("load_converter")(target, settings, weights, device)

    def id_distances(
        self, model: Path, ids: Iterable[int], speakers: Mapping[str, Iterable[Heard]], device: str
    ) -> Distances:
        """How far each of the base model's ids is from each speaker. Only a converter with a `base` has this."""
        return self._function("id_distances")(model, ids, speakers, device)

    def _function(self, name: str) -> Any:
        try:
            return getattr(pkgutil.resolve_name(self.code), name)
        except (ImportError, AttributeError) as error:
            raise SascfError(
                f"The converter {self.code} cannot be loaded: {error}. Reinstall its package where the jobs run."
            ) from error


CONVERTERS = {
    "knn": ConverterSpec("KNN", "retrieval of spectral frames (knn), not RVC", "sascf.voices.knn", is_checked=False),
    "rvc": ConverterSpec(
        SHARED_FOLDER,
        "RVC",
        "sascf.voices.rvc",
        SHARED_FILES,
        base=BaseVoices(BASE_FILE, ids=range(1, 109), corpus="vctk"),
        takes_voices=True,
        needs_voices=True,
        uses_engine=True,
    ),
}
DEFAULT_CONVERTER, DEFAULT_FOR_VOICES = "knn", "rvc"


def converter_models(chosen: ConverterSpec) -> dict[str, tuple[str, tuple[Remote, ...]]]:
    """What the workflow can fetch for our converters and the chosen one: by name, a folder of weights and its files."""
    models = {}
    for spec in (*CONVERTERS.values(), chosen):
        models[spec.codec] = (spec.codec, spec.files)
        if spec.base:
            models[spec.base_model] = (spec.codec, (spec.base.file,))
    return models


def converter_names() -> list[str]:
    return list(dict.fromkeys([*CONVERTERS, *map(str.lower, plugin_names(ENTRY_POINTS))]))


def find_converter(name: str) -> ConverterSpec:
    """`name` is in lower case. A package cannot replace one of ours."""
    if name in CONVERTERS:
        return CONVERTERS[name]
    if plugin := find_plugin(ENTRY_POINTS, name):
        return _from_outside(plugin)
    raise SascfError(f"'{name}' is not a converter. Choose from {', '.join(converter_names())}.")


@cache
def _from_outside(plugin: Plugin) -> ConverterSpec:
    if not re.fullmatch(r"[A-Za-z][\w-]*", plugin.name, re.ASCII) or plugin.name.lower() == "real":
        raise SascfError(f"{plugin.package} calls its converter '{plugin.name}', which cannot name rows. Rename it.")
    files = module_files(plugin.target.partition(":")[0])
    return ConverterSpec(
        codec=plugin.name.upper(),
        method=f"{plugin.name}, from the package {plugin.package} {plugin.version}",
        code=plugin.target,
        takes_voices=True,
        uses_engine=True,
        fingerprint=digest_of(plugin.version, {name: file_digest(path) for name, path in files.items()}),
    )

"""Which voices and weights there are, and how to use them. Dry runs import this, so it needs no NumPy or torch."""

import math
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Annotated, Any, Final, Literal

from pydantic import Field, field_validator

from sascf.errors import SascfError
from sascf.seeding import shuffled
from sascf.settings import Section, lower_case
from sascf.storage.download import HubFile, on_hub
from sascf.storage.listing import is_litter

RATE = 16_000  # of what analysers hear and converters return
HOP = 160  # pitch comes in frames of 10 ms

_REPOSITORY, _REVISION = "lj1995/VoiceConversionWebUI", "e6d0c1a17da07c33557852f9dfa2bd44cc75737d"
SHARED_FOLDER = "RVC"
PITCH_FILE, CONTENT_FILE = "rmvpe.pt", "hubert_base/pytorch_model.bin"
_DIGESTS = {
    PITCH_FILE: "6d62215f4306e3ca278246188607209f09af3dc77ed4232efdd069798c4ec193",
    CONTENT_FILE: "cc8c20f4b90a520757260197a3ff2505705a7adbd20ad9eeaa4e1a9b38442ef5",
}
SHARED_FILES = tuple(on_hub(name, HubFile(_REPOSITORY, name, _REVISION), digest) for name, digest in _DIGESTS.items())
BASE: Final = "base"  # in place of a voice's path: the voices of the converter's own base model
BASE_FILE = on_hub(
    "f0G40k.pth",
    HubFile(_REPOSITORY, "pretrained_v2/f0G40k.pth", _REVISION),
    "3b2c44035e782c4b14ddc0bede9e2f4a724d025cd073f736d4f43708453adfcb",
)

PROBES, PROBE_S = 2, 1.5  # what every id of the base model resynthesises of each target. They set the search's cost

MOST_SEMITONES = 36
LARGEST_MODEL_BYTES, LARGEST_INDEX_BYTES = 1000 * 10**6, 2000 * 10**6
_VOICE_SUFFIXES = (".pth", ".zip")
_TRAINING_CHECKPOINT = re.compile(r"(f0)?(?P<network>[GD])(_\d+|_latest|\d\dk)\.pth", re.IGNORECASE)


class ConversionSettings(Section):
    semitones: Literal["auto"] | float = "auto"
    index_rate: Annotated[float, Field(ge=0, le=1)] = 0.75
    protect: Annotated[float, Field(ge=0, le=0.5)] = 0.33
    rms_mix: Annotated[float, Field(ge=0, le=1)] = 0.25

    @field_validator("semitones", mode="before")
    @classmethod
    def _auto_or_number(cls, value: Any) -> Any:
        if lower_case(value) == "auto":
            return "auto"
        if re.fullmatch(r"[+-]?\d*\.?\d+", str(value)) and abs(float(value)) <= MOST_SEMITONES:
            return float(value)
        raise ValueError(f"must be auto or a number from -{MOST_SEMITONES} to {MOST_SEMITONES}")


@dataclass(frozen=True)
class Member:
    """A file on disk, or the entry `inside` the zip at `path`."""

    path: Path
    inside: str | None = None

    def __str__(self) -> str:
        return str(self.path) if self.inside is None else f"{self.inside} in {self.path}"

    @property
    def name(self) -> str:
        return self.path.name if self.inside is None else _parts(self.inside)[-1]

    @contextmanager
    def open(self, largest_bytes: int) -> Iterator[IO[bytes]]:
        """Entries are read in place, so nothing is ever unpacked to disk, and never past their declared size."""
        if self.inside is None:
            self._check_size(self.path.stat().st_size, largest_bytes)
            with self.path.open("rb") as file:
                yield file
            return
        with _open_zip(self.path) as archive:
            entry = archive.getinfo(self.inside)
            self._check_size(entry.file_size, largest_bytes)
            if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise SascfError(f"{self} is encrypted or unusually compressed. Unpack it into a folder yourself.")
            with archive.open(entry) as file:
                yield file

    def _check_size(self, size_bytes: int, largest_bytes: int) -> None:
        if size_bytes > largest_bytes:
            raise SascfError(
                f"{self} takes {size_bytes / 1e6:.0f} MB, over the limit of {largest_bytes / 1e6:.0f} MB. "
                "Use a voice (about 55 MB) and an index made from less speech, or none."
            )


@dataclass(frozen=True)
class VoiceFiles:
    name: str
    model: Member
    indexes: tuple[Member, ...]  # candidates: only their content tells which one holds vectors

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(dict.fromkeys(member.path for member in (self.model, *self.indexes)))


@dataclass(frozen=True)
class Match:
    """The speaker id of a base model that was found for a speaker."""

    speaker_id: int
    distance_db: float
    margin_db: float  # how much farther the best other id is. Negative if that is closer, but went to another speaker

    def __str__(self) -> str:
        return f"speaker id {self.speaker_id}, at {self.distance_db:.2f} dB, with a margin of {self.margin_db:.2f} dB"


def names_base(written: object) -> bool:
    """Whether this is the word for the base model's voices. It is refused where it could also mean a folder."""
    if lower_case(written) != BASE:
        return False
    if (folder := Path(str(written))).is_dir() and any(_holds_model(path) for path in _listing(folder)):
        raise SascfError(
            f"{BASE} means the base model, but {folder} is also a folder of voices. Write ./{folder} for it, "
            "or else rename it."
        )
    return True


def _holds_model(path: Path) -> bool:
    return any(file.suffix.lower() in _VOICE_SUFFIXES for file in (path, *path.glob("*")))


def base_voice(model: Path) -> VoiceFiles:
    return VoiceFiles(BASE, Member(model), indexes=())


def find_voices(folder: Path) -> dict[str, VoiceFiles]:
    """Each `NAME.pth`, `NAME.zip` and `NAME/` in `folder`, by name."""
    if not folder.is_dir():
        raise SascfError(f"{folder} is not a folder. Set rvc.voices to the folder that holds the voices.")
    voices: dict[str, VoiceFiles] = {}
    for path in _listing(folder):
        if path.is_dir() or (path.suffix.lower() in _VOICE_SUFFIXES and not _is_discriminator(path.name)):
            voice = locate_voice(path)
            if (first := voices.setdefault(voice.name, voice)) is not voice:
                raise SascfError(f"{first.model} and {voice.model} are both the voice {voice.name}. Remove one.")
    if not voices:
        raise SascfError(f"{folder} holds no voice. Put a NAME.pth, NAME.zip or folder NAME there for each speaker.")
    return dict(sorted(voices.items()))


def choose_voices(folder: Path, targets: int | Sequence[str], seed: int) -> list[VoiceFiles]:
    """The named voices, or a seeded choice of so many."""
    voices = find_voices(folder)
    if isinstance(targets, int) and targets > len(voices):
        raise SascfError(f"rvc.targets is {targets}, but {folder} holds {len(voices)} voices. Lower it, or add voices.")
    names = shuffled(voices, seed, "voices")[:targets] if isinstance(targets, int) else targets
    if absent := [name for name in names if name not in voices]:
        raise SascfError(f"rvc.targets: {folder} has no voice {absent[0]}. Choose from {', '.join(voices)}.")
    return [voices[name] for name in sorted(names)]


def locate_voice(path: Path) -> VoiceFiles:
    """The voice that a `.pth` file, a folder or a zip stands for."""
    if not path.exists():
        raise SascfError(f"The voice {path} does not exist. Give a .pth file, or a folder or zip that holds one.")
    if path.is_dir():
        return _only_voice(path, Path(os.path.abspath(path)).name, _members(path))  # noqa: PTH100 (keep a link's name)
    if path.suffix.lower() == ".zip":
        return _only_voice(path, path.stem, _members(path))
    if path.suffix.lower() == ".index":
        raise SascfError(f"{path} is an index. Give the .pth file that belongs to it, or their folder.")
    return VoiceFiles(path.stem, Member(path), _indexes_beside(path))


def _listing(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not is_litter(path.name) and path.name != "lost+found")


def _parts(entry: str) -> tuple[str, ...]:
    return PurePosixPath(entry.replace("\\", "/")).parts or ("",)


@contextmanager
def _open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise SascfError(f"{path} is truncated, damaged or not a zip. Download or copy it again.") from error


def _members(path: Path) -> list[Member]:
    if not path.is_dir():
        with _open_zip(path) as archive:
            names = sorted({entry.filename for entry in archive.infolist() if not entry.is_dir()})
        return [Member(path, name) for name in names if not any(map(is_litter, set(_parts(name)) - {".."}))]
    files = sorted(file for file in path.rglob("*") if not any(map(is_litter, file.relative_to(path).parts)))
    members = [Member(file) for file in files if file.is_file()]
    if _ending(members, ".pth"):
        return members
    return members + [member for zipped in _ending(members, ".zip") for member in _members(zipped.path)]


def _ending(members: Sequence[Member], suffix: str) -> list[Member]:
    return [member for member in members if member.name.lower().endswith(suffix)]


def _voice_models(members: Sequence[Member]) -> list[Member]:
    """Where a trainer's folder holds no finished voice, its latest checkpoint counts."""
    models = _ending(members, ".pth")
    finished = [model for model in models if not _TRAINING_CHECKPOINT.fullmatch(model.name)]
    if finished or not models:
        return finished
    latest = max(_progress(model.name) for model in models)
    return [model for model in models if _progress(model.name) == latest]


def _progress(checkpoint: str) -> tuple[bool, float]:
    """Orders checkpoints. A discriminator counts only where there is nothing else, so that loading can name it."""
    digits = re.search(r"_(\d+)", checkpoint)
    step = int(digits[1]) if digits else math.inf if "latest" in checkpoint.lower() else -1
    return not _is_discriminator(checkpoint), step


def _is_discriminator(name: str) -> bool:
    found = _TRAINING_CHECKPOINT.fullmatch(name)
    return found is not None and found["network"].upper() == "D"


def _only_voice(path: Path, name: str, members: Sequence[Member]) -> VoiceFiles:
    models = _voice_models(members)
    if not models:
        raise SascfError(f"{path} holds no voice (no .pth file). Add the voice's .pth file, or use another download.")
    if len(models) > 1:
        names = ", ".join(model.inside or str(model.path.relative_to(path)) for model in models)
        raise SascfError(f"{path} holds several voices ({names}). Keep one .pth file, with its index.")
    return VoiceFiles(name, models[0], tuple(_ending(members, ".index")))


def _indexes_beside(model: Path) -> tuple[Member, ...]:
    """Indexes that carry its name, as in `added_IVF256_Flat_nprobe_1_NAME_v2.index`, or else lie alone with it."""
    members = [Member(path) for path in _listing(model.parent) if path.is_file()]
    indexes = _ending(members, ".index")
    name = re.escape(re.sub(r"_(e\d+_s\d+|\d+e_\d+s)$", "", model.stem))  # trainers append the epoch and step
    pattern = rf"((.*_)?(added|trained)_(IVF\d+_Flat_nprobe_\d+_)?)?({name}|{re.escape(model.stem)})(_v[12])?\.index"
    named = tuple(index for index in indexes if re.fullmatch(pattern, index.name, re.IGNORECASE))
    alone = len(_voice_models(members)) <= 1 and not _ending(members, ".zip")
    return named or (tuple(indexes) if alone else ())

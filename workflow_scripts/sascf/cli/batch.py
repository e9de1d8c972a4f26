"""What the commands that take a file or a folder share."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

from sascf.audio.encoding import write
from sascf.audio.signal import Audio
from sascf.errors import SascfError
from sascf.storage.listing import list_audio

_WRITTEN = (".wav", ".flac")


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--weights",
        type=Path,
        default=Path("weights"),
        metavar="DIR",
        help="what is missing there is downloaded (default: weights)",
    )
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")


def add_path_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", type=Path, metavar="IN", help="an audio file, or a folder of them")
    parser.add_argument("target", type=Path, metavar="OUT", help="a .wav or .flac file, or a folder")


def audio_files(path: Path) -> list[Path]:
    if not path.exists():
        raise SascfError(f"{path} does not exist. Check the path.")
    if files := [path / file for file in list_audio(path)] if path.is_dir() else [path]:
        return files
    raise SascfError(f"{path} holds no audio that libsndfile reads. Convert it to WAV or FLAC.")


class Batch:
    """Pairs each input with its output. No input is ever overwritten, and one bad file does not stop the rest."""

    def __init__(self, source: Path, target: Path) -> None:
        files = audio_files(source)
        if source.is_dir() and target.resolve() != source.resolve():  # outputs of an earlier run are no inputs
            inside = target.resolve().is_relative_to(source.resolve())
            files = [file for file in files if not (inside and file.resolve().is_relative_to(target.resolve()))]
        if source.is_dir() or target.is_dir() or not target.suffix:
            outputs = [target / file.relative_to(source if source.is_dir() else source.parent) for file in files]
            outputs = [
                file if file.suffix.lower() in _WRITTEN else file.with_name(f"{file.name}.wav") for file in outputs
            ]
        elif target.suffix.lower() in _WRITTEN:
            outputs = [target]
        else:
            raise SascfError(f"{target} must end in .wav or .flac: a lossy format would be a second codec.")
        taken = {file.resolve() for file in files}
        for output in outputs:
            if output.resolve() in taken:
                raise SascfError(f"Writing {output} would overwrite an input or another output. Choose another OUT.")
            taken.add(output.resolve())
        self.pairs, self._target, self._failures = list(zip(files, outputs, strict=True)), target, 0
        self._progress = tqdm(total=len(files), unit="file", delay=0.5, mininterval=0.1 if sys.stderr.isatty() else 10)

    @contextmanager
    def attempt(self, file: Path) -> Iterator[None]:
        try:
            yield
        except SascfError as error:
            self._failures += 1
            self._progress.update()
            tqdm.write(f"Error: {error}" if str(file) in str(error) else f"Error: {file}: {error}", sys.stderr)

    def write(self, target: Path, parts: Iterable[Audio], rate: int) -> None:
        if clipped := write(target, parts, rate):
            tqdm.write(f"{target}: {clipped} samples were clipped at full scale.", sys.stderr)
        self._progress.update()

    def finish(self) -> int:
        self._progress.close()
        print(
            f"Wrote {len(self.pairs) - self._failures} of {len(self.pairs)} files to {self._target}.", file=sys.stderr
        )
        return int(self._failures > 0)

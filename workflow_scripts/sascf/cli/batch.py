"""What the commands that take a file or a folder share."""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tqdm import tqdm

from sascf.audio.decoding import NotAudio
from sascf.audio.encoding import write
from sascf.audio.signal import Audio
from sascf.cli.printing import progress_bar
from sascf.errors import SascfError
from sascf.storage.listing import NOT_AUDIO, describe_left_out, list_audio
from sascf.storage.ownership import Ledgers, claim_outputs

_WRITTEN = (".wav", ".flac")
_EARLIER_OUTPUT = "the output of an earlier run"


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
    parser.add_argument(
        "--overwrite", action="store_true", help="also replace files in OUT that sascf did not write, but no input"
    )
    parser.add_argument("source", type=Path, metavar="IN", help="an audio file, or a folder of them")
    parser.add_argument("target", type=Path, metavar="OUT", help="a .wav or .flac file, or a folder")


@dataclass
class Inputs:
    """The files that a path stands for, and a count by reason of what else its folder holds."""

    files: list[Path]
    left_out: Counter[str] = field(default_factory=Counter)

    def leave_out(self, files: set[Path], reason: str) -> None:
        self.files = [file for file in self.files if file not in files]
        self.left_out[reason] += len(files)


def find_inputs(path: Path, *, output: Path | None = None) -> Inputs:
    """A file, or what may be audio in a folder. If the folder holds `output`, sascf's own files there are left out."""
    if not path.exists():
        raise SascfError(f"{path} does not exist. Check the path.")
    if not path.is_dir():
        return Inputs([path])
    listing = list_audio(path)
    inputs = Inputs([path / file for file in listing.files], listing.left_out)
    if output is not None and not _lies_in(path, output):
        ledgers = Ledgers()
        in_output = [file for file in inputs.files if _lies_in(file, output)]
        inputs.leave_out({file for file in in_output if ledgers.vouch_for(file)}, _EARLIER_OUTPUT)
    if not inputs.files:
        raise SascfError(f"{path} holds no audio files.{describe_left_out(inputs.left_out)} Check the path.")
    return inputs


class Batch:
    """Pairs each input with its output, and refuses at once if any file would be lost.

    `also_read` is whatever else the command reads, such as weights. One bad input does not stop the rest.
    """

    def __init__(self, source: Path, target: Path, *, also_read: Iterable[Path], overwrite: bool) -> None:
        self._source, self._target = source, target
        inputs = find_inputs(source, output=target)
        inputs.leave_out(self._outputs_among(inputs.files), _EARLIER_OUTPUT)
        self.pairs = [(file, self._output_of(file)) for file in inputs.files]
        _refuse_shared_outputs(self.pairs)
        outputs = [output for _, output in self.pairs]
        # The listing skips hidden folders, but a recording in one still lies under IN.
        ledgers = Ledgers()
        unlisted = [path for path in outputs if _lies_in(path, source) and not ledgers.vouch_for(path)]
        claim_outputs(outputs, inputs=[*inputs.files, *unlisted, *also_read], overwrite=overwrite)
        self._left_out, self._written, self._failures = inputs.left_out, 0, 0
        self._progress = progress_bar(len(self.pairs), "file")

    @contextmanager
    def attempt(self, file: Path) -> Iterator[None]:
        try:
            yield
        except SascfError as error:
            self._progress.update()
            if isinstance(error, NotAudio) and file != self._source:
                self._left_out[NOT_AUDIO] += 1
                return
            self._failures += 1
            tqdm.write(f"Error: {error}" if str(file) in str(error) else f"Error: {file}: {error}", sys.stderr)

    def write(self, target: Path, parts: Iterable[Audio], rate: int) -> None:
        if clipped := write(target, parts, rate, in_ledger=True):
            tqdm.write(f"{target}: {clipped} samples were clipped at full scale.", sys.stderr)
        self._written += 1
        self._progress.update()

    def finish(self) -> int:
        """Sum up, and return the exit status."""
        self._progress.close()
        summary = f"Wrote {self._written} of {self._written + self._failures} files to {self._target}."
        print(summary + describe_left_out(self._left_out), file=sys.stderr)
        return int(self._failures > 0 or not self._written)

    def _output_of(self, file: Path) -> Path:
        if self._source.is_dir():
            output = self._target / file.relative_to(self._source)
        elif self._target.is_dir() or not self._target.suffix:
            output = self._target / file.name
        elif self._target.suffix.lower() in _WRITTEN:
            output = self._target
        else:
            raise SascfError(f"{self._target} must end in .wav or .flac: a lossy format would be a second codec.")
        return output if output.suffix.lower() in _WRITTEN else output.with_name(f"{output.name}.wav")

    def _outputs_among(self, files: list[Path]) -> set[Path]:
        """Where OUT is IN, `a.mp3.wav` from an earlier run lies beside `a.mp3`, and is no input."""
        if os.path.realpath(self._source) != os.path.realpath(self._target):
            return set()
        beside = {file.with_name(f"{file.name}.wav") for file in files if file.suffix.lower() not in _WRITTEN}
        return set(filter(Ledgers().vouch_for, beside))


def _lies_in(path: Path, folder: Path) -> bool:
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))


def _refuse_shared_outputs(pairs: list[tuple[Path, Path]]) -> None:
    sources: dict[str, Path] = {}
    for source, output in pairs:
        first = sources.setdefault(os.path.realpath(output), source)
        if first != source:
            raise SascfError(f"{first} and {source} would both be written to {output}. Rename one of them.")

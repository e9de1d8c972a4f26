"""The scores of an unfinished evaluation, kept so that the same command can go on from there."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from sascf.dataset.labelled import LabelledAudio
from sascf.evaluation.scoring import Scores
from sascf.storage.digests import digest_of, file_digest

_FORMAT = 1


class Journal:
    """A hidden file with a line per scored clip. Its name stands for all that shapes a score besides the audio."""

    def __init__(self, folder: Path, detector: Path, channel: str | None, data: LabelledAudio) -> None:
        scorer = digest_of(file_digest(detector), channel)
        self._path, self._data = folder / f".sascf-scores-{_FORMAT}-{scorer[:16]}", data

    def recall(self) -> Iterator[tuple[int, float]]:
        """Positions and scores, of the clips whose audio is still the same."""
        if not self._path.is_file():
            return
        with self._path.open("rb") as file:
            for line in file:
                with suppress(ValueError, TypeError, IndexError):  # a kill can cut a line short
                    position, fingerprint, score = json.loads(line)
                    if self._data.fingerprint(position) == fingerprint:
                        yield position, float(score)

    def enter(self, batch: Scores) -> None:
        """Clips without a score are left out, so that they are tried again and their reasons are known."""
        failed = {each.position for each in batch.unscored}
        with self._path.open("a", encoding="utf-8") as file:
            for position, score in zip(batch.positions.tolist(), batch.values.tolist(), strict=True):
                if position not in failed:
                    file.write("\n" + json.dumps([position, self._data.fingerprint(position), score]))

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)

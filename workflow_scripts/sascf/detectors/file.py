"""The `.detector` file: a zip of one JSON header and the model's arrays."""

from __future__ import annotations

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from sascf.detectors.classical.models import MODELS
from sascf.detectors.detector import FOREIGN, Detector
from sascf.errors import SascfError
from sascf.features.sets import FEATURE_SETS
from sascf.storage.files import atomic

FORMAT = 2
LARGEST_BYTES = 2 << 30
_HEADER = "detector.json"
_SCORERS = {kind.__name__: kind for kind in MODELS}
_SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    MemoryError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
)


def save_detector(detector: Detector, path: Path, *, provenance: Mapping[str, object] | None = None) -> None:
    """`provenance` is plain JSON, which `read_provenance` gives back. Equal detectors give equal bytes."""
    settings = {field.name: getattr(detector, field.name) for field in fields(detector)}
    header = {"format": FORMAT, **settings, "model": type(detector.model).__name__, "provenance": provenance}
    with atomic(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=1))
        for name, array in detector.model.arrays().items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as entry:
                np.save(entry, array, allow_pickle=False)


def load_detector(path: str | Path) -> Detector:
    """Open a `.detector` file. It holds only JSON and arrays of numbers, so no code from it can run.

    Args:
        path: A file from the workflow, such as `results/detectors/codec/best.detector`, or from `sascf study`.

    Returns:
        The detector. Its `score` takes a recording, its `stream` live audio, and its `score_rows` rows of features.

    Raises:
        SascfError: The file is missing or damaged, or needs another release of sascf.

    Example:
        >>> import sascf
        >>> detector = sascf.load_detector("best.detector")
        >>> detector.verdict(-2.5)
        'fake'
    """
    with _opened(Path(path)) as (archive, header):
        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        arrays = {name: np.lib.format.read_array(archive.open(f"{name}.npy"), allow_pickle=False) for name in names}
        model = _SCORERS[header.pop("model")].from_arrays(arrays)
        columns = tuple(header.pop("columns"))
        header.pop("provenance", None)
        # Format 1 has one calibration, for clips, and does not say what that found.
        unstated = {"block_slope": header["slope"], "block_offset": header["offset"], "useful": None}
        detector = Detector(model=model, columns=columns, **unstated | header)
        _check_parts(detector, Path(path))
    return detector


def read_provenance(path: Path) -> Mapping[str, object] | None:
    with _opened(path) as (_, header):
        return header.get("provenance")


@contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """The archive, and its header without the format."""
    if not path.is_file():
        raise SascfError(f"{path} is not a file. Name a detector, such as results/detectors/codec/best.detector.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > LARGEST_BYTES:
                raise SascfError(f"{path} unpacks to over {LARGEST_BYTES >> 30} GB. Train it with a lower max_rows.")
            header = json.loads(archive.read(_HEADER))
            version = header.pop("format")
            if version > FORMAT:
                raise SascfError(f"{path} has format {version}, from a newer sascf. Upgrade sascf to read it.")
            yield archive, header
    except _SIGNS_OF_DAMAGE as error:
        raise SascfError(f"{path} is damaged or not a detector. Copy it again, or train it again.") from error


def _check_parts(detector: Detector, path: Path) -> None:
    """Scoring one row shows now, and not in the middle of a stream, whether the parts fit together."""
    if detector.features != FOREIGN:
        known = FEATURE_SETS.get(detector.features)
        if known is None or known.version != detector.feature_version:
            raise SascfError(f"{path} needs features from another release of sascf. Upgrade sascf, or retrain it.")
        if not set(detector.columns) <= set(known.columns):
            raise LookupError("a column is not in the feature set")
    row = np.zeros((1, len(detector.columns)), np.float32)
    for scores in (detector.score_rows(row), detector.score_rows_in_clips(row)):
        float(scores.item() - detector.threshold)

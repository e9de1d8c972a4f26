"""The `.detector` file: a zip of one JSON header and the model's arrays."""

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
from sascf.detectors.neural import settings as neural
from sascf.errors import SascfError
from sascf.features.catalog import FEATURE_VERSIONS
from sascf.storage.files import atomic

FORMAT = 3
_FORMAT_WITHOUT_BACKBONE = 2  # such a file needs nothing newer
LARGEST_BYTES = 2 << 30
_HEADER = "detector.json"
_BACKBONE = "backbone"  # in the header, and the folder of its arrays
_SCORERS = {kind.__name__: kind for kind in MODELS}
_FEATURE_VERSIONS = {**FEATURE_VERSIONS, neural.FEATURES: neural.VERSION}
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
    settings = {field.name: getattr(detector, field.name) for field in fields(Detector)}
    header = {
        "format": _FORMAT_WITHOUT_BACKBONE,
        **settings,
        "model": type(detector.model).__name__,
        "provenance": provenance,
    }
    arrays = detector.model.arrays()
    if backbone := getattr(detector, _BACKBONE, None):
        header |= {"format": FORMAT, _BACKBONE: {"name": backbone.name, **backbone.architecture.model_dump()}}
        arrays |= {f"{_BACKBONE}/{name}": array for name, array in backbone.arrays.items()}
    with atomic(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=1))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as entry:
                np.save(entry, array, allow_pickle=False)


def load_detector(path: str | Path, *, device: str = "cpu") -> Detector:
    """Open a `.detector` file. It holds only JSON and arrays of numbers, so no code from it can run.

    Args:
        path: A file from the workflow, such as `results/detectors/codec/best.detector`, from `sascf train`, or from
            `sascf study`.
        device: Where a neural detector computes: `cpu`, `cuda`, `cuda:N`, or `auto` for a GPU if there is one. The
            other detectors always use the CPU.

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
        weights = {name.partition("/")[2]: arrays.pop(name) for name in names if name.startswith(f"{_BACKBONE}/")}
        model = _SCORERS[header.pop("model")].from_arrays(arrays)
        columns = tuple(header.pop("columns"))
        header.pop("provenance", None)
        # Format 1 has one calibration, for clips, and does not say what that found.
        unstated = {"block_slope": header["slope"], "block_offset": header["offset"], "useful": None}
        settings = {"model": model, "columns": columns, **unstated, **header}
        _check_version(settings["features"], settings["feature_version"], Path(path))
        if _BACKBONE in settings:
            from sascf.detectors.neural.detector import restore  # only this kind needs torch

            detector: Detector = restore(settings, weights, device)
        else:
            detector = Detector(**settings)
        _check_parts(detector)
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


def _check_version(features: str, version: int, path: Path) -> None:
    if features != FOREIGN and _FEATURE_VERSIONS.get(features) != version:
        raise SascfError(f"{path} needs features from another release of sascf. Upgrade sascf, or retrain it.")


def _check_parts(detector: Detector) -> None:
    """Scoring one row shows now, and not in the middle of a stream, whether the parts fit together."""
    if detector.features != FOREIGN and not set(detector.columns) <= set(detector.feature_set.columns):
        raise LookupError("a column is not in the feature set")
    row = np.zeros((1, len(detector.columns)), np.float32)
    for scores in (detector.score_rows(row), detector.score_rows_in_clips(row)):
        float(scores.item() - detector.threshold)

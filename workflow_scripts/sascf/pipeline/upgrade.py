"""Recognising a results folder from sascf 0.1.0, which kept no records."""

from collections.abc import Iterator
from pathlib import Path

from sascf.pipeline.config import Config
from sascf.pipeline.layout import Layout
from sascf.pipeline.records import Record, Records
from sascf.storage.checksums import Memos

_ITS_FILES = (
    *(
        "plan.csv",
        "rvc_plan.csv",
        "settings.yaml",
        "report.html",
        "unusable/*.csv",
        "health/*/*.wav",
        "logs/*/**/*.log",
    ),
    *("dataset/README.md", "dataset/manifest-*.json", "dataset/*/*/*.parquet", "features/*/*/*/*.parquet"),
    *("detectors/transfer.csv", "detectors/codec/*", "detectors/rvc/*", "corpora/*/.complete"),
    *("work/passes/*/*.zip", "work/health/*.json", "work/rvc/*.zip", "work/study/*/*"),
)
_ITS_SIGNS = ("work/recordings/speech.json", "work/recordings/rvc_speech.json", "work/card.lock", "timings/card.*.json")


def files_of_release(layout: Layout) -> Iterator[Path]:
    """Those that 0.1.0 wrote, if no later version has run in the folder yet."""
    if _has_signs(layout) and not layout.owned.exists():
        yield from (path for pattern in _ITS_FILES for path in layout.results.glob(pattern))


def records_for_release(config: Config, memos: Memos) -> dict[str, Record]:
    """Records for the passes and shards of 0.1.0 that this version would make with the same audio."""
    layout, records = Layout(config.results), Records(config.results)
    if not _has_signs(layout) or not layout.settings.exists() or records.get(records.name_of(layout.settings)):
        return {}
    from sascf.pipeline.adoption import Adoption  # it reads audio, which other dry runs never do

    return Adoption(config, memos).records()


def _has_signs(layout: Layout) -> bool:
    return any(any(layout.results.glob(pattern)) for pattern in _ITS_SIGNS)

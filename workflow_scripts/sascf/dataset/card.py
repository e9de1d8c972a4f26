"""The dataset card, written from the manifests alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from sascf.dataset import markdown
from sascf.dataset.conditions import SPLITS
from sascf.dataset.manifest import LICENCE_FILE, entries_of
from sascf.dataset.rows import columns_of
from sascf.dataset.tasks.base import Manifest, Source
from sascf.seeding import grouped
from sascf.storage.digests import digest_of

_HEADER = {
    "pretty_name": "Genuine and faked audio, after SAS-CF",
    "license": "other",
    "license_name": "terms-of-its-sources",
    "license_link": LICENCE_FILE,
    "task_categories": ["audio-classification"],
}
_INTRODUCTION = """\
# Speech and scenes, genuine and faked

Built by sascf after the protocol of SAS-CF (G. Madaan, 2026). SAS-CF's own pairing of utterances and scenes is
unpublished, so these clips differ from its clips. **`label` is 1 for genuine and 0 for spoof.** Speakers and recording
locations are disjoint between `train`, `validation` and `test`.

```python
from datasets import load_dataset

ds = load_dataset("PATH/TO/THIS/FOLDER", "{config}", split={{"all": "all"}})
ds["all"][0]["audio"]["array"]
```
"""
_TERMS = "A clip is bound by the terms of everything in it: its speech, its scene and its codec."
CONTENTS_HEADER = ("config", "audio", "label", "codecs", *SPLITS, "hours", "clipped samples")


@dataclass(frozen=True)
class Contents:
    """What one condition holds."""

    condition: str
    audio: str
    label: str
    codecs: list[str]
    clips: dict[str, int]  # by split
    hours: float
    clipped_samples: int

    @property
    def cells(self) -> list[object]:
        """In the order of `CONTENTS_HEADER`."""
        names = [self.condition, self.audio, self.label, ", ".join(self.codecs)]
        return [*names, *self.clips.values(), self.hours, self.clipped_samples]


def card_text(manifests: Sequence[Manifest]) -> str:
    contents = contents_of(manifests)
    clips, hours = sum(sum(each.clips.values()) for each in contents), sum(each.hours for each in contents)
    sources = [(role, *source.model_dump().values()) for role, source in _sources(manifests).items()]
    header = _HEADER | {"dataset_info": _features_of(manifests), "configs": configs_of(manifests)}
    sections = [
        f"---\n{yaml.safe_dump(header, sort_keys=False)}---\n",
        _INTRODUCTION.format(config=contents[0].condition),
        "## Contents\n",
        f"{clips:,} clips, {hours:,.2f} hours. s is speech, e a scene, and X a pass through the codec.\n",
        markdown.table(CONTENTS_HEADER, (each.cells for each in contents)),
        *_extra_columns_text(manifests),
        *(manifest.card_section() for manifest in manifests),
        f"## Sources and licences\n\n{_TERMS}\n",
        markdown.table(["role", "credit", "licence", "usable recordings", "unusable"], sources),
        "## Settings\n",
    ]
    for manifest in manifests:
        sections.append(f"The `{manifest.task.name}` task:\n\n{markdown.yaml_block(yaml.safe_dump(manifest.settings))}")
    return "\n".join(sections)


def _extra_columns_text(manifests: Sequence[Manifest]) -> list[str]:
    names = dict.fromkeys(name for manifest in manifests for name in manifest.extra_columns)
    return [f"Columns from the corpora's own tables, as text: {markdown.escaped(', '.join(names))}.\n"] if names else []


def licence_text(manifests: Sequence[Manifest]) -> str:
    """The Hub asks for this file beside a card whose licence is `other`."""
    sources = dict.fromkeys(f"{source.credit}\nTerms: {source.licence}" for source in _sources(manifests).values())
    return "\n\n".join([_TERMS, *sources, "README.md gives the terms of each codec."]) + "\n"


def configs_of(manifests: Sequence[Manifest]) -> list[dict[str, object]]:
    """Files are listed one by one, so a stray shard never loads. A new description clears the `datasets` cache."""
    entries = [entry for manifest in manifests for entry in entries_of(Path(), manifest)]
    return [
        {
            "config_name": condition,
            "description": f"content {digest_of([entry.digest for entry in own])}",
            "data_files": [
                {"split": split, "path": [entry.path.as_posix() for entry in own if entry.split == split]}
                for split in SPLITS
            ],
        }
        for condition, own in grouped((entry.condition, entry) for entry in entries).items()
    ]


def _features_of(manifests: Sequence[Manifest]) -> list[dict[str, object]]:
    """Without them, `datasets` goes by a config's first shard, and fails on a later one of a newer format."""
    described: list[dict[str, object]] = []
    for manifest in manifests:
        for condition in dict.fromkeys(shard.condition for shard in manifest.shards.values()):
            audio = {"audio": {"sampling_rate": manifest.mix.sample_rate}}
            columns = {"audio": audio, **columns_of(condition, manifest.extra_columns)}
            features = [{"name": name, "dtype": kind} for name, kind in columns.items()]
            described.append({"config_name": condition, "features": features})
    return described


def contents_of(manifests: Sequence[Manifest]) -> list[Contents]:
    contents = []
    for manifest in manifests:
        for condition, shards in grouped((shard.condition, shard) for shard in manifest.shards.values()).items():
            seconds = sum(shard.samples for shard in shards) / manifest.mix.sample_rate
            own = Contents(
                condition,
                *manifest.describe(condition),
                codecs=list(dict.fromkeys(shard.codec for shard in shards)),
                clips={split: sum(shard.rows for shard in shards if shard.split == split) for split in SPLITS},
                hours=round(seconds / 3600, 2),
                clipped_samples=sum(shard.clipped_samples for shard in shards),
            )
            contents.append(own)
    return contents


def _sources(manifests: Sequence[Manifest]) -> dict[str, Source]:
    return {role: source for manifest in manifests for role, source in manifest.sources.items()}

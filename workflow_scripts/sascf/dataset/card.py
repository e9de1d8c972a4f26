"""The dataset card, written from the manifests alone."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from sascf.dataset.conditions import CONDITIONS, SPLITS
from sascf.dataset.manifest import Manifest, entries_of
from sascf.dataset.plan import grouped
from sascf.storage.digests import digest_of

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
_PUBLISHED = {True: "yes", False: "**no**", None: "unknown: no digest is published"}


def configs_of(manifests: Mapping[str, Manifest]) -> list[dict[str, Any]]:
    """Files are listed one by one, so a stray shard never loads. A new description clears the `datasets` cache."""
    entries = [entry for manifest in manifests.values() for entry in entries_of(Path(), manifest)]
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


def card_text(manifests: Mapping[str, Manifest]) -> str:
    configs = configs_of(manifests)
    header = {"pretty_name": "SAS-CF, rebuilt", "license": "other", "task_categories": ["audio-classification"]}
    sections = [
        f"---\n{yaml.safe_dump(header | {'configs': configs}, sort_keys=False)}---\n",
        _INTRODUCTION.format(config=configs[0]["config_name"]),
        _contents(manifests),
        *([_codecs(manifests["codec"])] if manifests.get("codec", {}).get("codecs") else []),
        *([_voices(manifests["rvc"])] if "rvc" in manifests else []),
        _sources(manifests),
        "## Settings\n",
        *(f"The `{task}` task:\n\n{_code(yaml.safe_dump(m['settings']))}" for task, m in manifests.items()),
    ]
    return "\n".join(sections)


def contents_of(manifests: Mapping[str, Manifest]) -> list[dict[str, Any]]:
    """Counts by condition."""
    rows = []
    for manifest in manifests.values():
        rate = manifest["settings"]["mix"]["sample_rate"]
        for condition, shards in grouped((f.partition("/")[0], (f, s)) for f, s in manifest["shards"].items()).items():
            rows.append(
                {
                    "config": condition,
                    "audio": CONDITIONS[condition].formula if condition in CONDITIONS else "speech, and conversions",
                    "label": str(CONDITIONS[condition].label) if condition in CONDITIONS else "1 and 0",
                    "codecs": ", ".join(dict.fromkeys(file.split("/")[1] for file, _ in shards)),
                    **{split: sum(s["rows"] for file, s in shards if f"/{split}-" in file) for split in SPLITS},
                    "hours": round(sum(shard["samples"] for _, shard in shards) / rate / 3600, 2),
                    "clipped samples": sum(shard["clipped_samples"] for _, shard in shards),
                }
            )
    return rows


def _contents(manifests: Mapping[str, Manifest]) -> str:
    rows = contents_of(manifests)
    clips, hours = sum(row[split] for row in rows for split in SPLITS), sum(row["hours"] for row in rows)
    text = f"## Contents\n\n{clips:,} clips, {hours:,.2f} hours. "
    text += "s is speech, e a scene, and X a pass through the codec.\n\n"
    text += _table(list(rows[0]), [row.values() for row in rows])
    if plan := manifests.get("codec", {}).get("plan"):
        text += (
            f"\nThe plan has {plan['clips']:,} clips from {plan['speakers']} speakers and {plan['locations']} "
            f"locations. Repeated scenes: {plan['repeated_scenes']:,}. "
            f"Repeated utterances: {plan['repeated_utterances']:,}.\n"
        )
    return text


def _codecs(manifest: Manifest) -> str:
    codecs = manifest["codecs"]
    rows = [
        (name, codec["name"], codec["licence"], ", ".join(codec["devices"]), health_text(codec["health"]))
        for name, codec in codecs.items()
    ]
    text = "## Codecs\n\n" + _table(["ID", "codec", "licence", "device and precision", "health"], rows)
    if not manifest["settings"]["health_check"]:
        text += "\n**The health check was off.** If the weights are stand-ins, the fakes are noise.\n"
    return text + _weights([(name, file) for name, codec in codecs.items() for file in codec["weights"]])


def health_text(health: Mapping[str, Any] | None) -> str:
    if health is None:
        return "no weights to check"
    verdict = "passed" if health["score"] >= health["pass_mark"] else "FAILED"
    return f"{health['score']:.3f}, {verdict} (pass mark {health['pass_mark']})"


def _weights(files: Sequence[tuple[str, Mapping[str, Any]]]) -> str:
    rows = [(owner, file["file"], file["sha256"], _Markdown(_PUBLISHED[file["published"]])) for owner, file in files]
    return "\n" + _table(["model", "file", "SHA-256", "the published file"], rows) if rows else ""


def _voices(manifest: Manifest) -> str:
    plan = manifest["plan"]
    method = (
        "RVC" if manifest["settings"]["rvc"]["converter"] == "rvc" else "retrieval of spectral frames (knn), not RVC"
    )
    text = (
        f"## Voice conversion\n\nThe `rvc` config's fakes were made by {method}. They cover {plan['pairs']} of "
        f"{plan['possible_pairs']} pairs of source and target, with {plan['fewest_per_pair']} to "
        f"{plan['most_per_pair']} clips each. Splits are disjoint by source speaker. These rows imitate real people: "
        "share them only with their consent.\n\n"
    )
    flag = _Markdown("**none: this timbre is only ever fake**")
    rows = [(name, voice["clips"], "yes" if voice["genuine"] else flag) for name, voice in manifest["voices"].items()]
    return text + _table(["voice", "fakes", "genuine speech"], rows) + _weights(manifest["weights"])


def _sources(manifests: Mapping[str, Manifest]) -> str:
    sources = {role: source for manifest in manifests.values() for role, source in manifest["sources"].items()}
    rows = [(role, s["credit"], s["licence"], s["recordings"], s["unusable"]) for role, s in sources.items()]
    return (
        "## Sources and licences\n\nA clip is bound by the terms of everything in it: its speech, its scene and its "
        "codec.\n\n" + _table(["role", "credit", "licence", "usable recordings", "unusable"], rows)
    )


class _Markdown(str):
    """A cell that is not escaped."""


def _table(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    lines = [header, ["---"] * len(header), *([_cell(value) for value in row] for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _cell(value: object) -> str:
    if isinstance(value, _Markdown):
        return value
    text = f"{value:,}" if isinstance(value, int) else str(value)
    return re.sub(r"[\\`*<>\[\]|&$~]|(?<![^\W_])_|_(?![^\W_])", lambda match: f"&#{ord(match[0])};", text)


def _code(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}yaml\n{text}{fence}\n"

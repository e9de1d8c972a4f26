"""Choosing what the report plays: each condition, one utterance through every codec, and a detector's worst errors."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from sascf.audio.encoding import decode
from sascf.dataset.conditions import CONDITIONS, GENUINE, REAL, SPOOF, WITHOUT_SPEECH
from sascf.dataset.manifest import Entry
from sascf.dataset.shards import Row, read_rows
from sascf.evaluation.figures import THRESHOLD
from sascf.report.quality import RATE, Pair
from sascf.report.sounds import Sound

_ERRORS_PER_CLASS = 3


class _Scored(NamedTuple):
    wrongness: float  # how far the score lies on the wrong side of the threshold
    key: str
    id: int
    shard: Path


def of_each_condition(entries: Sequence[Entry]) -> list[Sound]:
    """The first clip of every condition, with its first codec. A converted clip comes after its source."""
    rows = []
    for condition in dict.fromkeys(entry.condition for entry in entries):
        own = [entry for entry in entries if entry.condition == condition]
        coded = [entry for entry in own if entry.codec != REAL]
        shown = next(read_rows((coded or own)[0].path))
        if shown.get("target"):
            genuine = (row for entry in own if entry.codec == REAL for row in read_rows(entry.path))
            rows += [row for row in genuine if row["id"] == shown["id"]][:1]
        rows.append(shown)
    return [
        _sound(row, CONDITIONS[row["condition"]].formula if row["condition"] in CONDITIONS else _voice(row))
        for row in rows
    ]


def through_every_codec(pairs: Mapping[str, Sequence[Pair]], names: Mapping[str, str]) -> list[Sound]:
    """The longest of the utterances that all codecs were measured on: first its source, then each codec's version."""
    if not pairs:
        return []
    sources = [pair.source for pair in next(iter(pairs.values()))]
    longest = max(range(len(sources)), key=lambda place: len(sources[place]))
    return [
        Sound(title="The source", about="no codec", is_genuine=True, audio=sources[longest], rate=RATE),
        *(
            Sound(title=codec, about=names[codec], is_genuine=False, audio=own[longest].fake, rate=RATE)
            for codec, own in pairs.items()
        ),
    ]


def read_test_scores(path: Path) -> dict[str, float]:
    """By key, from the score file that a study wrote."""
    table = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)
    return {key: float(score) for key, score in table.itertuples(index=False)}


def worst_errors(entries: Sequence[Entry], scores: Mapping[str, float]) -> list[Sound]:
    """The genuine clips that scored lowest, then the fakes that scored highest, of those with speech.

    A class without errors is represented by its closest call.
    """
    scored: dict[int, list[_Scored]] = {GENUINE: [], SPOOF: []}
    for entry in entries:
        if entry.condition not in WITHOUT_SPEECH:
            for row in read_rows(entry.path, ["key", "id", "label"]):
                if row["key"] in scores:
                    margin = scores[row["key"]] - THRESHOLD
                    wrongness = -margin if row["label"] == GENUINE else margin
                    scored[row["label"]].append(_Scored(wrongness, row["key"], row["id"], entry.path))
    sounds = []
    for label, clips in scored.items():
        worst = _worst_of_distinct_clips(clips)
        errors = [clip for clip in worst if _verdict(scores[clip.key]) != label]
        for clip in errors or worst[:1]:
            row = next(row for row in read_rows(clip.shard) if row["key"] == clip.key)
            sounds.append(_sound(row, _about_error(row, scores[clip.key])))
    return sounds


def _worst_of_distinct_clips(clips: Sequence[_Scored]) -> list[_Scored]:
    """One hard utterance would otherwise fill the list, once for each codec."""
    by_id: dict[int, _Scored] = {}
    for clip in sorted(clips, key=lambda clip: (-clip.wrongness, clip.key)):
        by_id.setdefault(clip.id, clip)
    return list(by_id.values())[:_ERRORS_PER_CLASS]


def _verdict(score: float) -> int:
    return GENUINE if score >= THRESHOLD else SPOOF


def _about_error(row: Row, score: float) -> str:
    called = "called genuine" if _verdict(score) == GENUINE else "called fake"
    outcome = f"The closest call: rightly {called}" if _verdict(score) == row["label"] else f"Wrongly {called}"
    snr = f"SNR {row['snr_db']:.3g} dB" if row.get("snr_db") is not None else None
    facts = filter(None, (_voice(row), row.get("scene"), snr, row["key"]))
    return f"{outcome}, with the score {score:+.2f}. {', '.join(facts)}"


def _voice(row: Row) -> str:
    return f"{row['speaker']} as {row['target']}" if row.get("target") else row["speaker"]


def _sound(row: Row, about: str) -> Sound:
    audio, rate = decode(row["audio"])
    title = f"{row['condition']} · {row['codec']}"
    return Sound(title=title, about=about, is_genuine=row["label"] == GENUINE, audio=audio, rate=rate)

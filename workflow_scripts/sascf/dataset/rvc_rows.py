"""The audio of the `rvc` task. Both classes get one length, rate, high-pass and level."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sascf.audio.signal import Audio, amplitude, peak, resample, rms, with_rms
from sascf.corpora.recordings import Reader
from sascf.dataset.conditions import GENUINE, SPOOF
from sascf.dataset.mix import mix
from sascf.dataset.rvc_plan import Cast, Piece, RvcClip
from sascf.dataset.shards import Row, row_key
from sascf.pipeline.build import Shard
from sascf.pipeline.config import Config
from sascf.seeding import seeded_number
from sascf.storage.stores import Store
from sascf.voices.base import RATE, Analyser, Analysis, Converter, high_pass, median_pitch_hz

LEVEL_DBFS = -30  # leaves room for the peakiest conversion
_HIGHEST_PEAK = 0.5
SILENCE_DBFS = -60


def analysed_source(
    speaker: str, plan: Sequence[RvcClip], cast: Cast, reader: Reader, analyser: Analyser
) -> Iterator[tuple[str, NDArray[Any]]]:
    """A speaker's genuine rows, and one analysis of each piece that any voice converts or learns from."""
    own = [clip for clip in plan if clip.speaker == speaker]
    references = cast.references.get(speaker, [])
    converted = {clip.piece for clip in own if clip.target}
    pitches = []
    for piece in dict.fromkeys([*(clip.piece for clip in own), *references]):
        source = resample(*reader.read(*piece), RATE)
        genuine = high_pass(source)
        gain = np.float32(min(amplitude(LEVEL_DBFS) / (rms(genuine) or 1), _HIGHEST_PEAK / (peak(genuine) or 1)))
        yield f"{piece.name}/audio", genuine * gain
        if piece in converted or piece in references:
            analysis = (analyser.analyse if piece in converted else analyser.analyse_target)(source * gain)
            pitches.append({"pitch_hz": analysis["pitch_hz"]})
            yield from ((f"{piece.name}/analysis/{name}", array) for name, array in analysis.items())
    yield f"{speaker}/median_hz", np.array(median_pitch_hz(pitches) or 0.0)


def analysis_of(piece: Piece, analyses: Store) -> Analysis:
    return analyses.group(f"{piece.name}/analysis")


def converted_clips(
    clips: Iterable[RvcClip], analyses: Store, converter: Converter, seed: int
) -> Iterator[tuple[str, Audio]]:
    for clip in clips:
        median_hz = float(analyses[f"{clip.speaker}/median_hz"]) or None
        noise_seed = seeded_number(seed, clip.piece.name, clip.target)
        fake = converter.convert(analysis_of(clip.piece, analyses), median_hz, noise_seed)
        yield _entry(clip), with_rms(fake, rms(analyses[f"{clip.piece.name}/audio"]))


def _entry(clip: RvcClip) -> str:
    return f"{clip.piece.name}/{clip.target}" if clip.target else f"{clip.piece.name}/audio"


def rvc_rows(
    shard: Shard, clips: Iterable[RvcClip], speech: Store, scenes: Reader | None, config: Config
) -> Iterator[tuple[Audio, Row]]:
    rate = config.mix.sample_rate
    for clip in clips:
        audio = resample(speech[_entry(clip)], RATE, rate)
        labels = {
            "scene": clip.scene or None,
            "codec": shard.codec,
            "label": SPOOF if clip.target else GENUINE,
            "condition": "rvc",
            "id": clip.id,
            "key": row_key(config.seed, "rvc", shard.codec, clip.id, clip.target),
            "speaker": clip.speaker,
            "location": clip.location or None,
            "speech_end": len(audio) / rate,
            "target": clip.target or None,
        }
        yield mix(audio, resample(*scenes.read(clip.scene_file), rate), config.mix) if scenes else audio, labels

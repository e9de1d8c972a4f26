"""Resynthesising a little of each speaker's speech with each of a model's speaker ids."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from sascf.engine.backends.choice import backend_for
from sascf.engine.devices import choose_device
from sascf.voices.base import HOP, Heard, Request
from sascf.voices.catalogue import PROBE_S, PROBES, ConversionSettings, Member
from sascf.voices.matching import Distances, timbre_distance_db
from sascf.voices.rvc.analyser import CONTEXT_FRAMES
from sascf.voices.rvc.converter import RvcConverter
from sascf.voices.rvc.voice_file import CONTENT_WIDTHS, FRAME_RATE, read_voice

PROBE_FRAMES = 2 * round(PROBE_S * FRAME_RATE / 2)
_UNCHANGED = ConversionSettings(semitones=0, rms_mix=1)


def id_distances(model: Path, ids: Iterable[int], speakers: Mapping[str, Iterable[Heard]], device: str) -> Distances:
    """There is no index, which would lend every id the speaker's own timbre. All ids get the same noise."""
    voice = read_voice(Member(model), choose_device(device))
    probes = {name: list(map(_most_voiced_part, islice(speech, PROBES))) for name, speech in speakers.items()}
    requests = [Request(probe.analysis, None, seed=0) for own in probes.values() for probe in own]
    distances = {}
    for speaker_id in filter(voice.has_speaker, ids):
        in_float32 = backend_for(voice.weights.device)  # so that no id gains by its rounding
        converter = RvcConverter(replace(voice, speaker_id=speaker_id), None, _UNCHANGED, None, backend=in_float32)
        fakes = converter.convert_many(requests)
        distances[speaker_id] = {
            name: timbre_distance_db([probe.audio for probe in own], list(islice(fakes, len(own))))
            for name, own in probes.items()
        }
    return distances


def _most_voiced_part(heard: Heard) -> Heard:
    """`PROBE_FRAMES` of it, with the analysis cut to match."""
    audio, analysis = heard
    frames = len(audio) // HOP
    if frames <= PROBE_FRAMES:
        return heard
    voiced_counts = np.convolve(analysis["pitch_hz"][:frames] > 0, np.ones(PROBE_FRAMES), "valid")
    first = 2 * int(voiced_counts[::2].argmax())  # content has a frame for every two of pitch
    padded_stop = first + PROBE_FRAMES + 2 * CONTEXT_FRAMES
    part = {
        "samples": np.array(PROBE_FRAMES * HOP),
        "pitch_hz": analysis["pitch_hz"][first : first + PROBE_FRAMES],
        "padded_pitch_hz": analysis["padded_pitch_hz"][first:padded_stop],
        "loudness": analysis["loudness"],  # it has no effect at this `rms_mix`
    }
    content = {version: analysis[version][first // 2 : padded_stop // 2].copy() for version in CONTENT_WIDTHS}
    return Heard(audio[first * HOP : (first + PROBE_FRAMES) * HOP], part | content)

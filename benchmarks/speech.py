"""How many recordings pass the test for speech that a verdict needs, with and without speech in them."""

import argparse
from pathlib import Path
from typing import get_args

import numpy as np
from scipy import signal

from benchmarks.common import header, row
from sascf.audio.channels import degrade
from sascf.audio.decoding import read
from sascf.audio.signal import Audio, amplitude, fit_length, resample, with_rms
from sascf.features.blocks import RATE, cut_blocks
from sascf.features.catalog import Channel
from sascf.features.speech import could_be_speech

TIME = np.arange(3 * RATE) / RATE
ENVELOPES = (1, np.hanning(len(TIME)), (TIME > 0.7) & (TIME < 2.1), 2 * TIME % 1 < 0.5)  # steady to beeping


def recordings(folder: Path) -> list[Audio]:
    """Those of a second or more."""
    files = sorted(file for file in folder.rglob("*") if file.suffix in (".flac", ".wav"))
    sounds = (resample(*read(file, longest_s=600), RATE) for file in files)
    return [sound for sound in sounds if len(sound) >= RATE]


def in_scenes(speech: list[Audio], scenes: list[Audio], snr_db: float) -> list[Audio]:
    """Cut to the speech, so that the scene alone cannot pass for it."""
    return [
        with_rms(sound, 0.05) + with_rms(fit_length(scenes[n % len(scenes)], len(sound)), 0.05 / amplitude(snr_db))
        for n, sound in enumerate(speech)
    ]


def generated() -> dict[str, list[np.ndarray]]:
    random = np.random.default_rng(0)
    tones = [np.sin(2 * np.pi * hz * TIME) for hz in np.geomspace(40, 7000, 30)]
    hums = [
        sum(np.sin(2 * np.pi * hz * k * TIME) / k**fall for k in range(1, harmonics))
        for hz in (50, 60, 100, 120)
        for harmonics in (4, 12, 60)
        for fall in (0, 1)
    ]
    noises = [signal.lfilter([1], [1, -pole], random.normal(size=len(TIME))) for pole in (0, 0.9, 0.99) * 10]
    clicks = []
    for period in (len(TIME), 16_000, 8000, 4000, 1600):
        pulses = np.arange(len(TIME)) % period == period // 2
        for decay in (1, 16, 160, 800):
            ring = random.normal(size=8000) * np.exp(-np.arange(8000) / decay)
            clicks.append(signal.fftconvolve(pulses, ring)[: len(TIME)])
    steady = {"Tones": tones, "Hum": hums, "Noise": noises}
    shaped = {name: [sound * envelope for sound in sounds for envelope in ENVELOPES] for name, sounds in steady.items()}
    return shaped | {"Clicks": clicks}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("speech", type=Path, nargs="+", help="folders; the first is also mixed with the scenes")
    parser.add_argument("--scenes", type=Path, required=True)
    options = parser.parse_args()
    sets = {folder.name: recordings(folder) for folder in options.speech}
    speech, scenes = sets[options.speech[0].name], recordings(options.scenes)
    sets |= {f"In scenes at {snr_db} dB": in_scenes(speech, scenes, snr_db) for snr_db in (10, 0)}
    for channel in get_args(Channel):
        sets[f"At 10 dB, after {channel}"] = [degrade(sound, RATE, channel) for sound in sets["In scenes at 10 dB"]]
    sets |= {"Scenes alone": scenes} | generated()
    header("Audio", "Recordings", "Passed")
    for name, sounds in sets.items():
        row(name, len(sounds), sum(any(map(could_be_speech, cut_blocks(sound, RATE))) for sound in sounds))


if __name__ == "__main__":
    main()

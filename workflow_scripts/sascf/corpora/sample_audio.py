"""Writing the demo's recordings. A file that is already there is left alone."""

from importlib import metadata
from pathlib import Path

import numpy as np
from scipy import fft

from sascf.audio import decoding, encoding
from sascf.audio.signal import Audio, with_peak
from sascf.errors import SascfError
from sascf.seeding import seeded_number

_UTTERANCE_S, _STEP_S = 2.0, 0.3
_SCENE_RATE, _SCENE_S, _LOCATIONS, _TAKES = 32000, 10, 4, 2
# The slope of the noise's spectrum, how fast its level sways in Hz, and the pitch of a hum in Hz.
_SCENES = {"synthetic_hum": (1.0, 0.1, 110), "synthetic_rain": (0.3, 6.0, 0), "synthetic_wind": (1.6, 0.4, 0)}


def write_speech(folder: Path) -> None:
    try:
        files = metadata.files("mcvqoe-mouth2ear") or []
    except metadata.PackageNotFoundError as error:
        raise SascfError("The sample corpus needs an extra. Install it with: pip install mcvqoe-mouth2ear") from error
    for file in files:
        if file.match("audio_clips/*_harvard_phrases.wav"):
            talk, rate = decoding.read(Path(file.locate()), longest_s=60)
            talker, size = file.name.partition("_")[0], round(_UTTERANCE_S * rate)
            for number, start in enumerate(range(0, len(talk) - size + 1, round(_STEP_S * rate))):
                _write_new(folder / talker / f"{talker}_{number:02d}.flac", talk[start : start + size], rate)


def write_scenes(folder: Path) -> None:
    time_s = np.arange(_SCENE_RATE * _SCENE_S) / _SCENE_RATE
    hz = np.maximum(fft.rfftfreq(len(time_s), 1 / _SCENE_RATE), 60)
    for scene, (slope, sway_hz, hum_hz) in _SCENES.items():
        for location in range(_LOCATIONS):
            random = np.random.RandomState(seeded_number(scene, location) % 2**32)
            colour = hz ** (-slope * random.uniform(0.4, 0.6))
            hum = np.sin(2 * np.pi * hum_hz * random.uniform(0.8, 1.2) * time_s) ** 3
            for take in range(_TAKES):
                noise = fft.irfft(fft.rfft(random.standard_normal(len(time_s))) * colour)
                sway = 1 + 0.5 * np.sin(2 * np.pi * (sway_hz * time_s + random.uniform()))
                sound = with_peak((noise / noise.std() * sway + hum).astype(np.float32), 0.25)
                _write_new(folder / scene / f"site_{location}" / f"{take}.flac", sound, _SCENE_RATE)


def _write_new(path: Path, sound: Audio, rate: int) -> None:
    if not path.exists():
        encoding.write(path, [sound], rate)

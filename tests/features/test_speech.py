import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from sascf.features.blocks import cut_blocks
from sascf.features.speech import could_be_speech
from tests.signals import noise, voice

TIME = np.arange(48_000) / 16000


def passes(sound, rate=16000):
    return any(map(could_be_speech, cut_blocks(sound, rate)))


SOUNDS = {
    "a tone": np.sin(2 * np.pi * 1000 * TIME),
    "a dial tone": np.sin(2 * np.pi * 350 * TIME) + np.sin(2 * np.pi * 440 * TIME),
    "hum": sum(np.sin(2 * np.pi * 50 * k * TIME) / k for k in range(1, 40)),
    "white noise": noise(3, 16000),
    "brown noise": noise(3, 16000).cumsum(),
    "a click": 1.0 * (np.arange(48_000) == 20_000),
    "clicks": 1.0 * (np.arange(48_000) % 3000 == 1500),
}
ENVELOPES = {"steady": 1, "faded": np.hanning(48_000), "switched": (TIME > 0.7) & (TIME < 2.1)}


@pytest.mark.parametrize("name", SOUNDS)
@given(st.sampled_from(list(ENVELOPES)), st.floats(-50, 0))
def test_a_sound_of_one_timbre_is_no_speech(name, envelope, decibels):
    sound = SOUNDS[name] * ENVELOPES[envelope]
    assert not passes(np.rint(sound / np.abs(sound).max() * 32767 * 10 ** (decibels / 20)).astype(np.int16))


@given(st.integers(80, 320), st.integers(0, 1000), st.floats(-60, 20))
def test_a_voice_passes_at_any_level(pitch_hz, seed, decibels):
    assert passes((voice(2, 16000, pitch_hz, seed) + noise(2, 16000, seed, 0.01)) * 10 ** (decibels / 20))


def test_real_speech_passes(real_data):
    files = sorted((real_data / "librispeech").rglob("*.flac"))
    assert files and all(passes(*soundfile.read(file)) for file in files)

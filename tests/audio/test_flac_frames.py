"""A window from a few FLAC frames is what libsndfile decodes there, or is left to the general decoder."""

import io

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from sascf.audio.flac_frames import flac_window
from tests.dataset.labelled.layouts import flac
from tests.signals import encoded, noise

BLOCK = 4096


def decoded(data):
    return soundfile.read(io.BytesIO(data), dtype="float32")[0]


@settings(max_examples=60)
@given(
    st.sampled_from([100, BLOCK, BLOCK + 1, 5 * BLOCK, 30_000, 140 * BLOCK]),  # from 128 on, numbers take two bytes
    st.sampled_from([8000, 11025, 48000]),
    st.floats(0, 1),
    st.floats(0, 1),
    st.integers(1, 40_000),
)
def test_any_window(samples, rate, silent_part, place, length):
    audio = noise(samples / rate, rate)
    audio[: int(silent_part * samples)] = 0  # so that frames lie far from where their numbers suggest
    data, start = flac(audio, rate), int(place * (samples - 1))
    window = flac_window(data, start / rate, length / rate)
    if start < samples // BLOCK * BLOCK or window:
        assert window[1] == rate and window[0].dtype == np.float32
        assert np.array_equal(window[0], decoded(data)[start : start + length])


def test_another_encoders_blocks():
    data = encoded(noise(2, 16000), 16000, "flac", "flac")
    assert np.array_equal(flac_window(data, 0.5, 1)[0], decoded(data)[8000:24000])


@pytest.mark.parametrize(
    ("channels", "kind", "subtype"), [(2, "FLAC", "PCM_16"), (1, "FLAC", "PCM_24"), (1, "WAV", None)]
)
def test_other_formats_are_declined(channels, kind, subtype):
    file = io.BytesIO()
    soundfile.write(file, noise(channels, 16000).reshape(-1, channels), 16000, subtype, format=kind)
    assert flac_window(file.getvalue(), 0, 0.5) is None


def test_a_lost_frame_is_noticed():
    data = flac(noise(1.2, 16000))
    head = data[data.index(b"\xff\xf8") :][:4]
    shortened = data[: data.index(head + b"\x01")] + data[data.index(head + b"\x02") :]
    assert flac_window(data, 0, 0.8) and flac_window(shortened, 0, 0.8) is None


@settings(max_examples=150)
@given(st.integers(42, 28_000), st.integers(0, 9000), st.binary(max_size=9))
def test_damage_never_gives_other_samples(place, lost, put):
    data = flac(noise(1.2, 16000))
    window = flac_window(data[:place] + put + data[place + lost :], 0.3, 0.6)
    assert window is None or np.array_equal(window[0], decoded(data)[4800:14400])

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sascf
from sascf.audio.channels import degrade
from sascf.features.sets import FEATURE_SETS
from tests.features.librosa_reference import librosa_features
from tests.signals import dbfs, noise, snr_db, voice

SOUNDS = {
    "voice": voice(2.3, 16000),
    "quiet noise": noise(1.7, 16000, level=1e-4),
    "silence": np.zeros(16000, np.float32),
    "voice, then silence": np.r_[voice(0.8, 16000), np.zeros(30_000, np.float32)],
}


@pytest.mark.parametrize("name", SOUNDS)
def test_each_block_equals_librosas(name):
    sound = SOUNDS[name]
    expected = np.vstack([librosa_features(sound[start:][:16000]) for start in range(0, len(sound) - 15_999, 10_080)])
    np.testing.assert_allclose(sascf.block_features(sound, 16000), expected, rtol=1e-4, atol=5e-4)


@given(st.integers(0, 60_000))
def test_the_number_of_blocks(samples):
    assert sascf.block_features(np.ones(samples), 16000).shape == (max((samples - 16000) // 10_080 + 1, 0), 37)


@pytest.mark.parametrize("name", FEATURE_SETS)
@given(st.floats(-30, 20))
def test_level_free_columns_ignore_gain(name, decibels):
    feature_set, sound = FEATURE_SETS[name], SOUNDS["voice"]
    kept = [feature_set.columns.index(column) for column in feature_set.level_free]
    plain, scaled = (
        feature_set.measure(each, 16000).values[:, kept] for each in (sound, sound * 10 ** (decibels / 20))
    )
    np.testing.assert_allclose(scaled, plain, rtol=1e-3, atol=2e-3)


def test_the_fine_features_read_nothing_above_7400_hz():
    sound = voice(1, 16000)
    hiss = np.fft.irfft(np.fft.rfft(noise(1, 16000)) * (np.arange(8001) >= 7400))
    for plain, hissing in zip(
        *(FEATURE_SETS["fine"].measure(each, 16000) for each in (sound, sound + hiss)), strict=True
    ):
        np.testing.assert_allclose(hissing, plain, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("name", FEATURE_SETS)
def test_silence_has_finite_values_and_no_weight(name):
    values, weights = FEATURE_SETS[name].measure(np.r_[np.zeros(20_000), np.full(40_000, 0.3)], 16000)
    assert np.isfinite(values).all() and weights[0] == weights[-1] == 0


@pytest.mark.parametrize("channel", ["mp3", "opus", "telephone"])
def test_a_channel_degrades_without_changing_length_or_level(channel):
    sound = voice(2, 16000, 330)
    degraded = degrade(sound, 16000, channel)
    assert snr_db(sound, degraded) < 45 and abs(dbfs(degraded) - dbfs(sound)) < 1.5

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sascf.voices.base import median_pitch_hz
from sascf.voices.catalogue import ConversionSettings
from sascf.voices.knn import KnnAnalyser, KnnConverter
from sascf.voices.yin import track_pitch
from tests.signals import noise, voice


def cepstral_pitch_hz(sound):
    frames = sound[: len(sound) // 1024 * 1024].reshape(-1, 1024) * np.hanning(1024)
    cepstra = np.fft.irfft(np.log(np.abs(np.fft.rfft(frames)) + 1e-4))
    return 16000 / np.median(40 + cepstra[:, 40:250].argmax(axis=1))


@given(st.floats(70, 400))
def test_the_tracker_finds_the_pitch(pitch_hz):
    assert np.median(track_pitch(voice(0.77, 16000, pitch_hz))) == pytest.approx(pitch_hz, rel=0.03)


def test_noise_and_silence_are_unvoiced():
    assert not track_pitch(np.r_[noise(0.5, 16000), np.zeros(4000, np.float32)]).any()


@pytest.mark.parametrize(("semitones", "expected_hz"), [("auto", 210), (0, 110), (7, 165)])
def test_the_pitch_moves_to_the_targets_or_as_set(semitones, expected_hz):
    source, target = (KnnAnalyser().analyse(voice(2.3, 16000, hz, seed=hz)) for hz in (110, 210))
    fake = KnnConverter([target], ConversionSettings(semitones=semitones)).convert(source, median_pitch_hz([source]), 0)
    assert cepstral_pitch_hz(fake) == pytest.approx(expected_hz, rel=0.04)


@given(st.integers(1, 2000))
def test_any_length_comes_back_whole(samples):
    converter = KnnConverter([KnnAnalyser().analyse(voice(0.4, 16000))], ConversionSettings())
    fake = converter.convert(KnnAnalyser().analyse(voice(0.2, 16000)[:samples]), None, 0)
    assert len(fake) == samples and np.isfinite(fake).all()

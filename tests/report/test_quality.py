"""The measures of a codec's quality, against their definitions and librosa."""

import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sascf.report.quality import RATE, Pair, intelligibility, mel_distance_db, quality_of, read_pairs, si_sdr_db
from tests.signals import noise, save, voice

SPEECH = voice(1.5, RATE)


@given(ratio_db=st.floats(-30, 60), gain=st.floats(0.01, 10), seed=st.integers(0, 99))
def test_si_sdr_is_the_ratio_to_orthogonal_noise_at_any_gain(ratio_db, gain, seed):
    source = SPEECH.astype(float)
    orthonormal, _ = np.linalg.qr(np.stack([source, noise(1.5, RATE, seed)], axis=1))
    distortion = orthonormal[:, 1] * np.linalg.norm(source) / 10 ** (ratio_db / 20)
    assert si_sdr_db(Pair(SPEECH, (gain * (source + distortion)).astype(np.float32))) == pytest.approx(
        ratio_db, abs=0.01
    )


@given(level=st.floats(1e-4, 0.1), seed=st.integers(0, 99))
def test_the_mel_distance_is_that_of_librosas_spectrograms(level, seed):
    pair = Pair(SPEECH, SPEECH + noise(1.5, RATE, seed, level))
    powers = (librosa.feature.melspectrogram(y=audio, sr=RATE, n_fft=1024, hop_length=256, n_mels=80) for audio in pair)
    source, fake = (librosa.power_to_db(power, amin=1e-20, top_db=None) for power in powers)
    floor = source.max() - 80
    expected = np.abs(source.clip(floor) - fake.clip(floor)).mean()
    assert mel_distance_db(pair) == pytest.approx(expected, rel=0.01, abs=1e-3)


def test_every_measure_worsens_with_noise():
    copy, light, heavy = (
        quality_of("X", [Pair(SPEECH, SPEECH + noise(1.5, RATE, 1, each))]) for each in (0, 0.01, 0.1)
    )
    assert (copy.mel_distance_db, copy.si_sdr_db, copy.stoi) == (0, 100, pytest.approx(1))
    assert 0 < light.mel_distance_db < heavy.mel_distance_db
    assert 100 > light.si_sdr_db > heavy.si_sdr_db and copy.stoi > light.stoi > heavy.stoi


def test_silence_from_a_codec_is_bad_but_finite():
    quality = quality_of("X", [Pair(SPEECH, np.zeros_like(SPEECH))])
    assert quality.si_sdr_db == -100 and quality.stoi < 0.1 and 20 < quality.mel_distance_db < 80


@pytest.mark.parametrize("short", [SPEECH[:100], SPEECH[:6000], np.pad(SPEECH[:3000], (0, 20000))])
def test_stoi_leaves_out_what_it_cannot_judge(short):
    assert intelligibility(Pair(short, short)) is None
    quality = quality_of("X", [Pair(short, short), Pair(SPEECH, SPEECH)])
    assert (quality.utterances, quality.stoi_utterances, quality.stoi) == (2, 1, pytest.approx(1))


def test_a_repeated_utterance_counts_once_and_all_are_measured_at_16_khz(tmp_path):
    files = [save(tmp_path / f"{n}.wav", voice(1, 48000, seed=seed), 48000) for n, seed in enumerate([0, 1, 0])]
    assert [len(pair.fake) for pair in read_pairs(files, files)] == [16000, 16000]

"""The measure of the voices' health check."""

import numpy as np
import pytest

from sascf.audio import decoding
from sascf.audio.signal import resample
from sascf.voices.health import PASS_MARK, score, similarity
from tests.signals import noise, voice


def read(path):
    return resample(*decoding.read(path, longest_s=60), 16000)


@pytest.fixture(scope="module")
def real_pairs(real_data):
    sources = sorted((real_data / "rvc/source").iterdir())
    return [(read(source), read(real_data / "rvc/converted" / source.name)) for source in sources]


def test_real_rvc_passes_and_other_words_fail(real_pairs):
    assert all(similarity(*pair) > PASS_MARK for pair in real_pairs)
    sources, fakes = zip(*real_pairs, strict=True)
    assert all(similarity(*pair) < PASS_MARK for pair in zip(sources, fakes[1:], strict=False))


def test_noise_with_the_sources_loudness_fails(real_pairs):
    """RVC copies the loudness, whatever its weights."""

    def shaped(source):
        envelope = np.convolve(np.abs(source), np.ones(320, np.float32) / 320, "same")
        return envelope * np.random.default_rng(0).standard_normal(len(source), np.float32)

    assert score((source, shaped(source)) for source, _ in real_pairs) < PASS_MARK / 2


def test_level_and_a_short_delay_do_not_count_and_silence_fails():
    source = np.concatenate([voice(0.3, 16000, 110), noise(0.2, 16000), voice(0.3, 16000, 240)])
    assert similarity(source, 0.1 * np.pad(source, (800, 0))) > 0.95
    assert abs(similarity(source, 0 * source)) < 0.01 and abs(similarity(0 * source, 0 * source)) < 0.01

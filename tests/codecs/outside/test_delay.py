"""Measuring and removing a delay, and the checks of each output. The codecs here are functions in this process."""

import numpy as np
import pytest
import soundfile
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import signal

import sascf
from sascf import SascfError
from sascf.codecs import health
from sascf.codecs.outside.codec import OutsideCodec
from sascf.codecs.outside.settings import CustomCodec
from sascf.codecs.spec import Spec
from tests.signals import noise, snr_db, voice

RATE = 16000
SPEECH = [(voice(2.2 + 0.2 * seed, RATE, 110 + 40 * seed, seed), RATE) for seed in range(3)]
SOURCE = voice(1.3, RATE, seed=9)


class InProcess:
    sample_rate, device = 0, "cpu"

    def __init__(self, function):
        self.run = lambda clip, timeout_s: np.asarray(function(clip), np.float32)


def codec_of(function, rate=RATE, **keys):
    entry = CustomCodec(python="mine.py:f", sample_rate=rate, **keys)
    return OutsideCodec("MINE", Spec("mine", rate, ""), lambda: InProcess(function), entry)


def shifted(clip, samples):
    return np.pad(clip, (samples, 0)) if samples >= 0 else np.pad(clip[-samples:], (0, -samples))


@settings(max_examples=6)
@example(0, 1)
@example(-333, -0.01)
@given(st.integers(-4000, 14_000), st.sampled_from([1, -1, 0.01]))
def test_a_waveforms_delay_is_found_to_the_sample_and_removed(samples, gain):
    codec = codec_of(lambda clip: gain * shifted(clip, samples))
    assert codec.find_delay(SPEECH) == pytest.approx(1000 * samples / RATE, abs=1e-3)
    assert snr_db(gain * SOURCE, codec.resynthesize(SOURCE, RATE)) > 100


@pytest.mark.parametrize(("codec_rate", "rate"), [(8000, 44100), (44100, 16000)])
def test_a_codec_works_at_its_own_rate(codec_rate, rate):
    codec, source = codec_of(lambda clip: shifted(clip, 137), codec_rate), voice(1.017, rate)
    assert codec.find_delay(SPEECH) == pytest.approx(1000 * 137 / codec_rate, abs=1e-3)
    assert snr_db(source, codec.resynthesize(source, rate)) > 25  # one sample at 8 kHz would leave about 5 dB


def test_a_vocoders_delay_is_found_without_its_waveform():
    vocoder = sascf.load_codec("GL")
    assert abs(snr_db(SOURCE, vocoder.resynthesize(SOURCE, RATE))) < 6
    codec = codec_of(lambda clip: shifted(vocoder.resynthesize(clip, RATE), 500))
    assert codec.find_delay(SPEECH[:1]) == pytest.approx(1000 * 500 / RATE, abs=2)


@pytest.mark.parametrize(
    "function",
    [
        pytest.param(lambda clip: shifted(clip, -len(clip) % 640), id="pads in front to whole frames"),
        pytest.param(lambda clip: signal.resample(clip, round(1.003 * len(clip))), id="drifts"),
        pytest.param(lambda clip: np.insert(clip, 2 * RATE, np.zeros(320)), id="stalls"),
    ],
)
def test_a_delay_that_wanders_is_refused_unless_one_is_stated(function):
    with pytest.raises(SascfError, match=r"Codec MINE has a delay that wanders, from .* set delay_ms"):
        codec_of(function).find_delay(SPEECH)
    assert codec_of(function, delay_ms=5).find_delay(SPEECH) == 5


def test_a_stated_delay_is_removed_without_a_measurement():
    calls = []
    codec = codec_of(lambda clip: calls.append(1) or shifted(clip, 160), delay_ms=10)
    assert np.array_equal(codec.resynthesize(SOURCE, RATE), SOURCE) and len(calls) == 1


@pytest.mark.parametrize("speech", [[], [(SOURCE[:100], RATE)], [(np.zeros(3 * RATE, np.float32), RATE)]])
def test_without_usable_speech_it_is_measured_on_synthetic_speech(speech):
    assert codec_of(lambda clip: shifted(clip, 80)).find_delay(speech) == 5


def test_output_that_is_unlike_its_input_has_no_delay_and_fails_the_health_check():
    found = health.examine(codec_of(lambda clip: noise(len(clip) / RATE, RATE)), SPEECH)
    assert found.delay_ms is None and found.score < health.PASS_MARK


def test_a_codec_that_drops_its_last_frame_still_fills_the_clip():
    codec = codec_of(lambda clip: clip[: len(clip) // 1920 * 1920], delay_ms=0)
    for samples in (1, 1919, len(SOURCE)):
        assert np.array_equal(codec.resynthesize(SOURCE[:samples], RATE), SOURCE[:samples])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda clip: clip[:0], "returned empty audio"),
        (lambda clip: np.r_[clip[:-1], np.nan], "returned NaN or infinity"),
        (lambda clip: np.r_[np.inf, clip[1:]], "returned NaN or infinity"),
        (lambda clip: 0 * clip, "returned only zeros"),
        (lambda clip: clip[::2], "returned .* s of audio for .* at its sample_rate of 16000 Hz"),
        (lambda clip: np.repeat(clip, 3), "returned .* s of audio for"),
    ],
)
@pytest.mark.parametrize("keys", [{}, {"delay_ms": 0}])
def test_bad_output_is_named(function, message, keys):
    with pytest.raises(SascfError, match=f"Codec MINE {message}"):
        codec_of(function, **keys).resynthesize(SOURCE, RATE)


def test_real_speech_gives_a_delay_to_the_sample(real_data):
    files = sorted(real_data.glob("librispeech/*/*/*/*.flac"))[:3]
    speech = [soundfile.read(file, dtype="float32") for file in files]
    assert codec_of(lambda clip: shifted(np.round(clip * 64) / 64, 123)).find_delay(speech) == 1000 * 123 / RATE

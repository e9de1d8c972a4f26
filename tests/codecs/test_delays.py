"""A fake lines up with its source. The evidence is the published outputs of the real weights, and the real networks."""

import numpy as np
import pytest
import soundfile
import torch
from scipy import signal

import sascf
from tests.signals import noise, snr_db, voice

UTTERANCES = ["p225_273", "p295_144", "p318_114"]
ALLOWED_MS = 2


def lag_ms(source, other, rate):
    """Positive if `other` is late. It compares log spectrograms, since these codecs do not keep a waveform's phase."""
    size, hop = rate * 16 // 1000, rate // 4000

    def spectrogram(audio):
        hertz, _, spectrum = signal.stft(audio[: len(source)], rate, nperseg=size, noverlap=size - hop)
        levels = np.log(np.abs(spectrum[hertz < 7000]) + 1e-4)
        return levels - levels.mean(axis=1, keepdims=True)

    first, second = spectrogram(source), spectrogram(other)
    correlation = signal.fftconvolve(second, first[:, ::-1], axes=1).sum(axis=0)
    return (correlation.argmax() - first.shape[1] + 1) * hop / rate * 1000


def published(real_data, model, utterance):
    """CodecFake's source and output, both at the codec's rate."""
    output, rate = soundfile.read(real_data / f"codecfake/{model}+{utterance}.flac", dtype="float32")
    source, source_rate = soundfile.read(real_data / f"codecfake/genuine+{utterance}.wav", dtype="float32")
    return signal.resample_poly(source, rate, source_rate), output, rate


@pytest.mark.parametrize("utterance", UTTERANCES)
def test_audiodecs_real_lag_is_removed(real_data, standins, utterance):
    """Stand-in weights make noise, so the network's answer is what the real weights gave for this utterance."""
    source, output, rate = published(real_data, "audiodec_24k_320d", utterance)
    codec = sascf.load_codec("C", standins("C"), "cpu")
    codec.transmit = lambda clips: [np.pad(output, (0, rate))[: len(clip)] for clip in clips]
    assert lag_ms(source, output, rate) > 3 * ALLOWED_MS
    assert abs(lag_ms(source, codec.resynthesize(source, rate), rate)) <= ALLOWED_MS


@pytest.mark.parametrize("change_at", [3000, 6001])
def test_audiodecs_warm_up_is_dropped(standins, change_at):
    """The network is causal, so its output changes within two frames of its input, and no sooner."""
    codec = sascf.load_codec("C", standins("C"), "cpu")
    source = voice(0.4, 24000)
    changed = np.r_[source[:change_at], noise(0.4, 24000, level=0.5)[change_at:]]
    first, second = codec.roundtrip(torch.tensor(np.stack([source, changed])))
    assert change_at <= np.flatnonzero((first - second).abs() > 1e-4)[0] <= change_at + 600


@pytest.mark.parametrize("utterance", UTTERANCES)
@pytest.mark.parametrize("groups", [1, 8])
def test_published_freqcodec_is_a_hop_late_at_an_odd_number_of_frames(real_data, groups, utterance):
    source, output, rate = published(real_data, f"funcodec-funcodec_en_libritts-16k-gr{groups}nq32ds320", utterance)
    frames = len(source) // 160 + 1
    assert lag_ms(source, output, rate) == pytest.approx(10 if frames % 2 else 0, abs=ALLOWED_MS)


@pytest.mark.parametrize("name", ["F1", "F2"])
def test_freqcodecs_extra_hop_never_reaches_a_fake(standins, name):
    """At 62 frames the network shifts nothing. So there it shows what its output is, both on time and a hop late."""
    codec = sascf.load_codec(name, standins(name), "cpu")
    source = voice(1, 16000)

    def bare(audio):
        return codec.roundtrip(torch.tensor(audio)[None])[0].numpy()

    on_time, late = bare(source[:9760]), bare(np.pad(source[:9600], (160, 0)))

    def is_late(output):
        middle = slice(1000, 8000)
        return snr_db(late[middle], output[middle]) > snr_db(on_time[middle], output[middle])

    for samples, shifted in {9600: True, 9700: True, 9808: False, 9920: True, 16000: True}.items():
        assert is_late(bare(source[:samples])) == shifted
        assert not is_late(codec.resynthesize(source[:samples], 16000))

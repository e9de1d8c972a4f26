import librosa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sascf import SascfError
from sascf.audio import decoding, encoding, spectra
from sascf.audio.signal import as_mono, resample, to_pcm
from tests.signals import noise, save, snr_db

RATES = st.sampled_from([8000, 16000, 22050, 24000, 44100, 48000])


@given(RATES, RATES, st.floats(0.02, 0.97))
def test_resampling_keeps_a_tone_up_to_the_nyquist_frequency(rate, new_rate, share):
    def tone(at):
        time = np.arange(at // 2) / at
        return (np.sin(np.pi * share * min(rate, new_rate) * time) * np.sin(2 * np.pi * time) ** 2).astype(np.float32)

    assert snr_db(tone(new_rate), resample(tone(rate), rate, new_rate)) > 80


@given(RATES, RATES, st.integers(1, 5000))
def test_a_round_trip_never_comes_back_short(rate, new_rate, samples):
    there = resample(noise(1, 8000)[:samples], rate, new_rate)
    assert samples <= len(resample(there, new_rate, rate)) <= samples + rate / new_rate + 1


@given(st.lists(st.integers(-32768, 32767), min_size=1, max_size=500))
def test_flac_is_lossless(samples):
    pcm = np.array(samples, np.int16)
    decoded, rate = encoding.decode(encoding.encode_flac(pcm, 16000))
    assert rate == 16000 and np.array_equal(to_pcm(decoded)[0], pcm)


def test_clipping_is_counted():
    pcm, clipped = to_pcm(np.array([0.5, 1.2, -3], np.float32))
    assert pcm.tolist() == [16384, 32767, -32768] and clipped == 2


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT"])
def test_channels_are_averaged(tmp_path, subtype):
    channels = np.stack([noise(0.1, 8000, seed) for seed in range(3)], axis=1)
    sound, rate = decoding.read(save(tmp_path / "a.WAV", channels, 8000, subtype=subtype), longest_s=1)
    assert rate == 8000 and snr_db(channels.mean(axis=1), sound) > 60


@pytest.mark.parametrize("bad", [np.zeros((2, 16000)), np.full(9, np.nan), np.zeros((2, 2, 2)), ["a"]])
def test_bad_arrays_are_refused(bad):
    with pytest.raises(SascfError):
        as_mono(bad)


@pytest.mark.parametrize("htk", [False, True])
def test_mel_filters_are_librosas(htk):
    expected = librosa.filters.mel(sr=16000, n_fft=1024, n_mels=40, fmin=30, fmax=7000, htk=htk)
    np.testing.assert_allclose(spectra.mel_filters(16000, 1024, 40, 30, 7000, htk=htk), expected, atol=1e-7)


@given(st.integers(1, 3000))
def test_the_stft_inverts(samples):
    sound = noise(1, 16000)[:samples]
    assert snr_db(sound, spectra.istft(spectra.stft(sound, 512, 128), 128, samples)) > 100

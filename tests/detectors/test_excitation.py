"""The measures of excitation, on signals whose pitch, harmonics and pulses are known."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sascf.detectors.neural import excitation
from tests.signals import noise, voice

RATE = 16_000
TIME = np.arange(RATE) / RATE


def at_unit_level(sound):
    return (sound / sound.std()).astype(np.float32)


def harmonics(pitch_hz, *, phases=0.0, shift_hz=0.0):
    """With equal phases, a train of pulses. `shift_hz` moves the harmonics above 3 kHz off their places."""
    hertz = np.arange(pitch_hz, 7200, pitch_hz)[:, None]
    waves = np.cos(2 * np.pi * (hertz + shift_hz * (hertz > 3000)) * TIME + phases)
    return excitation._Frames(at_unit_level(waves.sum(axis=0) + noise(1, RATE, level=0.01)))


@pytest.mark.parametrize("pitch_hz", [95.0, 123.4, 210.0, 333.0])
def test_the_period_is_found_to_a_fraction_of_a_sample(pitch_hz):
    frames = harmonics(pitch_hz)
    assert np.median(frames.period) == pytest.approx(RATE / pitch_hz, abs=0.2)
    assert np.median(frames.voicing) == pytest.approx(1, abs=0.1)


def test_noise_is_unvoiced():
    assert np.median(excitation._Frames(at_unit_level(noise(1, RATE))).voicing) < 0.35


def test_harmonics_off_their_places_turn_the_combs_fit_and_keep_its_size():
    (size, in_place), (shifted_size, shifted) = (
        [np.median(each[:, -1]) for each in excitation._harmonics(harmonics(200.0, shift_hz=shift))[:2]]
        for shift in (0, 100)
    )
    assert in_place == pytest.approx(size, abs=0.05) and size > 0.8
    assert shifted == pytest.approx(-shifted_size, abs=0.05) and shifted_size > 0.8


def test_bands_pulse_together_only_if_their_phases_agree():
    scrambled = np.random.default_rng(0).uniform(0, 2 * np.pi, (71, 1))
    together, apart = (excitation._pulses(harmonics(100.0, phases=each))[0].mean() for each in (0.0, scrambled))
    assert together > 0.7 and abs(apart) < 0.2


def test_polarity_makes_no_difference():
    sound = at_unit_level(voice(1, RATE))
    np.testing.assert_allclose(excitation.excitation_features(-sound), excitation.excitation_features(sound), atol=1e-4)


@settings(max_examples=15)
@given(start=st.integers(0, RATE - 1), length=st.integers(1, RATE - 1), hertz=st.floats(0, 8000))
@example(start=RATE - 1, length=1, hertz=0)  # after the last frame
def test_any_burst_in_digital_silence_gives_finite_values(start, length, hertz):
    sound = np.zeros(RATE)
    sound[start : start + length] = np.cos(2 * np.pi * hertz * TIME[:length])[: RATE - start]
    values = excitation.excitation_features(at_unit_level(sound))
    assert values.shape == (excitation.WIDTH,) and np.isfinite(values).all()

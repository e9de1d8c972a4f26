import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sascf.features.spectrogram_sums import sums_over_time


def bends(frames, power):
    """By their definition, along the first axis."""
    shrinking = np.abs(frames) / np.sqrt(power)  # a phase under the floor counts for less
    trust = shrinking[:-2] * shrinking[1:-1] ** 2 * shrinking[2:]
    phase = trust * np.cos(np.diff(np.angle(frames), 2, axis=0))
    return power[1:-1] * phase, power[1:-1] * np.abs(np.diff(np.log(power), 2, axis=0))


@given(count=st.integers(3, 40), bins=st.integers(3, 64), level=st.sampled_from([0, 1e-3, 1, 100]))
def test_the_sums_are_those_of_their_definition(count, bins, level):
    frames = (level * np.random.default_rng(count).standard_normal((count, 130))).astype(np.float32).view(np.complex64)
    sums = sums_over_time(frames, bins)
    frames = frames[:, :bins].astype(complex)
    power = np.abs(frames) ** 2 + 1e-4
    np.testing.assert_allclose(sums.log_power, np.log(power).sum(0), rtol=1e-5, atol=1e-5)
    pairs = [
        (sums.power, power.sum(0)),
        (sums.inner_power, power[1:-1].sum(0)),
        *zip(sums[3:5], (each.sum(0) for each in bends(frames, power)), strict=True),
        *zip((each[1:-1] for each in sums[5:]), (each.sum(1) for each in bends(frames.T, power.T)), strict=True),
    ]
    for ours, expected in pairs:
        np.testing.assert_allclose(ours, expected, rtol=1e-5, atol=1e-5 * count * power.mean())

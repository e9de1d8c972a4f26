"""DAC's loudness is pyloudnorm's to the last bit, since it sets the gain of every sample."""

import numpy as np
import pyloudnorm
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from sascf.codecs.loudness import integrated_lufs
from tests.signals import noise


def check(audio, rate):
    assert integrated_lufs(audio, rate) == pyloudnorm.Meter(rate).integrated_loudness(audio.astype(np.float64))


@settings(max_examples=100)
@given(
    st.sampled_from([16000, 24000, 44100]),
    st.lists(st.tuples(st.floats(0.5, 1.5), st.sampled_from([0, 1e-5, 3e-4, 0.01, 0.3])), min_size=1, max_size=4),
)
def test_parts_of_any_level_on_both_sides_of_the_gates(rate, parts):
    check(np.concatenate([noise(seconds, rate, seed, level) for seed, (seconds, level) in enumerate(parts)]), rate)


def test_real_speech(real_data):
    files = sorted(real_data.glob("vctk/**/*.flac"))[::4]
    assert files
    for file in files:
        check(*soundfile.read(file, dtype="float32"))

"""Generated sounds, and measures that owe nothing to the code under test."""

import io

import av
import numpy as np
import soundfile
from scipy import signal


def snr_db(expected, actual):
    expected, actual = np.asarray(expected, float), np.asarray(actual, float)
    assert expected.shape == actual.shape
    return 10 * np.log10(np.square(expected).sum() / max(np.square(expected - actual).sum(), 1e-300))


def dbfs(audio):
    return 10 * np.log10(np.square(audio, dtype=float).mean())


def noise(seconds, rate, seed=0, level=0.1):
    return (level * np.random.default_rng(seed).standard_normal(round(seconds * rate))).astype(np.float32)


def voice(seconds, rate, pitch_hz=120, seed=0):
    """Syllables of a vibrating harmonic tone through changing formants, over faint noise."""
    random = np.random.default_rng(seed)
    time = np.arange(round(seconds * rate)) / rate
    phase = 2 * np.pi * np.cumsum(pitch_hz * (1 + 0.04 * np.sin(2 * np.pi * 1.3 * time + seed))) / rate
    knots = np.arange(0, seconds + 0.4, 0.2)
    formants = [np.interp(time, knots, random.uniform(*band, len(knots))) for band in ((300, 800), (1000, 2600))]
    sound = np.zeros(len(time))
    for k in range(1, int(3800 / pitch_hz)):
        sound += np.sin(k * phase) * (0.1 / k + sum(1 / (1 + ((k * pitch_hz - f) / 120) ** 2) for f in formants))
    sound *= 0.55 + 0.45 * np.sin(2 * np.pi * 3 * time)
    return (0.3 * sound / np.abs(sound).max() + noise(seconds, rate, seed, 0.002)).astype(np.float32)


def lag_samples(source, other):
    """Positive if `other` is late."""
    return int(signal.correlate(other, source).argmax()) - len(source) + 1


def save(path, audio, rate, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, audio, rate, **options)
    return path


def encoded(audio, rate, container, codec):
    """A mono file's bytes, by FFmpeg's encoders."""
    buffer = io.BytesIO()
    with av.open(buffer, "w", container) as output:
        stream = output.add_stream(codec, rate, layout="mono")
        frame = av.AudioFrame.from_ndarray(audio[None], "flt", "mono")
        frame.sample_rate, frame.pts = rate, 0
        output.mux([*stream.encode(frame), *stream.encode()])
    return buffer.getvalue()

"""Checking, resampling and levelling. Audio is mono float32, with full scale at 1."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sascf.errors import SascfError

Audio = NDArray[np.float32]
Pcm = NDArray[np.int16]

FULL_SCALE = 32768
LOWEST_RATE, HIGHEST_RATE = 1000, 768_000


class UnusableAudio(SascfError):
    def __init__(self, name: object, reason: str, remedy: str = "Replace or remove it.") -> None:
        super().__init__(f"{name} is {reason}. {remedy}")
        self.reason = reason


def as_mono(audio: ArrayLike, *, name: object = "The audio") -> Audio:
    """Check `[samples]` or `[samples, channels]`, and average the channels. Signed integers are read as PCM."""
    array = np.asarray(audio)
    if array.dtype.kind == "i" and array.itemsize <= 4:
        array = array / np.float32(-np.iinfo(array.dtype).min)
    if array.dtype.kind != "f" or array.ndim not in (1, 2):
        raise UnusableAudio(
            name, f"{array.dtype} with shape {array.shape}", "Pass floats, [samples] or [samples, channels]."
        )
    if array.ndim == 2 and array.shape[1] > max(len(array), 64):
        raise UnusableAudio(name, f"shaped {array.shape}, with more channels than samples", "Pass [samples, channels].")
    array = array.astype(np.float32, copy=False)
    if array.ndim == 2:
        array = average_channels(array)
    if not np.isfinite(array).all():
        raise UnusableAudio(name, "not finite (it holds NaN or infinity)")
    return array


def average_channels(channels: NDArray[np.float32]) -> Audio:
    """`[samples, channels]` to `[samples]`. Adding columns is several times faster than a mean over a short axis."""
    first, *others = channels.T
    return sum(others, first) / np.float32(channels.shape[1]) if others else first


def check_rate(rate: float) -> int:
    if not LOWEST_RATE <= rate <= HIGHEST_RATE or rate != int(rate):
        raise SascfError(f"The sample rate {rate} is not usable. Give it in Hz, as a whole number from 1000 to 768000.")
    return int(rate)


def resampled_length(samples: int, rate: int, new_rate: int) -> int:
    """Rounded up."""
    return (samples * new_rate + rate - 1) // rate


def resample(audio: Audio, rate: int, new_rate: int) -> Audio:
    """Resample a whole clip by FFT.

    This is flat up to the Nyquist frequency. A filter's roll-off would deepen with every trip, and mark the fakes.
    """
    if rate == new_rate or not len(audio):
        return audio
    from scipy import fft

    common = math.gcd(rate, new_rate)
    margin = rate // 10  # keeps the ringing of one end from wrapping round to the other
    # A period, 1 / common seconds, is a whole number of samples at both rates. The clip is padded to an even count.
    pairs_of_periods = resampled_length(len(audio) + margin, 2 * rate, common)
    periods = 2 * fft.next_fast_len(pairs_of_periods, real=True)
    spectrum = fft.rfft(audio, periods * rate // common, norm="forward")
    if new_rate > rate:
        spectrum[-1] /= 2  # the old Nyquist bin stood for two frequencies
    result = fft.irfft(spectrum, periods * new_rate // common, norm="forward")
    return result[: resampled_length(len(audio), rate, new_rate)]


def fit_length(audio: Audio, samples: int) -> Audio:
    return audio[:samples] if len(audio) >= samples else np.pad(audio, (0, samples - len(audio)))


def in_pieces(chunks: Iterable[Audio], samples: int) -> Iterator[Audio]:
    """The same audio in pieces of so many samples. Only the last may be shorter."""
    held = np.zeros(0, np.float32)
    for chunk in chunks:
        held = np.concatenate([held, chunk])
        while len(held) >= samples:
            yield held[:samples]
            held = held[samples:]
    if len(held):
        yield held


def amplitude(decibels: float) -> float:
    return 10 ** (decibels / 20)


def rms(audio: Audio) -> float:
    return math.sqrt(np.square(audio).sum(dtype=np.float64) / max(len(audio), 1))


def peak(audio: Audio) -> float:
    return float(max(audio.max(initial=0), -audio.min(initial=0)))


def with_rms(audio: Audio, level: float) -> Audio:
    """Silence stays silent."""
    current = rms(audio)
    return audio * np.float32(level / current if current else 1)


def with_peak(audio: Audio, level: float) -> Audio:
    """Silence stays silent."""
    current = peak(audio)
    return audio * np.float32(level / current if current else 1)


def to_pcm(audio: Audio) -> tuple[Pcm, int]:
    """16-bit samples, and how many of them had to be clipped."""
    rounded = np.rint(audio * np.float32(FULL_SCALE))
    clipped = int(np.count_nonzero(np.abs(rounded) > FULL_SCALE))
    return rounded.clip(-FULL_SCALE, FULL_SCALE - 1).astype(np.int16), clipped

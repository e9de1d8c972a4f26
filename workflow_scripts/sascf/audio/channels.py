"""What happens to audio on its way to a detector: lossy compression, or a telephone line."""

import io

import numpy as np
import soundfile
import soxr
from scipy import fft

from sascf.audio.encoding import decode
from sascf.audio.signal import Audio, fit_length, peak

_TELEPHONE_RATE, _TELEPHONE_BAND_HZ = 8000, (200, 300, 3400, 3600)
_HEADROOM = 0.5
# libsndfile's settings for about 32 kbit/s at 16 kHz.
_LOSSY = {
    "mp3": {"format": "MP3", "bitrate_mode": "CONSTANT", "compression_level": 0.84},
    "opus": {"format": "OGG", "subtype": "OPUS", "compression_level": 0.896},
}


def degrade(audio: Audio, rate: int, channel: str) -> Audio:
    """The same length and level. MP3 and Opus take only the usual rates, such as 16 kHz."""
    gain = np.float32(_HEADROOM / (peak(audio) or _HEADROOM))
    if channel != "telephone":
        return fit_length(_through_file(audio * gain, rate, **_LOSSY[channel]), len(audio)) / gain
    narrow = soxr.resample(audio * gain, rate, _TELEPHONE_RATE)
    band = np.interp(fft.rfftfreq(len(narrow), 1 / _TELEPHONE_RATE), _TELEPHONE_BAND_HZ, (0, 1, 1, 0))
    filtered = fft.irfft(fft.rfft(narrow) * band, len(narrow))
    line = _through_file(filtered, _TELEPHONE_RATE, format="WAV", subtype="ULAW")
    return fit_length(soxr.resample(line, _TELEPHONE_RATE, rate), len(audio)) / gain


def _through_file(audio: Audio, rate: int, **form: object) -> Audio:
    buffer = io.BytesIO()
    soundfile.write(buffer, audio, rate, **form)
    return decode(buffer.getvalue())[0]

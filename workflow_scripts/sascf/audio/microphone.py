"""Audio from the microphone, as it arrives."""

import queue
from collections.abc import Iterator
from typing import Any

from sascf.audio.signal import Audio, as_mono
from sascf.errors import SascfError


def microphone() -> tuple[int, Iterator[Audio]]:
    """The default input device's rate, and its audio without end."""
    try:
        import sounddevice
    except ImportError as error:
        raise SascfError("--mic needs the mic extra. Install it with: pip install sounddevice") from error
    except OSError as error:
        raise SascfError("--mic needs the PortAudio library. On Debian: apt install libportaudio2") from error
    arrived: queue.SimpleQueue[Any] = queue.SimpleQueue()
    try:
        stream = sounddevice.InputStream(
            channels=1, dtype="float32", callback=lambda data, *_: arrived.put(data.copy())
        )
    except (sounddevice.PortAudioError, ValueError) as error:
        raise SascfError(
            f"No microphone could be opened ({error}). Connect one, and make it the default input."
        ) from error

    def chunks() -> Iterator[Audio]:
        with stream:
            while True:
                try:
                    yield as_mono(arrived.get(timeout=5))
                except queue.Empty:
                    raise SascfError("The microphone has stopped sending audio. Check its connection.") from None

    return round(stream.samplerate), chunks()

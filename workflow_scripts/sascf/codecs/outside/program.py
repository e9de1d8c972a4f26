"""A codec that is a program: it is started for each clip, reads one WAV file and writes another."""

import os
import re
import subprocess
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

import soundfile

from sascf.audio import decoding
from sascf.audio.signal import Audio, UnusableAudio, peak, resample, to_pcm
from sascf.codecs.outside.processes import Fault, describe_exit, kill_with_children, timed_out
from sascf.codecs.outside.settings import CustomCodec

_QUOTED_BYTES, _QUOTED_LINES = 500, 2
_REMEDY = "Try the command by hand on a WAV file."
_PCM_REMEDY = " It is given 32-bit floats: if it reads only 16-bit WAV, set wav: pcm16."


class Program:
    device = "cpu"

    def __init__(self, words: Sequence[str], options: Mapping[str, float], entry: CustomCodec) -> None:
        self._words, self._entry = words, entry
        self._options = {name: f"{value:.10g}" for name, value in options.items()}
        self._remedy = _REMEDY + (_PCM_REMEDY if entry.wav == "float32" else "")
        self.sample_rate = entry.sample_rate or 0

    def run(self, clip: Audio, timeout_s: float) -> Audio:
        with tempfile.TemporaryDirectory(prefix="sascf-") as folder:
            source, target, log = (Path(folder, name) for name in ("input.wav", "output.wav", "log"))
            headroom = self._write(source, clip)
            values = self._options | {"input": str(source), "output": str(target)}
            words = [re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), word) for word in self._words]
            if status := self._execute(words, log, timeout_s):
                raise Fault(f"{describe_exit(status)}.{_last_words(log)} {self._remedy}")
            if not target.exists():
                raise Fault(f"wrote no file at {{output}}.{_last_words(log)} {_REMEDY}")
            try:
                output, rate = decoding.read(target, longest_s=2 * len(clip) / self.sample_rate + 10)
            except UnusableAudio as error:
                raise Fault(f"wrote a file that is {error.reason}.{_last_words(log)} {_REMEDY}") from error
        return resample(output, rate, self.sample_rate) * headroom

    def _write(self, path: Path, clip: Audio) -> float:
        """Returns what the clip was divided by. Resampling can lift a peak past what 16 bits hold."""
        if self._entry.wav == "float32":
            soundfile.write(path, clip, self.sample_rate, "FLOAT")
            return 1.0
        headroom = max(peak(clip), 1.0)
        soundfile.write(path, to_pcm(clip / headroom)[0], self.sample_rate, "PCM_16")
        return headroom

    def _execute(self, words: list[str], log: Path, timeout_s: float) -> int:
        with log.open("wb") as said:
            try:
                process = subprocess.Popen(
                    words, cwd=self._entry.folder, stdin=subprocess.DEVNULL, stdout=said, stderr=said
                )
            except OSError as error:
                raise Fault(
                    f"could not start {words[0]} ({error.strerror}). A script's first line must name an installed "
                    "interpreter, as #!/bin/sh does, and its lines must end as on Unix."
                ) from error
        waiter = threading.Thread(target=process.wait)  # `wait(timeout)` polls, and loses up to 50 ms a clip
        try:
            waiter.start()
            waiter.join(timeout_s)
            if waiter.is_alive():
                raise timed_out(timeout_s)
        finally:
            kill_with_children(process)
        return process.returncode


def _last_words(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _QUOTED_BYTES, 0))
        lines = [line.strip() for line in file.read().decode(errors="replace").splitlines() if line.strip()]
    return f' It said: "{" ".join(lines[-_QUOTED_LINES:])}".' if lines else ""

"""The host's side of a pass, with a codec that does nothing: reading, resampling, DAC's loudness and writing."""

import argparse
import os
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"  # for NumPy, which reads it on import

import soundfile

from benchmarks.common import header, row
from sascf.audio.signal import Audio
from sascf.checkup.workload import run_pass
from sascf.codecs.base import Codec
from sascf.codecs.dac import Dac
from sascf.codecs.registry import CODECS, Spec

CORPUS_RATE = 48_000
GOAL_SPEED = 1500  # in multiples of real time


class Idle(Codec):
    """It hands its input back, in the groups and on the threads that a GPU would use."""

    device = "cuda"
    group_s = 1280.0

    def transmit(self, clips: list[Audio]) -> list[Audio]:
        return clips


class IdleDac(Idle):
    measure_level, condition, restore = Dac.measure_level, Dac.condition, Dac.restore


def originals(folder: Path, channels: int) -> list[Path]:
    """The files that are stored as the published corpus stores them."""
    files = sorted(path for path in folder.rglob("*") if path.suffix in (".wav", ".flac"))
    infos = {path: soundfile.info(path) for path in files}
    return [path for path, info in infos.items() if (info.samplerate, info.channels) == (CORPUS_RATE, channels)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tau", type=Path, help="a folder of TAU's files")
    parser.add_argument("vctk", type=Path, help="a folder of VCTK's files")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--clips", type=int, default=200)
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = str(options.threads)
    scenes = [path for path in originals(options.tau, channels=2) if path.suffix == ".wav"]
    corpora = {"TAU": scenes, "VCTK": originals(options.vctk, channels=1)}
    kinds: dict[tuple[int, bool], list[str]] = {}
    for name, spec in CODECS.items():
        if spec.uses_engine:
            kinds.setdefault((spec.sample_rate, spec.implementation.endswith(":Dac")), []).append(name)

    header("Files", "Codecs", "Clips per CPU second", "× real time per thread", "Threads for 1,500×", "× real time")
    with tempfile.TemporaryDirectory() as scratch:
        for corpus, recordings in corpora.items():
            files = list(islice(cycle(recordings), options.clips))
            total_cpu_s = 0.0
            for (rate, is_dac), names in kinds.items():
                codec = (IdleDac if is_dac else Idle)(Spec("Idle", rate, ""), [], "cpu")
                run_pass(codec, files[:4], Path(scratch, "pass.zip"))
                started, started_cpu = time.perf_counter(), time.process_time()
                audio_s = run_pass(codec, files, Path(scratch, "pass.zip"))
                elapsed_s, cpu_s = time.perf_counter() - started, time.process_time() - started_cpu
                total_cpu_s += cpu_s * len(names)
                row(corpus, " ".join(names), *_rates(len(files), audio_s, cpu_s), round(audio_s / elapsed_s))
            mean_cpu_s = total_cpu_s / sum(map(len, kinds.values()))
            row(corpus, "All", *_rates(len(files), audio_s, mean_cpu_s), "")


def _rates(clips: int, audio_s: float, cpu_s: float) -> tuple[int, int, str]:
    return round(clips / cpu_s), round(audio_s / cpu_s), f"{GOAL_SPEED * cpu_s / audio_s:.1f}"


if __name__ == "__main__":
    main()

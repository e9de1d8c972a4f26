"""Time and peak memory of `sascf evaluate` and `sascf score` as the count of clips grows.

The data is a protocol in ASVspoof 2021 DF's layout, whose files are links to a few one-second clips. Each command is
a process of its own. The peer is the usual bootstrap: scikit-learn's `roc_curve` on each resample of the speakers.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from sklearn.metrics import roc_curve

from benchmarks.common import header, row
from sascf.dataset.labelled import open_labelled
from sascf.evaluation.figures import Bootstrap
from sascf.evaluation.journal import Journal
from sascf.evaluation.scoring import Scores
from tests.signals import save, voice

RATE, SOUNDS, SPEAKERS, ATTACKS = 16_000, 50, 93, 20
RESAMPLES, PEER_RESAMPLES = 1000, 10


def write_data(folder: Path, count: int) -> pd.DataFrame:
    """The protocol, the audio, and two systems' score files. Returns the clips, with the second system's scores."""
    random = np.random.default_rng(0)
    clips = pd.DataFrame({"key": [f"DF_E_{number:07}" for number in range(count)]})
    clips["label"] = random.random(count) < 0.1
    clips["speaker"] = [f"S{number}" for number in random.integers(SPEAKERS, size=count)]
    sounds = [save(folder / f"sounds/{seed}.flac", voice(1, RATE, seed=seed), RATE) for seed in range(SOUNDS)]
    (folder / "flac").mkdir()
    with (folder / "keys.txt").open("w") as protocol:
        for number, key, is_genuine, speaker in clips.itertuples():
            attack, label = ("bonafide", "bonafide") if is_genuine else (f"A{number % ATTACKS}", "spoof")
            protocol.write(f"{speaker} {key} nocodec asvspoof {attack} {label} notrim eval unknown - - - -\n")
            os.link(sounds[number % SOUNDS], folder / f"flac/{key}.flac")
    for system in ("a", "b"):
        clips["score"] = random.normal(2 * clips["label"] - 1)
        clips[["key", "score"]].to_csv(folder / f"{system}.txt", sep=" ", header=False, index=False)
    return clips


def pretend_interrupted(folder: Path, detector: Path, scores: np.ndarray) -> None:
    """Leave what a run would that had given the first clips these scores."""
    (folder / "out").mkdir(exist_ok=True)
    journal = Journal(folder / "out", detector, None, open_labelled(folder / "keys.txt"))
    journal.enter(Scores(np.arange(len(scores)), scores, []))


def measure(*words: object) -> tuple[str, str, int, int]:
    """Wall and CPU seconds, and the peak memory in MB of the main process and of its largest worker."""
    started, cpu_s, peaks = time.perf_counter(), {}, {}
    process = psutil.Popen([sys.executable, "-m", "sascf", *map(str, words)], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            for each in [process, *process.children()]:
                peaks[each.pid] = max(peaks.get(each.pid, 0), each.memory_info().rss >> 20)
                cpu_s[each.pid] = sum(each.cpu_times()[:2])
        time.sleep(0.1)
    if process.returncode:
        sys.exit(process.returncode)
    wall_s, main_peak = time.perf_counter() - started, peaks.pop(process.pid)
    return f"{wall_s:.1f}", f"{sum(cpu_s.values()):.1f}", main_peak, max(peaks.values(), default=0)


def compare_bootstraps(clips: pd.DataFrame) -> None:
    started = time.process_time()
    Bootstrap(clips, RESAMPLES, 0).figures(clips)
    ours_s = time.process_time() - started
    speaker = pd.factorize(clips["speaker"])[0]
    started = time.process_time()
    for draws in np.random.default_rng(0).multinomial(SPEAKERS, np.full(SPEAKERS, 1 / SPEAKERS), PEER_RESAMPLES):
        roc_curve(clips["label"], clips["score"], sample_weight=draws[speaker])
    peer_s = (time.process_time() - started) * RESAMPLES / PEER_RESAMPLES
    print(f"\nOne interval of {len(clips):,} clips takes {ours_s:.2f} CPU seconds.")
    print(f"With scikit-learn it takes {peer_s:.0f}, going by {PEER_RESAMPLES} of the {RESAMPLES:,} resamples.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detector", type=Path, help="without one, only `score` is measured")
    parser.add_argument("--clips", type=int, nargs="+", default=[6000, 60_000, 600_000])
    parser.add_argument("--workers", type=int, nargs="+", default=[os.cpu_count()])
    parser.add_argument("--most-scored", type=int, metavar="N", help="`evaluate` resumes with only so many clips left")
    options = parser.parse_args()
    header("Command", "Clips", "Wall s", "CPU s", "Main process MB", "Largest worker MB")
    for count in options.clips:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            clips, keys, out = write_data(folder, count), folder / "keys.txt", ("--out", folder / "out")
            for workers in options.workers if options.detector else ():
                if options.most_scored and count > options.most_scored:
                    pretend_interrupted(folder, options.detector, clips["score"].to_numpy()[: -options.most_scored])
                words = ("--detector", options.detector, keys, "--audio", folder, "--workers", workers)
                row(f"evaluate, {workers} workers", f"{count:,}", *measure("evaluate", *words, *out))
            files = (folder / "a.txt", folder / "b.txt")
            row("score, two systems", f"{count:,}", *measure("score", *files, "--keys", keys, *out))
    compare_bootstraps(clips)


if __name__ == "__main__":
    main()

"""Every command and Python entry point on a small and a large input, from start to exit, beside another checkout.

python -m benchmarks.commands DEMO_RESULTS [--other CHECKOUT]
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import ensure_standins, header, row
from benchmarks.features import MODELS, trained
from sascf.detectors.file import save_detector
from tests.signals import noise, save, voice

RATE = 48_000
FILES, FILE_S = 100, 6
# It prints its own figure, so that starting Python is left out.
FEATURES = """
import sys, time, soundfile
from pathlib import Path
from sascf.audio.signal import resample
from sascf.features.sets import FEATURE_SETS
clips = [resample(soundfile.read(file, dtype="float32")[0], 48000, 16000) for file in Path("many").rglob("*.flac")]
FEATURE_SETS[sys.argv[1]].measure(clips[0], 16000)
started = time.perf_counter()
for clip in clips:
    FEATURE_SETS[sys.argv[1]].measure(clip, 16000)
print("seconds", time.perf_counter() - started)
"""


def write_inputs(folder: Path) -> None:
    save(folder / "short.wav", voice(3, RATE), RATE)
    for number in range(FILES):
        sound = voice(FILE_S, RATE, 90 + number, number) + noise(FILE_S, RATE, number, 0.003)
        save(folder / f"many/{('real', 'fake')[number % 2]}/{number}.flac", sound, RATE)
    for number in range(5):
        save(folder / f"few/{number}.flac", voice(FILE_S, RATE, 150, number), RATE)
    for features, name, parameters in MODELS:
        save_detector(trained(features, name, parameters), folder / f"{features}.detector")
    values = np.random.default_rng(0).standard_normal((1000, 20))
    table = pd.DataFrame(values).add_prefix("feature").assign(label=np.where(values[:, :9].sum(1) > 0, "real", "fake"))
    table.to_csv(folder / "table.csv", index=False)


def cases(results: Path, weights: Path) -> list[tuple[str, str, list[object]]]:
    """What is timed, on what, and Python's arguments. Whatever a case writes goes to `out`."""
    many, dataset = f"{FILES} files of {FILE_S} s", results / "dataset"
    encodec = ["resynthesize", "--codec", "E", "--weights", weights]
    knn = ["convert", "--converter", "knn", "--target-speech", "few"]
    commands = [
        ("--help", "", ["--help"]),
        ("status", "the demo", ["status", results]),
        ("verify", "the demo", ["verify", dataset]),
        ("export", "the demo", ["export", dataset, "--out", "out"]),
        ("score", "the demo", ["score", results / "detectors/codec/test_scores.tsv", "--dataset", dataset]),
        ("detect", "3 s, the 37 features", ["detect", "--detector", "study.detector", "short.wav"]),
        ("detect", "3 s, the fine features", ["detect", "--detector", "fine.detector", "short.wav"]),
        ("detect", f"{many}, the fine features", ["detect", "--detector", "fine.detector", "many"]),
        ("evaluate", f"{many}, the fine features", ["evaluate", "--detector", "fine.detector", "many"]),
        ("resynthesize", "3 s through E", [*encodec, "short.wav", "out/short.wav"]),
        ("resynthesize", f"5 files of {FILE_S} s through E", [*encodec, "few", "out"]),
        ("resynthesize", f"{many} through GL", ["resynthesize", "--codec", "GL", "many", "out"]),
        ("convert", "3 s through knn", [*knn, "short.wav", "out/short.wav"]),
        ("study", "1,000 rows", ["study", "table.csv", "--out", "out"]),
    ]
    return [
        *((f"`sascf {name}`", given, ["-m", "sascf", *words]) for name, given, words in commands),
        ("`sascf.Clips`, every item", "the demo", ["-c", f"import sascf; list(sascf.Clips({str(dataset)!r}))"]),
        ("The 37 features, once loaded", many, ["-c", FEATURES, "study"]),
        ("The fine features, once loaded", many, ["-c", FEATURES, "fine"]),
    ]


def run_seconds(checkout: Path, words: list[object], folder: Path) -> float:
    """NaN if that checkout cannot do it."""
    shutil.rmtree(folder / "out", ignore_errors=True)
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve() / "workflow_scripts")}
    started = time.perf_counter()
    done = subprocess.run([sys.executable, *map(str, words)], cwd=folder, env=environment, capture_output=True)
    elapsed = time.perf_counter() - started
    if done.returncode:
        return np.nan
    return float(done.stdout.split()[1]) if done.stdout.startswith(b"seconds ") else elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("results", type=Path)
    parser.add_argument("--other", type=Path)
    parser.add_argument("--weights", type=Path, default=Path(tempfile.gettempdir(), "sascf-standins"))
    parser.add_argument("--repeats", type=int, default=3, help="of whatever takes under 10 s; the median counts")
    options = parser.parse_args()
    checkouts = list(filter(None, [Path(__file__).parent.parent, options.other]))
    header("What", "Input", "Seconds", "Speed-up over the other checkout")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder)
        for what, given, words in cases(options.results.resolve(), ensure_standins(options.weights, ["E"])):
            rounds = [[run_seconds(checkout, words, folder) for checkout in checkouts]]
            for _ in range(options.repeats - 1 if rounds[0][0] < 10 else 0):
                rounds.append([run_seconds(checkout, words, folder) for checkout in checkouts])
            ours, *others = map(statistics.median, zip(*rounds, strict=True))
            row(what, given, ours, "".join(f"{other / ours:.2f}×" for other in others if not np.isnan(other)))


if __name__ == "__main__":
    main()

"""The 37 features beside librosa's, and a live detector's time per block, on one core."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import sascf
from benchmarks.common import header, row, seconds
from sascf.detectors.classical.registry import CLASSIFIERS
from sascf.detectors.detector import Detector
from sascf.detectors.file import save_detector
from sascf.detectors.interface import Examples
from sascf.features.blocks import BLOCK_SAMPLES, HOP_SAMPLES, RATE
from sascf.features.sets import FEATURE_SETS
from tests.features.librosa_reference import librosa_features
from tests.signals import noise, save, voice

# The largest models of the full preset. What they have learned makes no difference to their speed.
MODELS = (
    ("study", "catboost", {"iterations": 500, "depth": 8}),
    ("fine", "logistic_regression", {"C": 0.03}),
)


def trained(features: str, name: str, parameters: dict[str, float]) -> Detector:
    feature_set, random = FEATURE_SETS[features], np.random.default_rng(0)
    values = feature_set.measure(voice(30, RATE) + noise(30, RATE, level=0.01), RATE).values
    values = values[:, [feature_set.columns.index(column) for column in feature_set.level_free]]
    rows = random.normal(values.mean(0), values.std(0), (3000, values.shape[1])).astype(np.float32)
    return Detector(
        model=CLASSIFIERS[name].train(Examples(rows, random.random(3000) < 0.5), parameters, 0),
        classifier=name,
        features=features,
        feature_version=feature_set.version,
        columns=feature_set.level_free,
        trained_on="noise",
        for_real_use=False,
    )


def latencies_ms(detector: Detector, sound: np.ndarray) -> np.ndarray:
    """From the chunk that completes a block to that block's score."""
    stream, times = detector.stream(RATE), []
    stream.push(sound[:BLOCK_SAMPLES])
    for chunk in sound[: len(sound) // HOP_SAMPLES * HOP_SAMPLES].reshape(-1, HOP_SAMPLES):
        started = time.perf_counter()
        stream.push(chunk)
        times.append(1000 * (time.perf_counter() - started))
    return np.array(times)


def command_s(*words: object) -> float:
    command = [sys.executable, "-m", "sascf", *map(str, words)]
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True), 3)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    threadpool_limits(1)
    clips = [voice(10, RATE, 90 + 9 * seed, seed) + noise(10, RATE, seed, 0.01) for seed in range(20)]
    theirs, ours = (
        1000 * seconds(lambda f=f: [f(clip) for clip in clips], 3) / (15 * len(clips))
        for f in (librosa_features, lambda clip: sascf.block_features(clip, RATE))
    )
    print(f"In batches: librosa per clip {theirs:.2f} ms a block, ours {ours:.3f} ms, {theirs / ours:.1f}×")
    per_block = 1000 * np.median([seconds(lambda c=c: librosa_features(c[:BLOCK_SAMPLES]), 3) for c in clips])
    print(f"librosa called per block: {per_block:.1f} ms. sascf --help: {command_s('--help'):.2f} s")
    header("Detector", "Median, ms", "99th percentile, ms", "librosa per block ÷ that", "`sascf detect` on 3 s, s")
    with tempfile.TemporaryDirectory() as folder:
        file, saved = save(Path(folder, "a.wav"), voice(3, 48000), 48000), Path(folder, "a.detector")
        for features, name, parameters in MODELS:
            save_detector(trained(features, name, parameters), saved)
            median, high = np.percentile(latencies_ms(sascf.load_detector(saved), np.concatenate(clips * 5)), [50, 99])
            row(
                f"{name}, {features}",
                median,
                high,
                f"{per_block / high:.0f}×",
                command_s("detect", "--detector", saved, file),
            )


if __name__ == "__main__":
    main()

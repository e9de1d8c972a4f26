"""Saved detectors outside their training: other codecs, real RVC, and degraded channels."""

import argparse
from pathlib import Path
from typing import get_args

import numpy as np

import sascf
from benchmarks.common import header, row
from sascf.audio.channels import degrade
from sascf.audio.decoding import read
from sascf.audio.encoding import decode
from sascf.audio.signal import Audio, resample
from sascf.dataset.manifest import listed_shards
from sascf.dataset.shards import read_rows
from sascf.evaluation.metrics import ErrorCurve
from sascf.features.blocks import RATE
from sascf.features.catalog import Channel

Trials = list[tuple[Audio, bool]]  # and whether it is genuine


def files(genuine: list[Path], fake: list[Path]) -> Trials:
    """At one rate, or their format alone would give the label away."""
    return [(resample(*read(file, longest_s=600), RATE), file in genuine) for file in genuine + fake]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detectors", type=Path, nargs="+")
    parser.add_argument("--dataset", type=Path, required=True, help="the one that they were trained on")
    parser.add_argument("--codecfake", type=Path, required=True, help="files named <codec or genuine>+<utterance>")
    parser.add_argument("--rvc", type=Path, required=True, help="with the folders source and converted")
    options = parser.parse_args()
    shards = [e for e in listed_shards(options.dataset) if e.split == "test" and e.condition not in ("env_fake", "rvc")]
    test = [(decode(each["audio"])[0], bool(each["label"])) for entry in shards for each in read_rows(entry.path)]
    sets = {"Its own test split": test}
    sets |= {
        f"The same after {name}": [(degrade(s, RATE, name), label) for s, label in test] for name in get_args(Channel)
    }
    genuine = sorted(options.codecfake.glob("genuine+*"))
    sets["CodecFake's 15 codecs"] = files(genuine, sorted(set(options.codecfake.glob("*+*")) - set(genuine)))
    sets["Real RVC"] = files(*(sorted(options.rvc.glob(f"{name}/*")) for name in ("source", "converted")))
    header("EER / false alarms / misses, %", "Genuine, fake", *options.detectors)
    detectors = [sascf.load_detector(path) for path in options.detectors]
    for name, trials in sets.items():
        labels = np.array([label for _, label in trials])
        curves = (
            ErrorCurve([detector.score(sound, RATE, require_speech=False) for sound, _ in trials], labels)
            for detector in detectors
        )
        cells = (" / ".join(f"{100 * rate:.0f}" for rate in (curve.eer(), *curve.rates_at(0))) for curve in curves)
        row(name, f"{labels.sum()}, {(~labels).sum()}", *cells)


if __name__ == "__main__":
    main()

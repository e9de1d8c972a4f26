"""Where the voices' pass mark lies: between real conversions, and those of stand-in weights or of other words.

python -m benchmarks.voice_health DATA
"""

import argparse
import csv
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.common import ensure_standins, header, row
from sascf.audio import decoding
from sascf.audio.signal import Audio, resample
from sascf.engine.checkpoint import Weights
from sascf.engine.devices import choose_device
from sascf.voices.base import RATE, high_pass
from sascf.voices.catalogue import CONTENT_FILE, PITCH_FILE, ConversionSettings, locate_voice
from sascf.voices.health import MOST_LAG_S, PASS_MARK, similarity
from sascf.voices.rvc.analyser import RvcAnalyser
from sascf.voices.rvc.converter import RvcConverter

VOICES = ("rvc-v1-32k", "rvc-v2-40k", "rvc-v2-40k-nof0", "rvc-v2-48k")
TRIMMED = ("fragmentvc", "quickvc", "wav2vec-vc")  # their published clips do not start with their sources
STANDIN_CLIPS, STANDIN_S = 6, 2  # what each converts. Short clips are the likeliest to pass by luck
Pair = tuple[str, Audio, Audio]  # a system, a source and its conversion


@cache
def read(path: Path) -> Audio:
    return high_pass(resample(*decoding.read(path, longest_s=60), RATE))


def real_pairs(data: Path) -> Iterator[Pair]:
    for source in sorted((data / "rvc/source").iterdir()):
        yield "RVC", read(source), read(data / "rvc/converted" / source.name)
    with (data / "wild/labels.csv").open(encoding="utf-8") as file:
        clips = list(csv.DictReader(file))
    sources = {(clip["source"], clip["utterance"]): clip["path"] for clip in clips if clip["kind"] == "real"}
    for clip in clips:
        source = sources.get((clip["source"], clip["utterance"]))
        if source and clip["kind"] == "vc" and clip["generator"] != "rvc":  # those are the pairs above
            yield clip["generator"], read(data / "wild" / source), read(data / "wild" / clip["path"])


def standin_pairs(sources: list[Audio], folder: Path) -> Iterator[Pair]:
    ensure_standins(folder, ("rmvpe", "rvc-pipeline", *VOICES))
    shared = (folder / "rmvpe" / PITCH_FILE, folder / "rvc-pipeline" / CONTENT_FILE)
    analyser = RvcAnalyser(*(Weights.read(file, choose_device("cpu")) for file in shared))
    analyses = list(analyser.analyse_many(sources))
    for case in VOICES:
        converter = RvcConverter.load(locate_voice(folder / case), ConversionSettings(), None, "cpu")
        for source, analysis in zip(sources, analyses, strict=True):
            yield case, source, converter.convert(analysis, None, seed=0)


def show(title: str, pairs: list[Pair], most_lag_s: float = MOST_LAG_S) -> None:
    scores = defaultdict(list)
    for system, source, fake in pairs:
        scores[system].append(similarity(source, fake, most_lag_s=most_lag_s))
    print()
    header(title, "clips", "lowest", "mean", "highest")
    for system, own in sorted(scores.items(), key=lambda item: -np.mean(item[1])):
        row(system, len(own), *(f"{score:.2f}" for score in (min(own), np.mean(own), max(own))))
    passed = [score >= PASS_MARK for own in scores.values() for score in own]
    print(f"{sum(passed)} of {len(passed)} clips reach {PASS_MARK}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with rvc/source, rvc/converted and wild/labels.csv")
    parser.add_argument("--weights", type=Path, default=Path(tempfile.gettempdir(), "sascf-standins"))
    arguments = parser.parse_args()
    real = list(real_pairs(arguments.data))
    show("Real converters", [pair for pair in real if pair[0] not in TRIMMED])
    show("Trimmed", trimmed := [pair for pair in real if pair[0] in TRIMMED])
    show("Trimmed, realigned", trimmed, most_lag_s=1.3)
    sources = list({source[:RATE].tobytes(): source for _, source, _ in real}.values())
    show("Other words", [("another utterance", *pair) for pair in pairwise(sources)])
    spread = sources[:: len(sources) // STANDIN_CLIPS][:STANDIN_CLIPS]
    show("Stand-ins", list(standin_pairs([each[: STANDIN_S * RATE] for each in spread], arguments.weights)))


if __name__ == "__main__":
    main()

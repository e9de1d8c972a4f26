"""Where the voices' pass mark lies: between real conversions, and those of stand-in weights or of other words."""

import argparse
import csv
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from sascf.audio import decoding
from sascf.audio.signal import Audio, resample
from sascf.voices.base import RATE, high_pass
from sascf.voices.catalogue import ConversionSettings, locate_voice
from sascf.voices.health import MOST_LAG_S, PASS_MARK, similarity
from sascf.voices.rvc.analyser import RvcAnalyser
from sascf.voices.rvc.converter import RvcConverter
from tests.reference import standin

VOICES = ("rvc-v1-32k", "rvc-v2-40k", "rvc-v2-40k-nof0", "rvc-v2-48k")
TRIMMED = ("fragmentvc", "quickvc", "wav2vec-vc")  # their published clips do not start with their sources
LONGEST_S = 4  # of what the stand-ins convert
Pair = tuple[str, Audio, Audio]  # a system, a source and its conversion


def read(path: Path) -> Audio:
    return high_pass(resample(*decoding.read(path, longest_s=60), RATE))


def real_pairs(data: Path) -> Iterator[Pair]:
    for source in sorted((data / "rvc/source").iterdir()):
        yield "RVC", read(source), read(data / "rvc/converted" / source.name)
    with (data / "wild/labels.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    sources = {(row["source"], row["utterance"]): row["path"] for row in rows if row["kind"] == "real"}
    for row in rows:
        source = sources.get((row["source"], row["utterance"]))
        if source and row["kind"] == "vc" and row["generator"] != "rvc":  # those are the pairs above
            yield row["generator"], read(data / "wild" / source), read(data / "wild" / row["path"])


def standin_pairs(sources: list[Audio], folder: Path) -> Iterator[Pair]:
    for case in ("rmvpe", "rvc-pipeline", *VOICES):
        standin.write(case, folder)
    (folder / "RVC").mkdir()
    (folder / "RVC/rmvpe.pt").symlink_to(folder / "rmvpe/rmvpe.pt")
    (folder / "RVC/hubert_base").symlink_to(folder / "rvc-pipeline/hubert_base")
    analyses = list(RvcAnalyser.load(folder, "cpu").analyse_many(sources))
    for case in VOICES:
        converter = RvcConverter.load(locate_voice(folder / case), ConversionSettings(), None, "cpu")
        for source, analysis in zip(sources, analyses, strict=True):
            yield case, source, converter.convert(analysis, None, seed=0)


def show(title: str, pairs: list[Pair], most_lag_s: float = MOST_LAG_S) -> None:
    scores = defaultdict(list)
    for system, source, fake in pairs:
        scores[system].append(similarity(source, fake, most_lag_s=most_lag_s))
    print(f"\n{title:<20}clips  lowest    mean highest")
    for system, own in sorted(scores.items(), key=lambda item: -np.mean(item[1])):
        print(f"{system:<20}{len(own):>5}{min(own):>8.2f}{np.mean(own):>8.2f}{max(own):>8.2f}")
    passed = [score >= PASS_MARK for own in scores.values() for score in own]
    print(f"{sum(passed)} of {len(passed)} clips reach {PASS_MARK}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with rvc/source, rvc/converted and wild/labels.csv")
    real = list(real_pairs(parser.parse_args().data))
    show("Real converters", [pair for pair in real if pair[0] not in TRIMMED])
    show("Trimmed", trimmed := [pair for pair in real if pair[0] in TRIMMED])
    show("Trimmed, realigned", trimmed, most_lag_s=1.3)
    sources = list({source[:RATE].tobytes(): source for _, source, _ in real}.values())
    show("Other words", [("another utterance", *pair) for pair in pairwise(sources)])
    with tempfile.TemporaryDirectory() as folder:
        show("Stand-ins", list(standin_pairs([each[: LONGEST_S * RATE] for each in sources[::12]], Path(folder))))


if __name__ == "__main__":
    main()

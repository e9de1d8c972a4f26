"""Whether knn's conversions reach the target's pitch (by librosa's pYIN) and keep the words (by whisper-tiny)."""

import argparse
import re
from collections import defaultdict
from pathlib import Path

import librosa
import numpy as np
from transformers import pipeline

from sascf.audio.encoding import decode
from sascf.dataset.manifest import listed_shards
from sascf.dataset.shards import read_rows


def voiced_hz(sound: np.ndarray) -> np.ndarray:
    hz, voiced, _ = librosa.pyin(sound, fmin=60, fmax=500, sr=16000, frame_length=1024, resolution=0.25)
    return hz[voiced]


def edits(said: list[str], heard: list[str]) -> int:
    costs = list(range(len(heard) + 1))
    for number, word in enumerate(said, 1):
        above, costs = costs, [number]
        for position, other in enumerate(heard):
            costs.append(min(above[position] + (word != other), above[position + 1] + 1, costs[-1] + 1))
    return costs[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="a built dataset with the rvc config")
    shards = [entry for entry in listed_shards(parser.parse_args().dataset) if entry.condition == "rvc"]
    rows = [row | {"sound": decode(row["audio"])[0]} for entry in shards for row in read_rows(entry.path)]
    whisper = pipeline("automatic-speech-recognition", "openai/whisper-tiny", device="cpu")
    options = {"language": "en", "num_beams": 1, "max_new_tokens": 60}
    pitches = defaultdict(list)
    for row in rows:
        row["words"] = re.findall(r"[\w']+", whisper(row["sound"], generate_kwargs=options)["text"].lower())
        pitches[row["speaker"], row["target"]].extend(voiced_hz(row["sound"]))
    sources, fakes = {row["id"]: row for row in rows if row["label"]}, [row for row in rows if not row["label"]]
    semitones = {pair: 12 * np.log2(np.median(hz)) for pair, hz in pitches.items() if hz}
    before, after = zip(
        *(
            (abs(semitones[s, None] - semitones[t, None]), abs(own - semitones[t, None]))
            for (s, t), own in semitones.items()
            if t
        ),
        strict=True,
    )
    said = [sources[row["id"]]["words"] for row in fakes]
    errors = sum(edits(words, row["words"]) for words, row in zip(said, fakes, strict=True))
    print(f"{len(fakes)} conversions over {len(after)} pairs")
    print(f"Median semitones from the target's pitch: {np.median(before):.1f} before, {np.median(after):.1f} after")
    print(f"Words that differ from the source's transcript: {errors / sum(map(len, said)):.1%}")


if __name__ == "__main__":
    main()

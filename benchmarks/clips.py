"""Shuffled 4 s crops a second of CPU time, through a DataLoader: `sascf.Clips` beside the `datasets` library."""

import argparse
import io
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import datasets
import numpy as np
import soundfile
import torch
from torch.utils.data import DataLoader, Dataset

import sascf
from benchmarks.common import header, row
from sascf.dataset.labelled import open_labelled
from sascf.dataset.rows import Labels, Origin, Rendered
from sascf.dataset.shards import write_shard
from tests.signals import noise, voice

RATE, CLIP_S, CROP_S, SPEECH_S = 16000, 10, 4, 5
BATCH, REPEATS = 32, 3


def write_clips(path: Path, count: int) -> None:
    mixture = noise(CLIP_S, RATE, level=0.03)
    mixture[: SPEECH_S * RATE] += voice(SPEECH_S, RATE)
    clips = (Rendered(mixture * (1 - n / (2 * count)), Labels(n, "p1", "bus", "here"), SPEECH_S) for n in range(count))
    write_shard(path, clips, condition="M_rr", codec="real", rate=RATE, origin=Origin(), provenance={})


def decoded_whole(audio) -> torch.Tensor:
    return torch.from_numpy(audio["array"][: CROP_S * RATE])


def decoded_in_part(audio) -> torch.Tensor:
    return audio.get_samples_played_in_range(0, CROP_S).data[0]


def decoded_by_soundfile(audio) -> torch.Tensor:
    return torch.from_numpy(soundfile.read(io.BytesIO(audio["bytes"]), CROP_S * RATE, dtype="float32")[0])


class Theirs(Dataset):
    """Their crops start at 0, which spares them the seek that ours make."""

    def __init__(self, rows: datasets.Dataset, crop: Callable[[object], torch.Tensor]) -> None:
        self.rows, self.crop = rows, crop

    def __len__(self) -> int:
        return len(self.rows)

    def __getitems__(self, indices: list[int]) -> list[dict[str, object]]:
        return [{"audio": self.crop(item["audio"]), "label": item["label"]} for item in self.rows.__getitems__(indices)]


def clips_per_cpu_s(clips: Dataset, order: list[int]) -> float:
    started = time.process_time()
    count = sum(len(batch["audio"]) for batch in DataLoader(clips, BATCH, sampler=order))
    return count / (time.process_time() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="one condition's folder in a dataset (default: generated clips)")
    parser.add_argument("--clips", type=int, default=500)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    datasets.disable_progress_bars()
    with tempfile.TemporaryDirectory() as scratch:
        data = arguments.data or Path(scratch, "train-00000.parquet")
        if not arguments.data:
            write_clips(data, arguments.clips)
        shards = list(map(str, open_labelled(data).sources))
        rows = datasets.Dataset.from_parquet(shards, cache_dir=scratch)  # its copy into Arrow files is not timed
        undecoded = rows.cast_column("audio", datasets.Audio(decode=False))
        readers = {
            "`sascf.Clips`": sascf.Clips(data, crop_s=CROP_S),
            '`datasets`, `audio["array"]`': Theirs(rows, decoded_whole),
            "`datasets`, `get_samples_played_in_range`": Theirs(rows, decoded_in_part),
            "`datasets` undecoded, and soundfile on the crop alone": Theirs(undecoded, decoded_by_soundfile),
        }
        order = np.resize(np.random.default_rng(0).permutation(len(rows)), arguments.clips).tolist()
        rates = np.max([[clips_per_cpu_s(each, order) for each in readers.values()] for _ in range(REPEATS)], axis=0)
    header("Reader", "Clips a second", "`Clips` ÷ that")
    for name, rate in zip(readers, rates, strict=True):
        row(name, f"{rate:,.0f}", f"{rates[0] / rate:.1f}×")


if __name__ == "__main__":
    main()

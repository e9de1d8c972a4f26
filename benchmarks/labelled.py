"""The time and memory that opening very large DATA takes, and what reading its audio adds."""

import argparse
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.common import header, row
from sascf.dataset.labelled import open_labelled
from tests.dataset.labelled.layouts import flac
from tests.signals import noise

SHARD_ROWS, GROUP_ROWS = 1000, 100
LABELS = ("bonafide", "spoof")


def write_protocol(folder: Path, count: int) -> Path:
    with (path := folder / "trial_metadata.txt").open("w") as file:
        for n in range(count):
            cells = f"mp3m4a vcc2020 A{n % 99} {LABELS[n % 2]} notrim eval traditional_vocoder - - - -"
            file.write(f"LA_{n % 90:04} DF_E_{n:07} {cells}\n")
    return path


def write_table(folder: Path, count: int) -> Path:
    with (path := folder / "meta.csv").open("w") as file:
        file.write("file,speaker,label\n")
        file.writelines(f"{n}.wav,Speaker {n % 58},{LABELS[n % 2]}\n" for n in range(count))
    return path


def write_parquet(folder: Path, count: int) -> Path:
    """The published SAS-CF's columns. The clips are short, to spare the disk."""
    cells = {"audio": {"bytes": flac(noise(0.02, 16000))}, "scene": "bus", "codec": "A", "label": 0}
    table = pa.Table.from_pylist([cells | {"condition": "M_ff"}] * SHARD_ROWS)
    (shards := folder / "M_ff").mkdir()
    for n in range(count // SHARD_ROWS):
        pq.write_table(table, shards / f"all-{n:05}.parquet", GROUP_ROWS, compression="none", use_dictionary=False)
    return shards


def peak_mb() -> int:
    """From Linux's own record, since getrusage starts at the parent's peak."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) >> 10


def measure(path: Path) -> tuple[float, int, int | str]:
    """Seconds and megabytes to open it. If it holds audio, also the megabytes after reading from every row group."""
    before_mb, started = peak_mb(), time.process_time()
    data = open_labelled(path, labels_only=True)
    open_s, open_mb = time.process_time() - started, peak_mb() - before_mb
    if path.is_file():
        return open_s, open_mb, ""
    for position in range(0, len(data), GROUP_ROWS):
        data.read(position)
    return open_s, open_mb, peak_mb() - before_mb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=600_000)
    clips = parser.parse_args().clips
    writers = {"ASVspoof 2021 DF protocol": write_protocol, "`meta.csv`": write_table, "Parquet files": write_parquet}
    header(f"{clips:,} clips", "CPU s to open", "Added to the peak, MB", "After reading from every row group, MB")
    for name, write in writers.items():
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            row(name, *fresh.submit(measure, write(Path(folder), clips)).result())


if __name__ == "__main__":
    main()

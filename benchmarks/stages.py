"""The time and memory of each stage of finished builds, from the timings that every job leaves."""

from __future__ import annotations

import argparse
from pathlib import Path

import pandas as pd

from benchmarks.common import header, row
from sascf.dataset.manifest import require_manifests
from sascf.storage.files import read_json


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+")
    for results in parser.parse_args().results:
        audio_s = {
            file.removesuffix(".parquet").replace("/", "."): shard["samples"]
            / manifest["settings"]["mix"]["sample_rate"]
            for manifest in require_manifests(results / "dataset").values()
            for file, shard in manifest["shards"].items()
        }
        jobs = pd.DataFrame(
            [read_json(file) | {"name": file.stem.split(".")} for file in results.glob("timings/*.json")]
        )
        jobs["audio_s"] = [audio_s.get(".".join(name[-3:]), 0) for name in jobs["name"]]
        jobs["job"] = [" ".join(name[: 1 + (name[0] in ("extract", "codec_pass"))]) for name in jobs["name"]]
        print(f"\n{results}: {jobs['seconds'].sum():.0f} s in all")
        header("Stage", "Jobs", "Seconds", "Peak MB", "× real time", "× real time, longest job")
        for job, own in jobs.groupby("job"):
            longest = own.loc[own["audio_s"].idxmax()]
            paces = (own["audio_s"].sum() / own["seconds"].sum(), longest["audio_s"] / longest["seconds"])
            row(
                job,
                len(own),
                round(own["seconds"].sum()),
                own["megabytes"].max(),
                *(round(pace) or "" for pace in paces),
            )


if __name__ == "__main__":
    main()

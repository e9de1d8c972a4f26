"""The time and memory of each stage of finished builds, from Snakemake's benchmark file of every job."""

import argparse
from pathlib import Path

import pandas as pd

from benchmarks.common import header, row
from sascf.dataset.manifest import require_manifests


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+")
    for results in parser.parse_args().results:
        audio_s = {
            tuple(file.removesuffix(".parquet").split("/")): shard.samples / manifest.mix.sample_rate
            for manifest in require_manifests(results / "dataset").values()
            for file, shard in manifest.shards.items()
        }
        rows = []
        for file in (results / "timings").glob("*/**/*.tsv"):
            rule, *wildcards = file.relative_to(results / "timings").with_suffix("").parts
            timing = pd.read_csv(file, sep="\t", na_values="-").iloc[0]
            stage = f"{rule} {wildcards[0]}" if rule in ("extract", "codec_pass") else rule
            rows.append((stage, timing["s"], timing["max_rss"], audio_s.get(tuple(wildcards[-3:]), 0)))
        jobs = pd.DataFrame(rows, columns=["stage", "seconds", "megabytes", "audio_s"]).fillna(0)
        print(f"\n{results}: {jobs['seconds'].sum():.0f} s in all")
        header("Stage", "Jobs", "Seconds", "Peak MB", "× real time", "× real time, longest job")
        for stage, own in jobs.groupby("stage"):
            longest = own.loc[own["audio_s"].idxmax()]
            paces = (own["audio_s"].sum() / own["seconds"].sum(), longest["audio_s"] / longest["seconds"])
            totals = (len(own), round(own["seconds"].sum()), round(own["megabytes"].max()))
            row(stage, *totals, *(round(pace) or "" for pace in paces))


if __name__ == "__main__":
    main()

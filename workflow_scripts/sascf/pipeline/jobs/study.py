"""The classifier study of one task."""

from __future__ import annotations

from pathlib import Path

from sascf.pipeline.build import Build
from sascf.storage.tables import read_csv
from sascf.study.steps import write_conclusion, write_sample, write_trial


def sample(build: Build, task: str, feature_set: str) -> None:
    write_sample(
        build.sampled_files(feature_set, task),
        build.sample_file(task, feature_set),
        features=feature_set,
        folds={int(number): int(fold) if fold else None for number, _, fold, *_ in read_csv(build.plan_of(task))},
        max_blocks=build.config.detection.max_blocks,
        seed=build.config.seed,
    )


def trial(build: Build, task: str, feature_set: str, model: str) -> None:
    write_trial(
        build.sample_file(task, feature_set),
        build.trial_file(task, feature_set, model),
        features=feature_set,
        model=model,
        settings=build.config.detection,
        seed=build.config.seed,
    )


def test_tables(build: Build, task: str) -> dict[str, list[Path]]:
    shards = [shard for shard in build.shards(task) if shard.split == "test"]
    return {name: [build.feature_file(name, shard) for shard in shards] for name in build.config.detection.feature_sets}


def detector(build: Build, task: str) -> None:
    config = build.config
    corpora = [build.corpus(role).corpus for role in build.roles(task)]
    fakes = f"{config.rvc.converter} conversions" if task == "rvc" else f"codecs {', '.join(build.codecs)}"
    clips = build.split_sizes(task)["train"]
    trained_on = f"{' speech in '.join(corpora)} {'scenes' if corpora[1:] else 'speech'}, {fakes}"
    trained_on += f", up to {clips:,} clips per {'class' if task == 'rvc' else 'condition and codec'}"
    summary = write_conclusion(
        build.detectors(task),
        samples={name: build.sample_file(task, name) for name in config.detection.feature_sets},
        trials=build.trial_files(task),
        test_tables=test_tables(build, task),
        trained_on=trained_on,
        for_real_use="sample" not in corpora and config.health_check,
        settings=config.detection,
        seed=config.seed,
    )
    print(f"{task}: {summary.headline()}")

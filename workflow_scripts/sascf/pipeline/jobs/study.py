"""The classifier study of one task."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from sascf.features.sets import FEATURE_SETS
from sascf.features.tables import read_features
from sascf.pipeline.build import Build
from sascf.storage.files import read_csv, read_json, write_json
from sascf.study.conclusion import Study
from sascf.study.folds import Folding, training_folds
from sascf.study.sample import Sample, draw_sample
from sascf.study.trials import run_trial

_FINE_SHARE = 3  # its rows are wider


def sample(build: Build, task: str, feature_set: str) -> None:
    folds = {int(number): int(fold) if fold else None for number, _, fold, *_ in read_csv(build.plan_of(task))}
    most = build.config.detection.max_blocks // (_FINE_SHARE if feature_set == "fine" else 1)
    files, columns = build.sampled_files(feature_set, task), FEATURE_SETS[feature_set].columns
    draw_sample(files, columns, folds, most, build.config.seed).save(build.sample_file(task, feature_set))


def _folding(build: Build, blocks: Sample) -> Folding:
    return training_folds(blocks.clips, build.config.detection.folds, build.config.seed)


def trial(build: Build, task: str, feature_set: str, model: str) -> None:
    blocks = Sample.load(build.sample_file(task, feature_set))
    result = run_trial(blocks, _folding(build, blocks), feature_set, model, build.config.detection, build.config.seed)
    write_json(build.trial_file(task, feature_set, model), result)


def test_parts(build: Build, task: str, feature_set: str) -> Iterator[Sample]:
    for shard in build.shards(task):
        if shard.split == "test":
            table = read_features(build.feature_file(feature_set, shard))
            yield Sample.of_table(table, FEATURE_SETS[feature_set].columns)


def detector(build: Build, task: str) -> None:
    config = build.config
    corpora = [build.corpus(role).corpus for role in build.roles(task)]
    fakes = f"{config.rvc.converter} conversions" if task == "rvc" else f"codecs {', '.join(build.codecs)}"
    clips = build.split_sizes(task)["train"]
    trained_on = f"{' speech in '.join(corpora)} {'scenes' if corpora[1:] else 'speech'}, {fakes}"
    trained_on += f", up to {clips:,} clips per {'class' if task == 'rvc' else 'condition and codec'}"
    study = Study(
        {name: Sample.load(build.sample_file(task, name)) for name in config.detection.feature_sets},
        partial(_folding, build),
        partial(test_parts, build, task),
        trained_on,
        "sample" not in corpora and config.health_check,
        config.detection,
        config.seed,
    )
    summary = study.conclude([read_json(file) for file in build.trial_files(task)], build.detectors(task))
    best = summary["finalists"][0]
    rates = [f"{row['condition']} {100 * row['eer']:.1f} %" for row in best["conditions"] if row["eer"] is not None]
    print(
        f"{task}: the best model is {best['model']} on the {best['features']} features. Test EER: {', '.join(rates)}."
    )
    print(*summary["notes"])

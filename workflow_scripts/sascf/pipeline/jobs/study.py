"""The classifier study of one task, and each task's detectors on the other."""

from collections.abc import Iterable
from pathlib import Path

from sascf.pipeline.job import Input, Inputs, OptionalInput, Output, Outputs, Trace
from sascf.seeding import grouped
from sascf.study.holding import Holding
from sascf.study.neural import read_entry
from sascf.study.plan import StudyPlan
from sascf.study.settings import DetectionSettings
from sascf.study.steps import Entries, write_conclusion, write_round, write_sample, write_trial
from sascf.study.summary import Summary
from sascf.study.transfer import StudiedTask, write_transfer


def sample(*, features: str, max_blocks: int, seed: int, plan: Input, tables: Inputs, out: Output) -> None:
    write_sample(tables, out, features=features, plan=StudyPlan.read(plan), max_blocks=max_blocks, seed=seed)


def trial(
    *,
    features: str,
    model: str,
    detection: DetectionSettings,
    lacking: list[str],
    seed: int,
    sample: Input,
    out: Output,
) -> None:
    write_trial(sample, out, features=features, model=model, settings=detection, seed=seed, without=lacking)


def unseen(
    *,
    detection: DetectionSettings,
    lacking: list[str],
    seed: int,
    trace: Trace,
    samples: Inputs,
    trials: Inputs,
    test_tables: Inputs,
    neural_trial: OptionalInput,
    neural_detector: OptionalInput,
    neural_scores: Inputs,
    out: Output,
) -> None:
    entries = _entries(trace, samples, trials, test_tables, neural_trial, neural_detector, neural_scores)
    write_round(entries, out, without=lacking, settings=detection, seed=seed)


def detector(
    *,
    task: str,
    detection: DetectionSettings,
    holding: Holding,
    trained_on: str,
    for_real_use: bool,
    seed: int,
    trace: Trace,
    plan: Input,
    samples: Inputs,
    trials: Inputs,
    test_tables: Inputs,
    neural_trial: OptionalInput,
    neural_detector: OptionalInput,
    neural_scores: Inputs,
    rounds: Inputs,
    out: Outputs,
) -> None:
    summary = write_conclusion(
        _entries(trace, samples, trials, test_tables, neural_trial, neural_detector, neural_scores),
        out[0].parent,
        plan=StudyPlan.read(plan),
        holding=holding,
        rounds=rounds,
        trained_on=trained_on,
        for_real_use=for_real_use,
        settings=detection,
        seed=seed,
        provenance=trace.provenance,
    )
    print(f"{task}: {summary.headline()}")


def transfer(
    *,
    task_of: dict[str, str],
    resamples: int,
    seed: int,
    trace: Trace,
    plans: Inputs,
    summaries: Inputs,
    detectors: Inputs,
    test_tables: Inputs,
    neural_scores: Inputs,
    out: Output,
) -> None:
    """`task_of` maps each condition to its task. `plans`, `summaries` and `detectors` have a file per task."""

    def subject(path: Path) -> dict[str, str]:
        return trace.inputs[path].recipe.subject

    tables = grouped((task_of[subject(path)["condition"]], path) for path in test_tables)
    tasks = []
    for plan, summary, detector in zip(plans, summaries, detectors, strict=True):
        name = subject(summary)["task"]
        scores = [path for path in neural_scores if subject(path)["task"] == name]
        task = StudiedTask(
            name=name,
            best=Summary.load(summary).best,
            detector=detector,
            test_tables=_by_feature_set(tables[name], trace),
            neural_scores=grouped((task_of[subject(path)["condition"]], path) for path in scores),
            training_speakers=StudyPlan.read(plan).speakers_of("train"),
        )
        tasks.append(task)
    write_transfer(tasks, out, resamples=resamples, seed=seed)


def _entries(
    trace: Trace,
    samples: list[Path],
    trials: list[Path],
    test_tables: list[Path],
    neural_trial: Path | None,
    neural_detector: Path | None,
    neural_scores: list[Path],
) -> Entries:
    return Entries(
        samples={trace.inputs[path].recipe.subject["features"]: path for path in samples},
        trials=trials,
        test_tables=_by_feature_set(test_tables, trace),
        neural=read_entry(neural_trial, neural_detector, neural_scores) if neural_trial and neural_detector else None,
    )


def _by_feature_set(tables: Iterable[Path], trace: Trace) -> dict[str, list[Path]]:
    return grouped((trace.inputs[path].recipe.settings["features"], path) for path in tables)

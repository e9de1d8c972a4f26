"""The neural detector of a study: fetching its backbone, training it, and scoring a shard with the saved file."""

from pathlib import Path

from sascf.detectors.file import load_detector, save_detector
from sascf.errors import SascfError
from sascf.pipeline.gpus import Machine
from sascf.pipeline.job import Input, Inputs, Output, Support, Trace
from sascf.pipeline.jobs.inputs import read_weight_files, require_unchanged
from sascf.pipeline.planning.detection import backbone_files
from sascf.storage.checksums import Checksums
from sascf.storage.documents import document_text
from sascf.storage.files import write_text
from sascf.storage.pretrained import find_pretrained
from sascf.study.plan import StudyPlan
from sascf.study.settings import DetectionSettings

# The modules that import torch are imported once a job has claimed its card.


def fetch(*, backbone: str, weights: Path, checksums: Path, files: Output) -> None:
    """It also opens the model, so that an unfit one shows at the start of a build."""
    from sascf.detectors.neural.backbone import open_backbone

    try:
        pretrained = find_pretrained(backbone, weights)
        open_backbone(pretrained, "cpu")
    except SascfError as error:
        raise SascfError(f"detection.backbone: {error}") from error
    memo = Checksums(checksums)
    write_text(files, document_text(backbone_files(pretrained, memo)))
    memo.save()


def train(
    *,
    detection: DetectionSettings,
    trained_on: str,
    for_real_use: bool,
    seed: int,
    backbone: str,
    weights: Path,
    checksums: Path,
    cache: Path,
    machine: Machine,
    trace: Trace,
    surveyed: Input,
    plan: Input,
    shards: Inputs,
    after: Support,
    detector: Output,
    trial: Output,
) -> None:
    pretrained, max_clips = find_pretrained(backbone, weights), detection.neural.max_clips
    require_unchanged(read_weight_files(surveyed), pretrained.files(), Checksums(checksums))
    with machine.claimed_device(wants_gpu=True) as device:
        from sascf.detectors.neural.backbone import open_backbone
        from sascf.study.neural_training import embed_clips, learned_clips, train_entrant, trial_of

        clips = learned_clips(shards, StudyPlan.read(plan), max_clips=max_clips, seed=seed)
        embeddings = embed_clips(clips, open_backbone(pretrained, device), cache)
        trained, folds = train_entrant(
            embeddings, trained_on=trained_on, for_real_use=for_real_use, settings=detection, seed=seed
        )
        save_detector(trained, detector, provenance=trace.provenance)
    trial_of(load_detector(detector), folds, max_clips=max_clips, seed=seed).save(trial)
    print(
        f"{len(clips):,} clips went through {pretrained.name} on {device}.",
        f"Left out as too short or silent: {len(embeddings.faults):,}.",
    )


def score(*, split: str, machine: Machine, detector: Input, shard: Input, out: Output) -> None:
    with machine.claimed_device(wants_gpu=True) as device:
        from sascf.study.neural_training import write_shard_scores

        write_shard_scores(load_detector(detector, device=device), shard, split, out)

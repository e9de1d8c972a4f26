"""The plan of the codec task."""

from collections.abc import Sequence

from sascf.dataset.settings import Snrs, Splits
from sascf.dataset.tasks.codec import plan as codec_plan
from sascf.dataset.tasks.codec.manifest import PlanCounts
from sascf.dataset.windows import Windows
from sascf.pipeline.planning.base import Documents, Scanned, planned_documents


def plan_documents(
    speech: Scanned,
    scenes: Scanned | None = None,
    *,
    seed: int,
    clips: int,
    splits: Splits,
    shard_size: int,
    seconds: float,
    snrs: Snrs | None,
) -> Documents:
    """A build of speech alone has neither `scenes` nor `snrs`."""
    windows = Windows(seconds, seed, speech_levels=speech.levels, scene_levels=(scenes or speech).levels)
    plan = codec_plan.make_plan(
        speech.recordings,
        scenes.recordings if scenes else None,
        clips=clips,
        shares=splits.shares,
        seed=seed,
        windows=windows,
    )
    if snrs:
        plan = codec_plan.with_snrs(plan, snrs, seed)
    portions = list(codec_plan.divide(plan, shard_size))
    utterances = [[clip.speech for clip in portion] for portion in portions]
    backgrounds = [[clip.scene for clip in portion if clip.scene] for portion in portions]
    slices: dict[str, Sequence[object]] = {
        "summary": [PlanCounts.of(plan).model_dump()],
        "labels": [[clip.labels for clip in portion] for portion in portions],
        "speech": utterances,
        "scenes": backgrounds,
        "snrs": [[clip.snr_db for clip in portion] for portion in portions],
        "extras": [[clip.extras for clip in portion] for portion in portions],
        "new_speech": codec_plan.first_uses(utterances),
        "new_scenes": codec_plan.first_uses(backgrounds),
    }
    return planned_documents([clip.as_row() for clip in plan], slices)

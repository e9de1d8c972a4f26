"""The `rvc` task: plan, analyse each source once, convert for each voice, and write shards."""

from __future__ import annotations

from tqdm import tqdm

from sascf.audio.signal import amplitude
from sascf.dataset import rvc_rows
from sascf.dataset.conditions import REAL
from sascf.dataset.rvc_plan import Cast, Piece, RvcPlanner, load_rvc_plan, save_rvc_plan
from sascf.errors import SascfError
from sascf.pipeline.build import Build, Shard
from sascf.pipeline.gpus import claimed_device
from sascf.pipeline.jobs.corpora import reader_of, usable_table
from sascf.pipeline.jobs.shards import store_shard
from sascf.pipeline.recipes import Recipes
from sascf.storage.stores import Store, write_store
from sascf.voices.catalogue import SHARED_FILES, SHARED_FOLDER
from sascf.voices.registry import CONVERTERS


def rvc_plan(build: Build) -> None:
    config, rvc = build.config, build.config.rvc
    speech, reader = usable_table(build, build.rvc_role).recordings, reader_of(build, build.rvc_role)

    def audible(piece: Piece) -> bool:
        return bool(reader.read(*piece)[0].std() > amplitude(rvc_rows.SILENCE_DBFS))

    planner = RvcPlanner(speech, build.rvc_seconds, audible, config.seed)
    targets = [voice.name for voice in Recipes(build).voices] or planner.speakers_as_targets(rvc.targets)
    scenes = usable_table(build, "scenes").recordings if rvc.mix_scenes else []
    plan, cast = planner.plan(targets, build.split_sizes("rvc"), config.splits.model_dump(), scenes)
    if len(plan) < 2 * rvc.clips:
        print(f"rvc.clips is {rvc.clips}, but the speakers' recordings allow only {len(plan) // 2} clips per class.")
    cast.save(build.cast)
    save_rvc_plan(build.plan_of("rvc"), plan)


def _device(build: Build) -> str:
    return build.config.device if build.config.rvc.converter == "rvc" else "cpu"


def analyse(build: Build, source: str) -> None:
    """A slot beyond the sources stays empty: the config fixes the jobs, but only the corpus knows who speaks."""
    config, cast = build.config, Cast.load(build.cast)
    if int(source) >= len(cast.sources):
        return write_store(build.analysis_file(source), [], {})
    plan, reader = load_rvc_plan(build.plan_of("rvc")), reader_of(build, build.rvc_role)
    with claimed_device(_device(build), build.work / "gpus") as device:
        analyser = CONVERTERS[config.rvc.converter].load_analyser(config.weights, device)
        arrays = rvc_rows.analysed_source(cast.sources[int(source)], plan, cast, reader, analyser)
        write_store(build.analysis_file(source), arrays, {})


def convert(build: Build, slot: str) -> None:
    config, cast, recipes = build.config, Cast.load(build.cast), Recipes(build)
    target, voice = cast.targets[int(slot)], recipes.voices[int(slot)] if recipes.voices else None
    clips = [clip for clip in load_rvc_plan(build.plan_of("rvc")) if clip.target == target]
    weights = recipes.digests.describe(SHARED_FILES, config.weights / SHARED_FOLDER) if voice else []
    for file in voice.files if voice else ():
        weights.append({"voice": target, "file": file.name, "sha256": recipes.digests.of(file), "published": None})
    with claimed_device(_device(build), build.work / "gpus") as device, Store(build.rvc_parts_of(REAL)) as analyses:
        reference = [rvc_rows.analysis_of(piece, analyses) for piece in cast.references.get(target, [])]
        converter = CONVERTERS[config.rvc.converter].load_converter(voice, reference, config.rvc, device)
        fakes = rvc_rows.converted_clips(clips, analyses, converter, config.seed)
        origin = {"device": converter.device, "precision": converter.precision, "weights": weights}
        write_store(build.conversion_file(slot), tqdm(fakes, target, len(clips), delay=30, mininterval=30), origin)


def rvc_shard(build: Build, codec: str, name: str) -> None:
    """Rows are spread evenly over a split's shards, since the corpus may allow fewer than were asked for."""
    shard, plan = Shard("rvc", codec, name), load_rvc_plan(build.plan_of("rvc"))
    clips = [clip for clip in plan if clip.split == shard.split and bool(clip.target) == (codec != REAL)]
    count = build.shard_counts("rvc")[shard.split]
    if len(clips) < count:
        raise SascfError(f"The {shard.split} split has {len(clips)} rvc clips for {count} shards. Lower rvc.clips.")
    own = clips[len(clips) * shard.number // count : len(clips) * (shard.number + 1) // count]
    scenes = reader_of(build, "scenes") if build.config.rvc.mix_scenes else None
    with Store(build.rvc_parts_of(codec)) as speech:
        store_shard(build, shard, rvc_rows.rvc_rows(shard, own, speech, scenes, build.config), speech.origins)

"""Health checks and codec passes."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from sascf.audio.encoding import write
from sascf.codecs import health as measure
from sascf.codecs.base import Codec
from sascf.codecs.registry import Variant
from sascf.corpora.recordings import Excerpt, RecordingTable
from sascf.dataset.rows import Origin, WeightFile
from sascf.dataset.settings import Mix
from sascf.dataset.splits import draw
from sascf.dataset.tasks.codec import passes
from sascf.dataset.tasks.codec.manifest import Health
from sascf.dataset.tasks.codec.task import MIXTURE_SLICES
from sascf.dataset.windows import Windows
from sascf.pipeline.gpus import Machine
from sascf.pipeline.job import Input, Inputs, Job, Marker, OptionalInput, Output, Outputs, Support, Supports, Trace
from sascf.pipeline.jobs.inputs import Place
from sascf.pipeline.jobs.mixing import read_portion, stored_origin
from sascf.pipeline.layout import queue_of, staged
from sascf.storage.documents import document_text, read_document
from sascf.storage.files import write_text
from sascf.storage.stores import Store, write_store


@contextmanager
def _loaded(variant: Variant, models: Place, machine: Machine, health: Path | None = None) -> Iterator[Codec]:
    """With the delay that its health check measured, if it is a custom codec."""
    with machine.claimed_device(variant.spec.uses_engine) as device:
        codec = variant.load(models.folder.parent, device)
        if health:
            codec.set_delay(read_document(health, Health).delay_ms)
        yield codec


def _surveyed_files(variant: Variant, models: Place, survey: Path | None) -> tuple[WeightFile, ...]:
    return models.surveyed_weights(survey, [file.path for file in variant.source.files(models.folder)])


def health(
    *,
    variant: Variant,
    machine: Machine,
    corpus: Place,
    models: Place,
    recordings: Input,
    weights: OptionalInput,
    root: Supports,
    verdict: Output,
    sources: Outputs,
    fakes: Outputs,
) -> None:
    """It only measures. The codec's passes enforce the verdict, so that switching the check on or off redoes none."""
    reader, speech = corpus.reader(root[0]), read_document(recordings, RecordingTable).recordings
    windows = Windows(measure.LONGEST_S, seed=0, speech_levels=reader.levels, scene_levels=reader.levels)
    with _loaded(variant, models, machine) as codec:
        _surveyed_files(variant, models, weights)
        found = measure.examine(codec, (reader.read(windows.speech(each)) for each in draw(speech, seed=0)))
    for (source, fake, rate), source_file, fake_file in zip(found.heard, sources, fakes, strict=True):
        write(source_file, [source], rate)
        write(fake_file, [fake], rate)
    measured = Health(score=found.score, pass_mark=measure.PASS_MARK, delay_ms=found.delay_ms)
    write_text(verdict, document_text(measured.model_dump()))


def codec_pass(
    *,
    codec: str,
    part: str,
    name: str,
    variant: Variant,
    mix: Mix,
    health_check: bool,
    machine: Machine,
    corpus: Place | None,
    models: Place,
    results: Path,
    trace: Trace,
    planned: Inputs,
    speech: Inputs,
    scenes: Inputs,
    weights: OptionalInput,
    repeated_speech: Supports,
    repeated_scenes: Supports,
    root: Supports,
    health: Support,
    out: Output,
    loaded: Codec | None = None,
) -> None:
    if health and health_check:
        read_document(health, Health).require_passed(codec, results)
    with (
        nullcontext(loaded) if loaded else _loaded(variant, models, machine, health) as loaded,
        Store(repeated_speech + speech) as speech_store,
        Store(repeated_scenes + scenes) as scene_store,
    ):
        files = _surveyed_files(variant, models, weights)
        if corpus is None:
            clips = read_portion(MIXTURE_SLICES, planned)
            count, fakes = len(clips.labels), passes.mixture_pass(loaded, clips, speech_store, scene_store, mix)
        else:
            excerpts = read_document(planned[0], list[Excerpt])
            count, fakes = len(excerpts), passes.codec_pass(loaded, corpus.reader(root[0]), excerpts, mix.sample_rate)
        progress = tqdm(fakes, f"{codec} {part} {name}", count, unit="clip", delay=30, mininterval=30)
        # The precision is asked for last, since a GPU may have had to widen it on the way.
        write_store(out, progress, lambda: stored_origin(Origin(loaded.device, loaded.precision, files), trace))


def gpu_passes(*, variant: Variant, machine: Machine, models: Place, results: Path, done: Marker) -> None:
    """All the passes that this run needs of one codec, on one loading of it. Each is left for `gpu_pass` to collect."""
    queued = map(Job.parse, read_document(queue_of(done), list[list[str]]))
    jobs = [replace(job, function_name="codecs.codec_pass", files=_staging(job.files)) for job in queued]
    if jobs := [job for job in jobs if not job.is_done(results)]:  # a killed run may have left some
        health = next(iter(jobs[0].files["health"]), None)
        with _loaded(variant, models, machine, health) as codec:
            for job in jobs:
                job.run(results, loaded=codec)
    write_text(done, "")


def _staging(files: dict[str, list[Path]]) -> dict[str, list[Path]]:
    return files | {"out": [staged(files["out"][0])]}

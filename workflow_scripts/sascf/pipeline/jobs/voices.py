"""The conversion task: analyse each source once, find and check each voice, convert with it, and write shards."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from sascf.audio.encoding import write
from sascf.dataset.conditions import CONVERTED
from sascf.dataset.rows import Origin, WeightFile
from sascf.dataset.settings import Mix
from sascf.dataset.tasks.conversion import rows
from sascf.dataset.tasks.conversion.manifest import VoiceHealth
from sascf.dataset.tasks.conversion.plan import Clip, SourceWork, TargetWork
from sascf.pipeline.gpus import Machine
from sascf.pipeline.job import Input, Inputs, OptionalInput, Output, Support, Supports, Trace
from sascf.pipeline.jobs.inputs import Place, read_weight_files, require_unchanged
from sascf.pipeline.jobs.mixing import origin_of, stored_origin
from sascf.pipeline.layout import Layout
from sascf.storage.checksums import Checksums
from sascf.storage.documents import document_text, read_document
from sascf.storage.files import write_text
from sascf.storage.stores import Store, write_store
from sascf.voices import health as measure
from sascf.voices.base import RATE, Converter, Target
from sascf.voices.catalogue import ConversionSettings, Match, VoiceFiles, base_voice, choose_voices
from sascf.voices.matching import Distances, assign_ids
from sascf.voices.registry import find_converter


def rvc_analyse(
    *,
    converter: str,
    indexes_references: bool,
    machine: Machine,
    corpus: Place,
    models: Place,
    trace: Trace,
    planned: Input,
    weights: OptionalInput,
    root: Supports,
    out: Output,
) -> None:
    spec, speakers = find_converter(converter), read_document(planned, list[SourceWork])
    origin = stored_origin(Origin(), trace)
    if not speakers:
        return write_store(out, [], origin)
    with machine.claimed_device(spec.uses_engine) as device:
        analyser, reader = spec.load_analyser(models.folder.parent, device), corpus.reader(root[0])
        models.surveyed_weights(weights)
        analysed = (rows.analysed_source(work, reader, analyser, all_in_full=indexes_references) for work in speakers)
        write_store(out, (entry for entries in analysed for entry in entries), origin)


def rvc_match(
    *,
    converter: str,
    ids: list[int],
    machine: Machine,
    voices: Place,
    planned: Inputs,
    analyses: Inputs,
    voice: Input,
    out: Output,
) -> None:
    """Some of the base model's ids against all targets, since each id must be prepared once."""
    spec, model = find_converter(converter), _base_model(voice, voices)
    targets = [work for work in (read_document(path, TargetWork) for path in planned) if work.references]
    with machine.claimed_device(spec.uses_engine) as device, Store(analyses) as store:
        speech = {work.target: rows.references_longest_first(work, store) for work in targets}
        progress = tqdm(ids, "speaker ids", delay=30, mininterval=30)
        write_text(out, document_text(spec.id_distances(model.model.path, progress, speech, device)))


def rvc_assign(*, distances: Inputs, out: Output) -> None:
    measured = {each: own for path in distances for each, own in read_document(path, Distances).items()}
    matches = assign_ids(measured)
    for name, match in matches.items():
        print(f"{name}: {match}")
    write_text(out, document_text(matches))


@dataclass(frozen=True)
class _Voice:
    """One target's converter, as its health check and its conversions both load it."""

    converter: str
    conversion: ConversionSettings
    machine: Machine
    models: Place
    voices: Place | None
    survey: Path | None
    matches: Path | None  # if the survey is of a base model

    @contextmanager
    def loaded(self, work: TargetWork, analyses: Store) -> Iterator[Converter]:
        spec = find_converter(self.converter)
        speaker_id = read_document(self.matches, dict[str, Match])[work.target].speaker_id if self.matches else None
        target = Target([rows.analysis_of(piece, analyses) for piece in work.references], self._files(), speaker_id)
        with self.machine.claimed_device(spec.uses_engine) as device:
            yield spec.load_converter(target, self.conversion, self.models.folder.parent, device)

    def _files(self) -> VoiceFiles | None:
        if not self.voices or not self.survey:
            return None
        if self.matches:
            return _base_model(self.survey, self.voices)
        return _located(read_weight_files(self.survey), self.voices)


def _base_model(survey: Path, place: Place) -> VoiceFiles:
    [file] = place.surveyed_weights(survey)
    return base_voice(place.folder / file.file)


def _located(files: tuple[WeightFile, ...], voices: Place) -> VoiceFiles:
    [voice] = choose_voices(voices.folder, [str(files[0].voice)], seed=0)
    require_unchanged(files, voice.files, Checksums(voices.checksums))
    return voice


def rvc_health(
    *,
    converter: str,
    conversion: ConversionSettings,
    seed: int,
    machine: Machine,
    models: Place,
    voices: Place | None,
    planned: Input,
    analyses: Inputs,
    voice: OptionalInput,
    matches: OptionalInput,
    verdict: Output,
    source: Output,
    fake: Output,
) -> None:
    """It only measures. The conversions enforce the verdict, so that switching the check on or off redoes none."""
    work, pairs = read_document(planned, TargetWork), []
    if work.pieces:
        own = _Voice(converter, conversion, machine, models, voices, voice, matches)
        with Store(analyses) as store, own.loaded(work, store) as loaded:
            pairs = rows.trial_pairs(work.longest(measure.UTTERANCES), store, loaded, seed)
    write(source, [genuine for genuine, _ in pairs], RATE)
    write(fake, [converted for _, converted in pairs], RATE)
    found = VoiceHealth(voice=work.target, score=measure.score(pairs) if pairs else None, pass_mark=measure.PASS_MARK)
    write_text(verdict, document_text(found.model_dump()))


def rvc_convert(
    *,
    slot: str,
    converter: str,
    conversion: ConversionSettings,
    seed: int,
    health_check: bool,
    machine: Machine,
    models: Place,
    voices: Place | None,
    results: Path,
    trace: Trace,
    planned: Input,
    analyses: Inputs,
    weights: OptionalInput,
    voice: OptionalInput,
    matches: OptionalInput,
    health: Support,
    out: Output,
) -> None:
    if health and health_check:
        read_document(health, VoiceHealth).require_passed(Layout(results).voice_health_folder(slot))
    work = read_document(planned, TargetWork)
    if not work.pieces:
        return write_store(out, [], stored_origin(Origin(), trace))
    own = _Voice(converter, conversion, machine, models, voices, voice, matches)
    with Store(analyses) as store, own.loaded(work, store) as loaded:
        fakes = rows.converted_pieces(work, store, loaded, seed)
        progress = tqdm(fakes, work.target, len(work.pieces), delay=30, mininterval=30)
        files = read_weight_files(weights) + read_weight_files(voice)
        write_store(out, progress, lambda: stored_origin(Origin(loaded.device, loaded.precision, files), trace))


def rvc_shard(
    *,
    codec: str,
    mix: Mix,
    corpus: Place | None,
    trace: Trace,
    planned: Input,
    speech: Inputs,
    root: Supports,
    out: Output,
) -> None:
    from sascf.dataset.shards import write_shard  # the other jobs need no pyarrow

    scenes = corpus.reader(root[0]) if corpus else None
    with Store(speech) as store:
        write_shard(
            out,
            rows.rendered(read_document(planned, list[Clip]), store, scenes, mix),
            condition=CONVERTED,
            codec=codec,
            rate=mix.sample_rate,
            origin=origin_of(store),
            provenance=trace.provenance,
        )

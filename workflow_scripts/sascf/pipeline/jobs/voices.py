"""The conversion task: analyse each source once, convert for each voice, and write shards."""

from __future__ import annotations

from tqdm import tqdm

from sascf.dataset.conditions import CONVERTED
from sascf.dataset.rows import Origin, WeightFile
from sascf.dataset.settings import Mix
from sascf.dataset.tasks.conversion import rows
from sascf.dataset.tasks.conversion.plan import Clip, SourceWork, TargetWork
from sascf.pipeline.gpus import Machine
from sascf.pipeline.job import Input, Inputs, OptionalInput, Output, Supports, Trace
from sascf.pipeline.jobs.inputs import Place, read_weight_files, require_unchanged
from sascf.pipeline.jobs.mixing import origin_of, stored_origin
from sascf.storage.checksums import Checksums
from sascf.storage.documents import read_document
from sascf.storage.stores import Store, write_store
from sascf.voices.catalogue import ConversionSettings, VoiceFiles, choose_voices
from sascf.voices.registry import CONVERTERS


def rvc_analyse(
    *,
    converter: str,
    machine: Machine,
    corpus: Place,
    models: Place,
    trace: Trace,
    planned: Input,
    weights: OptionalInput,
    root: Supports,
    out: Output,
) -> None:
    spec, work = CONVERTERS[converter], read_document(planned, SourceWork)
    if not work.pieces:
        return write_store(out, [], stored_origin(Origin(), trace))
    with machine.claimed_device(spec.uses_engine) as device:
        analyser = spec.load_analyser(models.folder.parent, device)
        models.surveyed_weights(weights)
        write_store(out, rows.analysed_source(work, corpus.reader(root[0]), analyser), stored_origin(Origin(), trace))


def rvc_convert(
    *,
    converter: str,
    conversion: ConversionSettings,
    seed: int,
    machine: Machine,
    voices: Place | None,
    trace: Trace,
    planned: Input,
    analyses: Inputs,
    weights: OptionalInput,
    voice: OptionalInput,
    out: Output,
) -> None:
    spec, work = CONVERTERS[converter], read_document(planned, TargetWork)
    shared_files, voice_files = read_weight_files(weights), read_weight_files(voice)
    located = _located(voice_files, voices) if voices else None
    with machine.claimed_device(spec.uses_engine) as device, Store(analyses) as store:
        target_speech = [rows.analysis_of(piece, store) for piece in work.references]
        loaded = spec.load_converter(located, target_speech, conversion, device)
        fakes = rows.converted_pieces(work, store, loaded, seed)
        progress = tqdm(fakes, work.target, len(work.pieces), delay=30, mininterval=30)
        files = shared_files + voice_files
        write_store(out, progress, lambda: stored_origin(Origin(loaded.device, loaded.precision, files), trace))


def _located(files: tuple[WeightFile, ...], voices: Place) -> VoiceFiles:
    [voice] = choose_voices(voices.folder, [str(files[0].voice)], seed=0)
    require_unchanged(files, voice.files, Checksums(voices.checksums))
    return voice


def rvc_shard(
    *, codec: str, mix: Mix, corpus: Place, trace: Trace, planned: Input, speech: Inputs, root: Supports, out: Output
) -> None:
    from sascf.dataset.shards import write_shard  # the other jobs need no pyarrow

    scenes = corpus.reader(root[0]) if root else None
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

"""The codec task's jobs that need no codec: genuine passes, repeats and shards."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import get_type_hints

from pydantic import TypeAdapter

from sascf.corpora.recordings import Excerpt
from sascf.dataset.rows import Origin
from sascf.dataset.settings import Mix
from sascf.dataset.tasks.codec import passes
from sascf.dataset.tasks.codec.plan import repeats as repeated
from sascf.dataset.tasks.codec.task import slices_of
from sascf.pipeline.job import Input, Inputs, Output, Supports, Trace
from sascf.pipeline.jobs.inputs import Place
from sascf.storage.documents import read_document
from sascf.storage.stores import Store, write_store


def genuine_pass(*, mix: Mix, corpus: Place, trace: Trace, planned: Input, root: Supports, out: Output) -> None:
    arrays = passes.genuine_pass(corpus.reader(root[0]), read_document(planned, list[Excerpt]), mix.sample_rate)
    write_store(out, arrays, stored_origin(Origin(), trace))


def repeats(*, trace: Trace, planned: Inputs, passes: Inputs, out: Output) -> None:
    excerpts = repeated([read_document(file, list[Excerpt]) for file in planned])
    with Store(passes) as store:
        arrays = ((excerpt.name, store[excerpt.name]) for excerpt in excerpts)
        write_store(out, arrays, stored_origin(origin_of(store), trace))


def mix(
    *,
    condition: str,
    codec: str,
    mix: Mix,
    trace: Trace,
    planned: Inputs,
    speech: Inputs,
    scenes: Inputs,
    mixtures: Inputs,
    repeated_speech: Supports,
    repeated_scenes: Supports,
    out: Output,
) -> None:
    from sascf.dataset.shards import write_shard  # the passes need no pyarrow

    clips = read_portion(slices_of(condition), planned)
    with (
        Store(repeated_speech + speech) as speech_store,
        Store(repeated_scenes + scenes) as scene_store,
        Store(mixtures) as mixture_store,
    ):
        if mixtures:
            rows = passes.coded_mixture_rows(clips, mixture_store, mix)
        elif speech and scenes:
            rows = passes.mixed_rows(clips, speech_store, scene_store, mix)
        elif speech:
            rows = passes.speech_rows(clips, speech_store, mix)
        else:
            rows = passes.scene_rows(clips, scene_store, mix)
        origin = origin_of(speech_store, scene_store, mixture_store)
        write_shard(
            out,
            rows,
            condition=condition,
            codec=codec,
            rate=mix.sample_rate,
            origin=origin,
            provenance=trace.provenance,
        )


def read_portion(slices: Sequence[str], planned: Sequence[Path]) -> passes.Portioned:
    """`slices` names the field that each file holds."""
    kinds = get_type_hints(passes.Portioned)
    return passes.Portioned(
        **{name: read_document(path, kinds[name]) for name, path in zip(slices, planned, strict=True)}
    )


def stored_origin(origin: Origin, trace: Trace) -> dict[str, object]:
    return asdict(origin) | {"provenance": trace.provenance}


def origin_of(*stores: Store) -> Origin:
    return Origin.joining(
        TypeAdapter(list[Origin]).validate_python([each for store in stores for each in store.origins])
    )

"""Codec passes, and the rows that are mixed from them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from sascf.audio.bands import band_of
from sascf.audio.signal import Audio, as_mono, fit_length, peak, resample, to_pcm, with_peak
from sascf.corpora.recordings import Excerpt, in_reading_order
from sascf.dataset.mix import mix
from sascf.dataset.rows import Labels, Rendered
from sascf.dataset.settings import Mix
from sascf.dataset.tasks.codec.plan import ClipExtras
from sascf.storage.stores import Store

if TYPE_CHECKING:
    from sascf.codecs.base import Codec
    from sascf.corpora.reader import Reader

Pass = Iterator[tuple[str, Audio]]  # what a store keeps, by name


class Portioned(NamedTuple):
    """A portion's clips, as lists of equal length. Those that a job does not read are empty."""

    labels: Sequence[Labels]
    speech: Sequence[Excerpt] = ()
    scenes: Sequence[Excerpt] = ()
    snrs: Sequence[float] = ()
    extras: Sequence[ClipExtras] = ()


def genuine_pass(reader: Reader, excerpts: Sequence[Excerpt], rate: int) -> Pass:
    return ((excerpt.name, resample(*reader.read(excerpt), rate)) for excerpt in in_reading_order(excerpts))


def codec_pass(codec: Codec, reader: Reader, excerpts: Sequence[Excerpt], rate: int) -> Pass:
    """The codec gets each recording at its original rate and level."""
    excerpts = in_reading_order(excerpts)
    fakes = codec.resynthesize_many((partial(reader.read, excerpt) for excerpt in excerpts), rate)
    return zip((excerpt.name for excerpt in excerpts), fakes, strict=True)


def mixture_pass(codec: Codec, clips: Portioned, speech: Store, scenes: Store, settings: Mix) -> Pass:
    """The codec gets `M_rr` exactly as its shard holds it, unless that is narrow."""
    rate = settings.sample_rate

    def mixture(utterance: Excerpt, scene: Excerpt, snr_db: float) -> tuple[Audio, int]:
        unrounded = mix(speech[utterance.name], scenes[scene.name], settings, snr_db)
        if band_of(unrounded, rate, rate):  # the fake keeps its empty band, where rounding twice would add 3 dB
            return unrounded, rate
        pcm, _ = to_pcm(unrounded)
        return as_mono(pcm), rate

    sources = (partial(mixture, *clip) for clip in zip(clips.speech, clips.scenes, clips.snrs, strict=True))
    return zip((str(labels.id) for labels in clips.labels), codec.resynthesize_many(sources), strict=True)


def mixed_rows(clips: Portioned, speech: Store, scenes: Store, settings: Mix) -> Iterator[Rendered]:
    """Either store may hold a codec's output."""
    for labels, utterance, scene, snr_db, extras in zip(*clips, strict=True):
        audio = mix(speech[utterance.name], scenes[scene.name], settings, snr_db)
        yield Rendered(audio, labels, min(utterance.seconds, settings.seconds), snr_db, extras.of_both)


def coded_mixture_rows(clips: Portioned, mixtures: Store, settings: Mix) -> Iterator[Rendered]:
    for labels, utterance, _, snr_db, extras in zip(*clips, strict=True):
        audio = with_peak(mixtures[str(labels.id)], settings.peak)
        yield Rendered(audio, labels, min(utterance.seconds, settings.seconds), snr_db, extras.of_both)


def scene_rows(clips: Portioned, scenes: Store, settings: Mix) -> Iterator[Rendered]:
    """They keep the level of the recording, or the one that the codec returned."""
    for labels, scene, extras in zip(clips.labels, clips.scenes, clips.extras, strict=True):
        audio = fit_length(scenes[scene.name], settings.samples)
        yield Rendered(audio, labels, speech_end_s=0, extras=extras.of_both)


def speech_rows(clips: Portioned, speech: Store, settings: Mix) -> Iterator[Rendered]:
    """They keep their length and their level, and say nothing of a scene."""
    for labels, utterance, extras in zip(clips.labels, clips.speech, clips.extras, strict=True):
        audio = speech[utterance.name][: settings.samples]
        if peak(audio) > 1:  # a codec overshoots on loud speech, and clipping would mark the fake
            audio = with_peak(audio, 1)
        alone = replace(labels, scene=None, location=None)
        yield Rendered(audio, alone, len(audio) / settings.sample_rate, extras=extras.of_speech_alone)

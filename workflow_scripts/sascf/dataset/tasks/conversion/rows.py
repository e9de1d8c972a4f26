"""The audio of the conversion task. Both classes get one length, rate, band, high-pass and level."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sascf.audio.bands import band_of, within_band
from sascf.audio.signal import Audio, amplitude, peak, resample, rms, with_rms
from sascf.concurrency import map_in_threads
from sascf.corpora.recordings import Excerpt, in_reading_order
from sascf.dataset.mix import mix
from sascf.dataset.rows import Rendered
from sascf.dataset.settings import Mix
from sascf.dataset.tasks.conversion.pieces import piece_name
from sascf.dataset.tasks.conversion.plan import Clip, SourceWork, TargetWork
from sascf.seeding import seeded_number
from sascf.storage.stores import Store
from sascf.voices.base import RATE, Analyser, Analysis, Converter, Heard, Request, high_pass, median_pitch_hz

if TYPE_CHECKING:
    from sascf.corpora.reader import Reader

LEVEL_DBFS = -30  # leaves room for the peakiest conversion
_HIGHEST_PEAK = 0.5
_PIECES_AT_ONCE = 128  # held in memory, so that an analyser can form batches


class _Levelled(NamedTuple):
    piece: Excerpt
    source: Audio  # what an analyser hears
    genuine: Audio  # the same through the high-pass, as its row holds it


def analysed_source(
    work: SourceWork, reader: Reader, analyser: Analyser, *, all_in_full: bool
) -> Iterator[tuple[str, NDArray[Any]]]:
    """A speaker's genuine rows, and one analysis of each piece that any voice converts or learns from.

    With `all_in_full`, what a voice only learns from is analysed as a source is.
    """
    in_full = {*work.converted, *(work.references if all_in_full else ())}
    only_learnt_from = set(work.references) - in_full
    pieces, pitches = in_reading_order(work.pieces), []
    for start in range(0, len(pieces), _PIECES_AT_ONCE):
        held = list(map_in_threads(partial(_levelled, reader), pieces[start : start + _PIECES_AT_ONCE]))
        of_sources = analyser.analyse_many([each.source for each in held if each.piece in in_full])
        of_targets = analyser.analyse_targets([each.source for each in held if each.piece in only_learnt_from])
        for piece, _, genuine in held:
            yield _audio_entry(piece), genuine
            if piece in in_full or piece in only_learnt_from:
                analysis = next(of_sources if piece in in_full else of_targets)
                pitches.append({"pitch_hz": analysis["pitch_hz"]})
                yield from ((f"{piece_name(piece)}/analysis/{name}", array) for name, array in analysis.items())
    yield f"{work.speaker}/median_hz", np.array(median_pitch_hz(pitches) or 0.0)


def _levelled(reader: Reader, piece: Excerpt) -> _Levelled:
    source = resample(*reader.read(piece), RATE)
    genuine = high_pass(source)
    gain = np.float32(min(amplitude(LEVEL_DBFS) / (rms(genuine) or 1), _HIGHEST_PEAK / (peak(genuine) or 1)))
    return _Levelled(piece, source * gain, genuine * gain)


def analysis_of(piece: Excerpt, analyses: Store) -> Analysis:
    return analyses.group(f"{piece_name(piece)}/analysis")


def references_longest_first(work: TargetWork, analyses: Store) -> Iterator[Heard]:
    for piece in sorted(work.references, key=lambda piece: -piece.seconds):
        yield Heard(analyses[_audio_entry(piece)], analysis_of(piece, analyses))


def trial_pairs(work: TargetWork, analyses: Store, converter: Converter, seed: int) -> list[tuple[Audio, Audio]]:
    """Each piece's genuine row, and its fake one."""
    fakes = (fake for _, fake in converted_pieces(work, analyses, converter, seed))
    return [(analyses[_audio_entry(piece)], fake) for (_, piece), fake in zip(work.pieces, fakes, strict=True)]


def converted_pieces(work: TargetWork, analyses: Store, converter: Converter, seed: int) -> Iterator[tuple[str, Audio]]:
    def request(speaker: str, piece: Excerpt) -> Request:
        median_hz = float(analyses[f"{speaker}/median_hz"]) or None
        noise_seed = seeded_number(seed, piece_name(piece), work.target)
        return Request(analysis_of(piece, analyses), median_hz, noise_seed)

    fakes = converter.convert_many(request(speaker, piece) for speaker, piece in work.pieces)
    for (_, piece), fake in zip(work.pieces, fakes, strict=True):
        genuine = analyses[_audio_entry(piece)]
        yield _audio_entry(piece, work.target), _matched(converter.checked(fake, len(genuine)), genuine)


def _matched(fake: Audio, genuine: Audio) -> Audio:
    """At the genuine piece's level, and with no band that it lacks."""
    fake = with_rms(fake, rms(genuine))
    if band := band_of(genuine, RATE, RATE):
        return with_rms(within_band(fake, genuine, RATE, band), rms(genuine))
    return fake


def _audio_entry(piece: Excerpt, target: str | None = None) -> str:
    return f"{piece_name(piece)}/{target or 'audio'}"


def rendered(clips: Iterable[Clip], speech: Store, scenes: Reader | None, settings: Mix) -> Iterator[Rendered]:
    """`speech` holds the analysed sources for genuine clips, and the conversions for fakes."""
    rate = settings.sample_rate
    for clip in clips:
        audio = resample(speech[_audio_entry(clip.speech, clip.labels.target)], RATE, rate)
        speech_end_s = len(audio) / rate
        if scenes and clip.scene:
            audio = mix(audio, resample(*scenes.read(clip.scene), rate), settings, clip.snr_db)
        yield Rendered(audio, clip.labels, speech_end_s, clip.snr_db, clip.extras)

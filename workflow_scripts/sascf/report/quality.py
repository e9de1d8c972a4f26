"""How well a codec keeps speech: mel distance, SI-SDR and STOI, each against the source."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

import numpy as np
from pystoi import stoi

from sascf.audio.encoding import decode
from sascf.audio.signal import Audio, resample
from sascf.audio.spectra import mel_filters, stft
from sascf.storage.records import Record

RATE = 16000  # of all measurements, so that a codec of a higher rate gains nothing by it
BEST_SI_SDR_DB = 100  # an exact copy would reach infinity
_FRAME, _HOP, _BANDS, _RANGE_DB = 1024, 256, 80, 80
_SHORTEST_FOR_STOI_S = 0.4  # it compares stretches of 384 ms


class Pair(NamedTuple):
    """An utterance before and after a codec: of one length, and at `RATE`."""

    source: Audio
    fake: Audio


class Quality(Record):
    """Means over the utterances, with their standard deviations."""

    codec: str
    mel_distance_db: float
    si_sdr_db: float
    stoi: float | None
    mel_distance_db_std: float | None
    si_sdr_db_std: float | None
    stoi_std: float | None
    utterances: int
    stoi_utterances: int  # it cannot judge a very short one


def read_pairs(sources: Sequence[Path], fakes: Sequence[Path]) -> list[Pair]:
    """From WAV files. An utterance counts once, though a health check repeats those of a very small corpus."""
    fake_of = {source.read_bytes(): fake.read_bytes() for source, fake in zip(sources, fakes, strict=True)}
    return [Pair(*(resample(*decode(content), RATE) for content in pair)) for pair in fake_of.items()]


def quality_of(codec: str, pairs: Sequence[Pair]) -> Quality:
    distances = [mel_distance_db(pair) for pair in pairs]
    ratios = [si_sdr_db(pair) for pair in pairs]
    scores = [score for score in map(intelligibility, pairs) if score is not None]
    return Quality(
        codec=codec,
        mel_distance_db=fmean(distances),
        si_sdr_db=fmean(ratios),
        stoi=fmean(scores) if scores else None,
        mel_distance_db_std=_spread(distances),
        si_sdr_db_std=_spread(ratios),
        stoi_std=_spread(scores),
        utterances=len(pairs),
        stoi_utterances=len(scores),
    )


def mel_distance_db(pair: Pair) -> float:
    """The mean absolute difference of two log-mel spectrograms, both floored 80 dB below the source's peak."""
    filters = mel_filters(RATE, _FRAME, _BANDS).T
    source, fake = (10 * np.log10(np.abs(stft(audio, _FRAME, _HOP)) ** 2 @ filters + 1e-20) for audio in pair)
    floor_db = source.max() - _RANGE_DB
    return float(np.abs(np.maximum(source, floor_db) - np.maximum(fake, floor_db)).mean())


def si_sdr_db(pair: Pair) -> float:
    """The scale-invariant signal-to-distortion ratio of Le Roux and others (2019), within ±100 dB."""
    source, fake = (audio.astype(np.float64) for audio in pair)
    if not source.any() or not fake.any():
        return -BEST_SI_SDR_DB
    target = source * (fake @ source) / (source @ source)
    distortion = fake - target
    with np.errstate(divide="ignore"):
        ratio_db = 10 * (np.log10(target @ target) - np.log10(distortion @ distortion))
    return float(np.clip(ratio_db, -BEST_SI_SDR_DB, BEST_SI_SDR_DB))


def intelligibility(pair: Pair) -> float | None:
    """STOI, or None if the source holds too little speech for it."""
    if len(pair.source) < _SHORTEST_FOR_STOI_S * RATE:
        return None
    with warnings.catch_warnings(action="error", category=RuntimeWarning):  # pystoi would warn, and return 1e-5
        try:
            return float(stoi(pair.source, pair.fake, RATE))
        except RuntimeWarning:
            return None


def _spread(values: Sequence[float]) -> float | None:
    return stdev(values) if len(values) > 1 else None

"""Finding which of a model's speaker ids is which speaker, from how well each resynthesises that speaker's speech."""

from collections.abc import Sequence

import numpy as np

from sascf.audio.signal import Audio
from sascf.errors import SascfError
from sascf.voices.catalogue import Match
from sascf.voices.spectra import log_mel, speech_frames

Distances = dict[int, dict[str, float]]  # for each id, in dB from each speaker


def timbre_distance_db(sources: Sequence[Audio], resyntheses: Sequence[Audio]) -> float:
    """The RMS difference of their average log-mel spectra over the sources' speech, whatever their levels."""
    differences = []
    for source, resynthesis in zip(sources, resyntheses, strict=True):
        levels = log_mel(source)
        differences.append((levels - log_mel(resynthesis))[speech_frames(levels)])
    return float(np.concatenate(differences).mean(axis=0).std())


def assign_ids(distances: Distances) -> dict[str, Match]:
    """A different id for each speaker, with the least total distance."""
    from scipy.optimize import linear_sum_assignment  # slow to import

    ids = sorted(distances)
    speakers = list(distances[ids[0]]) if ids else []
    if len(ids) < max(len(speakers), 2):
        raise SascfError(
            f"The base model has {len(ids)} speaker ids to choose from, which is too few. It is not the published "
            "file: delete it from the weights folder, so that it is downloaded."
        )
    by_speaker = np.array([[distances[each][speaker] for each in ids] for speaker in speakers])
    _, columns = linear_sum_assignment(by_speaker)
    matches = {}
    for speaker, own, column in zip(speakers, by_speaker, columns, strict=True):
        margin = np.delete(own, column).min() - own[column]
        matches[speaker] = Match(ids[column], round(float(own[column]), 3), round(float(margin), 3))
    return matches

"""Identical recordings, which must not land on both sides of a split."""

from collections import Counter
from collections.abc import Sequence

from sascf.corpora.recordings import Recording

_SHARE_OF_A_COPY = 0.5  # of a folder's recordings

_Content = tuple[str, int | None, int]


def without_copies(recordings: Sequence[Recording]) -> list[Recording]:
    """Each content once, in the same order.

    A speaker or location that mostly repeats another, as `p225 copy` does `p225`, is taken to be that other one, so its
    remaining recordings move there.
    """
    originals: dict[_Content, Recording] = {}
    for recording in sorted(recordings, key=_originality):
        originals.setdefault(_content(recording), recording)

    sizes = Counter(map(_owner, recordings))
    shared = Counter((_owner(recording), _owner(originals[_content(recording)])) for recording in recordings)
    same_as = {
        owner: other
        for (owner, other), count in shared.items()
        if owner != other and count >= _SHARE_OF_A_COPY * sizes[owner]
    }

    kept = []
    for recording in recordings:
        if originals[_content(recording)] is recording:
            owner = _owner(recording)
            while owner in same_as:  # it ends, since each step leads to a more original name
                owner = same_as[owner]
            kept.append(recording._replace(group=owner[0], location=owner[1]))
    return kept


def _content(recording: Recording) -> _Content:
    return recording.checksum, recording.offset, recording.frames


def _owner(recording: Recording) -> tuple[str, str]:
    return recording.group, recording.location


def _originality(recording: Recording) -> tuple[object, ...]:
    """Copying makes names longer."""
    return len(recording.group) + len(recording.location), _owner(recording), len(recording.file), recording.file

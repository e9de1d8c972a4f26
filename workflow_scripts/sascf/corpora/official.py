"""Official splits: what corpora call them, and the check that they share no speaker or location."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from sascf.errors import SascfError

if TYPE_CHECKING:
    from sascf.corpora.listing import Entry
    from sascf.corpora.recordings import Recording

TRAIN, VALIDATION, TEST = "train", "validation", "test"
_EVALUATION = "evaluation"  # the test split to some, and the validation split to others
_SPELLINGS = {
    TRAIN: ("train", "training", "trn"),
    VALIDATION: ("validation", "valid", "val", "dev", "devel", "development"),
    TEST: ("test", "testing", "tst"),
    _EVALUATION: ("eval", "evaluation", "evaluate"),
}
_NAMES_SHOWN = 5


def splits_named(names: Collection[str]) -> dict[str, str]:
    """The split that each of one corpus's names stands for, such as `dev-clean`. An unclear name is left out.

    `eval` is the test split, unless the corpus has a `test` and no other validation split.
    """
    meanings = {name: meaning for name in names if (meaning := _meaning(name))}
    evaluation = VALIDATION if TEST in meanings.values() and VALIDATION not in meanings.values() else TEST
    return {name: evaluation if meaning == _EVALUATION else meaning for name, meaning in meanings.items()}


def _meaning(name: str) -> str | None:
    words = {word.removesuffix("set") for word in re.findall("[a-z]+", name.lower())}
    meanings = [meaning for meaning, spellings in _SPELLINGS.items() if words.intersection(spellings)]
    return meanings[0] if len(meanings) == 1 else None


def with_open_splits_settled(entries: list[Entry], skipped: Counter[str]) -> list[Entry]:
    """Where only some entries have a split, the others are the train split if none is named, and else left out."""
    split_of = {_owner(entry): entry.split for entry in entries if entry.split}
    if not split_of:
        return entries
    names_train = TRAIN in split_of.values()
    settled = []
    for entry in entries:
        if entry.split:
            settled.append(entry)
        elif names_train or _owner(entry) in split_of:
            skipped["in none of the official splits"] += 1
        else:
            settled.append(entry._replace(split=TRAIN))
    return settled


def require_train(entries: Iterable[Entry], corpus: object) -> None:
    splits = {entry.split for entry in entries} - {""}
    if splits and TRAIN not in splits:
        raise SascfError(
            f"{corpus} has no train split, only {' and '.join(sorted(splits))}. Add one, or set official_splits: false."
        )


def require_disjoint(entries: Sequence[Entry] | Sequence[Recording], corpus: object) -> None:
    splits_of = defaultdict(set)
    for entry in entries:
        if entry.split:
            splits_of[_owner(entry)].add(entry.split)
    if shared := sorted(name for name, splits in splits_of.items() if len(splits) > 1):
        noun = "location" if entries[0].location else "speaker"
        shown = [f"{name} ({' and '.join(sorted(splits_of[name]))})" for name in shared[:_NAMES_SHOWN]]
        others = f" and {len(shared) - len(shown)} more" if len(shared) > len(shown) else ""
        raise SascfError(
            f"{corpus}: the official splits share a {noun}, which would flatter a detector: "
            f"{', '.join(shown)}{others}. Put each {noun} in one split, or set official_splits: false."
        )


def _owner(entry: Entry | Recording) -> str:
    """What splits keep apart: a scene's location, or else the speaker."""
    return entry.location or entry.group

"""The other columns of a corpus's table, under the names that they have in the dataset's rows."""

from collections.abc import Collection
from functools import cache

from sascf.corpora.recordings import Recording
from sascf.errors import SascfError

Extras = dict[str, str | None]

# What rows, plans, feature tables, exports and score tables call their own columns.
OWN_COLUMNS = frozenset(
    {"audio", "scene", "codec", "label", "condition", "id", "key", "speaker", "location", "speech_end", "snr_db"}
    | {"target", "split", "fold", "speech_file", "scene_file", "speech_start", "scene_start", "start", "stop"}
    | {"path", "task", "score"}
)


def extras_of(speech: Recording | None, scene: Recording | None) -> Extras:
    """A clip's extra cells, as text. All clips of one plan have the same names, in the same order.

    A name that is ours, or that both tables use, gets `speech_` or `scene_` in front.
    """
    of_speech, of_scene = speech.extras if speech else {}, scene.extras if scene else {}
    names = _names(tuple(of_speech), tuple(of_scene))
    return dict(zip(names, (*of_speech.values(), *of_scene.values()), strict=True))


@cache
def _names(of_speech: tuple[str, ...], of_scene: tuple[str, ...]) -> list[str]:
    taken = OWN_COLUMNS | set(of_speech) & set(of_scene)
    in_use = {*OWN_COLUMNS, *of_speech, *of_scene}
    return [
        _prefixed(name, prefix, in_use) if name in taken else name
        for prefix, names in (("speech", of_speech), ("scene", of_scene))
        for name in names
    ]


def _prefixed(name: str, prefix: str, in_use: Collection[str]) -> str:
    if (longer := f"{prefix}_{name}") in in_use:
        raise SascfError(
            f"The {prefix} table's column '{name}' cannot reach the rows: both '{name}' and '{longer}' are taken. "
            "Rename it in the table."
        )
    return longer

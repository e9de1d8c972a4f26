from collections import Counter, namedtuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sascf import SascfError
from sascf.corpora.recordings import Recording
from sascf.dataset.tasks.codec import plan as codec_plan
from sascf.dataset.windows import Windows

SHARES = {"train": 0.7, "validation": 0.1, "test": 0.2}


def windows():
    return Windows(10, 0, speech_levels=None, scene_levels=None)  # no recording here needs reading


def as_rows(clips):
    rows = [clip.as_row() for clip in clips]
    row = namedtuple("Row", rows[0])
    return [row(**each) for each in rows]


def make_plan(speech, scenes, clips, shares, seed):
    return as_rows(codec_plan.make_plan(speech, scenes, clips=clips, shares=shares, seed=seed, windows=windows()))


def speech(speakers, takes, seconds=3):
    return [
        Recording(f"s{s}/{t}", f"s{s}", "", seconds * 16000, 16000, "") for s in range(speakers) for t in range(takes)
    ]


def scenes(locations, takes):
    return [Recording(f"l{n}/{t}", f"scene{n % 3}", f"l{n}", 90, 9, "") for n in range(locations) for t in range(takes)]


@given(st.integers(3, 40), st.integers(3, 40), st.integers(3, 300), st.integers(0, 99))
def test_speakers_and_locations_never_cross_splits_or_folds(speakers, locations, clips, seed):
    plan = make_plan(speech(speakers, 4), scenes(locations, 3), clips, SHARES, seed)
    assert [clip.id for clip in plan] == list(range(clips)) and {clip.split for clip in plan} == set(SHARES)
    for field in ("speaker", "location"):
        assert len({(getattr(c, field), c.split, c.fold) for c in plan}) == len({getattr(c, field) for c in plan})
    assert all((clip.fold is None) == (clip.split != "train") and (clip.fold or 0) < 10 for clip in plan)
    for split in SHARES:
        for field in ("speaker", "speech_file"):
            counts = Counter(getattr(clip, field) for clip in plan if clip.split == split).values()
            assert max(counts) - min(counts) <= 1


def test_scenes_are_even_and_repeat_only_when_used_up():
    plan = make_plan(speech(40, 20), scenes(90, 20), 600, SHARES, 0)
    counts = Counter(clip.scene for clip in plan).values()
    assert len({clip.scene_file for clip in plan}) == 600 and max(counts) - min(counts) <= 4


def test_only_the_seed_and_the_recordings_matter():
    talks, places = speech(9, 3), scenes(9, 2)
    assert make_plan(talks, places, 30, SHARES, 1) == make_plan(talks[::-1], places[::-1], 30, SHARES, 1)
    assert make_plan(talks, places, 30, SHARES, 1) != make_plan(talks, places, 30, SHARES, 2)


@pytest.mark.parametrize(
    ("speakers", "locations", "message"), [(2, 5, "2 usable speakers"), (5, 2, "2 usable locations")]
)
def test_too_few_for_the_splits(speakers, locations, message):
    with pytest.raises(SascfError, match=message):
        make_plan(speech(speakers, 2), scenes(locations, 2), 9, SHARES, 0)

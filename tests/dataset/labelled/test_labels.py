"""No label is read the wrong way round without a word."""

import pytest

from sascf.dataset.labelled import open_labelled
from sascf.errors import SascfError
from tests.dataset.labelled.layouts import write_lines


@pytest.fixture
def opened(tmp_path):
    def open_table(labels, genuine=None, paths="{number}.wav", **columns):
        rows = zip(labels, *columns.values(), strict=True)
        lines = [",".join([paths.format(number=number), *row]) for number, row in enumerate(rows)]
        table = write_lines(tmp_path / "clips.csv", ",".join(["path", "label", *columns]), *lines)
        return open_labelled(table, genuine=genuine, labels_only=True)

    return open_table


@pytest.mark.parametrize(
    ("labels", "genuine", "expected"),
    [
        (["bona-fide", "Spoof", "REAL", "deepfake"], None, [1, 0, 1, 0]),
        (["fake", "fake"], None, [0, 0]),
        (["real", "fake"], "0", [1, 0]),  # the option was meant for other DATA
        (["0", "1", "1.0"], "0", [1, 0, 0]),
        (["1", "1"], "0", [0, 0]),
        (["1", "-1"], "1", [1, 0]),
        (["TRUE", "FALSE"], "false", [0, 1]),
        (["human", "ai"], "Human", [1, 0]),
        (["human", "spoof", "fake"], "human", [1, 0, 0]),
    ],
)
def test_stated_meanings(opened, labels, genuine, expected):
    data = opened(labels, genuine)
    assert list(data.rows["label"]) == expected and not data.notes


@pytest.mark.parametrize(
    ("labels", "genuine", "message"),
    [
        (["true", "false"], None, "--genuine VALUE"),
        (["1", "1", "-1"], None, "--genuine VALUE"),
        (["1", "2"], None, "--genuine VALUE"),
        (["human", "ai"], "person", "--genuine VALUE"),
        (["0", "1"], "real", "--genuine VALUE"),
        (["real", "fake"], "fake", "means fake"),
        (["real", "fake", "reel"], None, r"2\.wav is labelled 'reel'"),
        (["real", "fake", "1"], None, "labelled '1'"),
        (["real", "fake", ""], None, "labelled ''"),
        (["0", "0", "1", "1", "2"], None, "labelled '2'"),
        (["human", "ai", "ai", "humna"], "human", "labelled 'humna'"),
        (["human", "unknown"], "human", "labelled 'unknown'"),
    ],
)
def test_unclear_labels_are_refused(opened, labels, genuine, message):
    with pytest.raises(SascfError, match=message):
        opened(labels, genuine)


def test_numbers_alone_get_a_note(opened):
    for paths in ("{number}.wav", "deepfake/{number}.wav"):
        data = opened(["1", "1", "0.0"], paths=paths)
        assert list(data.rows["label"]) == [1, 1, 0] and "label 1 was read as genuine" in data.notes[0]


@pytest.mark.parametrize(
    "columns",
    [{"origin": ["x/real/1.wav", "x/FAKE/1.wav"]}, {"codec": ["real", "E"]}, {"condition": ["M_rf", "M_fr"]}],
)
def test_numbers_are_checked_against_other_columns(opened, columns):
    assert not opened(["1", "0"], **columns).notes
    with pytest.raises(SascfError, match="seems to count 0 as genuine"):
        opened(["0", "1"], **columns)
    assert list(opened(["0", "1"], "0", **columns).rows["label"]) == [1, 0]

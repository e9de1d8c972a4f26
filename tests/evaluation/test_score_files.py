import pytest

from sascf import SascfError
from sascf.evaluation.score_files import read_scores

KEY = "SAS_00112233445566ab"


@pytest.mark.parametrize(
    "text",
    [
        f"filename\tcm-score\n{KEY}\t-1.5\n",
        f"{KEY} - bonafide -1.5",
        f"\ufeffMy scores;\r\n\r\nKey;Score\r\n{KEY.lower()};-1,5\r\n;\r\n",
        f'key,score\n"{KEY}","-1,5"',
        f"{KEY}\t-1,5",
        f"{KEY}, -1.5",
        f"{KEY} -1,5",
        f"score list\n{KEY} -1.5",
        f"My score file\n{KEY} - bonafide -1.5",
        f"-1,5 {KEY}",
        f"file spoof score\n{KEY} 1 -1.5",
        f"My score file\nfile  score   spoof\n{KEY}\t -1.5 0",
        f"score\n{KEY} -1.5",
        f"run 1 of 2/{KEY}.flac,-1.5",
        f"score,file,label\n-1.5,{KEY},1",
        f"my files/{KEY}.flac,-15e-1",
    ],
)
def test_score_files_as_people_save_them(tmp_path, text):
    (tmp_path / "scores").write_text(text)
    assert read_scores(tmp_path / "scores", {KEY}) == {KEY: -1.5}


def test_a_score_must_be_finite(tmp_path):
    (tmp_path / "scores").write_text(f"{KEY} nan")
    with pytest.raises(SascfError, match="line 1: 'nan' is not a finite score"):
        read_scores(tmp_path / "scores", {KEY})


def test_two_numbers_need_a_header(tmp_path):
    (tmp_path / "scores").write_text(f"{KEY} -1.5 1")
    with pytest.raises(SascfError, match="which number is the score"):
        read_scores(tmp_path / "scores", {KEY})


def test_a_comma_that_could_mark_thousands_is_not_guessed(tmp_path):
    (tmp_path / "scores").write_text(f"{KEY};1,010")
    with pytest.raises(SascfError, match=r"line 1: '1,010'.*--decimal"):
        read_scores(tmp_path / "scores", {KEY})
    assert [read_scores(tmp_path / "scores", {KEY}, mark)[KEY] for mark in ".,"] == [1010, 1.01]


def test_an_unquoted_decimal_comma_between_commas_is_refused(tmp_path):
    (tmp_path / "scores").write_text(f"key,score\n{KEY},-1,5")
    with pytest.raises(SascfError, match="line 2: there are more cells"):
        read_scores(tmp_path / "scores", {KEY})


def test_an_unknown_key_under_the_header_is_not_skipped(tmp_path):
    (tmp_path / "scores").write_text(f"file,spoof,score\nother.wav,0,2\n{KEY},1,-1.5")
    with pytest.raises(SascfError, match=r"line 2: the dataset has no key other\.wav"):
        read_scores(tmp_path / "scores", {KEY})

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sascf import SascfError
from sascf.evaluation.keys import Keys
from sascf.evaluation.score_files import read_scores, write_scores

KEY = "SAS_00112233445566ab"


def keys(*names):
    return Keys(pd.DataFrame({"key": names}))


@pytest.fixture
def read(tmp_path):
    def read_text(text, *names, **options):
        (tmp_path / "scores").write_text(text)
        return read_scores(tmp_path / "scores", keys(*names), **options)

    return read_text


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
    assert read_scores(tmp_path / "scores", keys(KEY)).scores == [-1.5]


def test_a_score_must_be_finite(tmp_path):
    (tmp_path / "scores").write_text(f"{KEY} nan")
    with pytest.raises(SascfError, match="line 1: 'nan' is not a finite score"):
        read_scores(tmp_path / "scores", keys(KEY))


def test_two_numbers_need_a_header(tmp_path):
    (tmp_path / "scores").write_text(f"{KEY} -1.5 1")
    with pytest.raises(SascfError, match="which number is the score"):
        read_scores(tmp_path / "scores", keys(KEY))


def test_a_comma_that_could_mark_thousands_is_not_guessed(tmp_path):
    (tmp_path / "scores").write_text(f"{KEY};1,010")
    with pytest.raises(SascfError, match=r"line 1: '1,010'.*--decimal"):
        read_scores(tmp_path / "scores", keys(KEY))
    assert [read_scores(tmp_path / "scores", keys(KEY), mark).scores[0] for mark in ".,"] == [1010, 1.01]


def test_an_unquoted_decimal_comma_between_commas_is_refused(tmp_path):
    (tmp_path / "scores").write_text(f"key,score\n{KEY},-1,5")
    with pytest.raises(SascfError, match="line 2: there are more cells"):
        read_scores(tmp_path / "scores", keys(KEY))


def test_an_unknown_key_under_the_header_is_not_skipped(tmp_path):
    (tmp_path / "scores").write_text(f"file,spoof,score\nother.wav,0,2\n{KEY},1,-1.5")
    with pytest.raises(SascfError, match=r"line 2: the dataset has no key other\.wav"):
        read_scores(tmp_path / "scores", keys(KEY))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("LA_E_2 A07 spoof -2\nLA_E_1 - bonafide 1", ["LA_E_1", "LA_E_2"]),
        ("/data/flac/LA_E_1.flac 1\n/data/flac/LA_E_2.flac -2", ["LA_E_1", "LA_E_2"]),
        ("C:\\data\\real\\1.WAV;1\nC:\\data\\fake\\1.WAV;-2", ["real/1.wav", "fake/1.wav"]),
        ("1 -2\n0 1", ["0.wav", "1.wav"]),
        (",file,score\n0,1,-2\n1,0,1", ["0.wav", "1.wav"]),
        ("a 1\nb -2", ["real/a.wav", "fake/b.wav"]),
        ("my take 1.wav 1\nmy take 2.wav -2", ["my take 1.wav", "my take 2.wav"]),
        ("a.wav 1\na.mp3 -2", ["a.wav", "a.mp3"]),
        ("spk\tfilename\tcm-score\tasv-score\nS1\tE_1\t1\t7\nS1\tE_2\t-2\t7", ["E_1", "E_2"]),
    ],
)
def test_clips_are_found_as_other_peoples_code_names_them(read, text, names):
    assert read(text, *names).scores.tolist() == [1, -2]


def test_a_name_that_fits_two_clips_is_refused(read):
    with pytest.raises(SascfError, match=r"line 1: 1\.wav fits several clips"):
        read("1.wav 0.5", "real/1.wav", "fake/1.wav")


def test_a_file_of_the_same_name_in_another_folder_is_another_clip(read):
    with pytest.raises(SascfError, match="holds no scores of these clips"):
        read("fake/1.wav 0.5", "real/1.wav")


@pytest.mark.parametrize(("top", "line"), [("Run 1\n", "E_{} 0.5\n"), ("file spoof score\n", "E_{} 1 0.5\n")])
def test_unknown_keys_above_the_first_known_one_are_no_titles(read, top, line):
    text = top + "".join(map(line.format, range(300)))
    with pytest.raises(SascfError, match="line 2: the dataset has no key E_0"):
        read(text, "E_250")
    file = read(text, "E_250", skip_unknown=True)
    assert (file.scores.tolist(), file.unknown) == ([0.5], 299)


def test_json_lines_give_each_files_total(read):
    records = [
        {"file": "in/a.wav", "score": 9, "start": 0, "running_score": 9},
        {"file": "in/a.wav", "score": 1e-7, "verdict": "genuine"},
        {"file": "in/b.wav", "score": None, "verdict": "no verdict"},
        {"file": "in/c.wav", "score": None, "error": "in/c.wav is damaged."},
    ]
    file = read("\n".join(map(json.dumps, records)), "a.wav", "b.wav", "c.wav", "d.wav")
    np.testing.assert_array_equal(file.scores, [1e-7, 0, np.nan, np.nan])
    assert (file.without_verdict.tolist(), file.unreadable.tolist()) == ([0, 1, 0, 0], [0, 0, 1, 0])
    with pytest.raises(SascfError, match="line 2 is not a JSON object"):
        read(json.dumps(records[1]) + '\n{"file": "in/b.w', "a.wav", "b.wav")


@given(
    st.lists(st.text("ab1 ,;|\t\"'=-./é{", min_size=1).filter(lambda key: key == key.strip()), min_size=1, unique=True)
)
def test_what_is_written_is_read_back(tmp_path_factory, names):
    path, scores = tmp_path_factory.mktemp("scores") / "scores.tsv", np.arange(len(names)) / 4 - 1
    write_scores(path, pd.DataFrame({"key": names, "score": scores}))
    np.testing.assert_array_equal(read_scores(path, keys(*names)).scores, scores)

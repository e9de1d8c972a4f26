import gzip
import json
import os
import shutil

import pandas as pd
import pytest

from sascf import SascfError
from sascf.corpora import described
from sascf.corpora.settings import Scenes
from sascf.dataset.extras import extras_of
from sascf.dataset.splits import official_splits, split_locations
from tests.corpora.scanning import Scanned, write_table
from tests.signals import noise, save

SHARES = {"train": 0.6, "validation": 0.2, "test": 0.2}
ROWS = [
    {"path": "audio/0.wav", "speaker": "007", "split": "train", "start": 0.125, "end": 0.5, "age": 31, "note": "a, b"},
    {"path": "audio/0.wav", "speaker": "ann", "split": "dev", "start": 0.5, "end": None, "age": 40, "note": None},
    {"path": "audio/1.wav", "speaker": "bob", "split": "eval", "start": None, "end": None, "age": 7, "note": "é"},
]


@pytest.fixture
def folder(tmp_path):
    for number in range(10):
        save(tmp_path / f"corpus/audio/{number}.wav", noise(1, 8000, number), 8000)
    return tmp_path / "corpus"


def scanned_text(folder, text, name="t.csv", **options):
    (folder / name).write_text(text)
    return Scanned(folder / name, **options)


def scanned_splits(folder, *splits, **options):
    rows = [{"path": f"audio/{n}.wav", "speaker": f"s{n}", "split": split} for n, split in enumerate(splits)]
    return Scanned(write_table(folder / "t.csv", rows), **options)


def test_a_table_says_who_speaks_where(folder):
    found = Scanned(write_table(folder / "t.csv", ROWS))
    assert [(r.file, r.group, r.split, r.excerpt().start, r.excerpt().stop, r.extras) for r in found.recordings] == [
        ("audio/0.wav", "007", "train", 1000, 4000, {"age": "31", "note": "a, b"}),
        ("audio/0.wav", "ann", "validation", 4000, 8000, {"age": "40", "note": None}),
        ("audio/1.wav", "bob", "test", 0, 8000, {"age": "7", "note": "é"}),
    ]
    assert found.summary.endswith("Official splits: test 1, train 1, validation 1. Extra columns: age, note.")


def without_nulls(frame, path):
    lines = (json.dumps({name: cell for name, cell in row.items() if cell is not None}) for row in ROWS)
    path.write_bytes(gzip.compress("\n\n".join(lines).encode()))


def as_a_spreadsheet_saves_it(frame, path):
    frame = frame.assign(path=".\\" + frame["path"].str.replace("/", "\\"), split=frame["split"].str.upper())
    text = frame.rename(columns=str.title).to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    path.write_text(f"\ufeffMy corpus;;\r\n{text};;;\r\n{text.splitlines()[0]}\r\n", newline="")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.tsv", lambda frame, path: frame.to_csv(path, sep="\t")),  # with its nameless index
        ("t.parquet", lambda frame, path: frame.assign(audio=b"RIFF").iloc[[2, 0, 1]].to_parquet(path)),
        ("t.jsonl", lambda frame, path: frame.to_json(path, orient="records", lines=True)),
        ("t.jsonl.gz", without_nulls),
        ("backwards.csv", lambda frame, path: frame.iloc[::-1, ::-1].to_csv(path, index=False)),
        ("absolute.csv", lambda frame, path: frame.assign(path=f"{path.parent}/" + frame["path"]).to_csv(path)),
        ("excel.csv", as_a_spreadsheet_saves_it),
    ],
)
def test_every_form_of_a_table_gives_the_same_recordings(folder, name, write):
    write(pd.DataFrame(ROWS), folder / name)
    assert Scanned(folder / name).recordings == Scanned(write_table(folder / "t.csv", ROWS)).recordings


def test_audio_that_lies_elsewhere_keeps_its_names_when_it_moves(folder, tmp_path):
    (tmp_path / "lists").mkdir()
    found = []
    for audio in (folder, shutil.copytree(folder, tmp_path / "another/disk")):
        rows = [row | {"path": audio / row["path"]} for row in ROWS]
        found.append(Scanned(write_table(tmp_path / "lists/t.csv", rows)))
    assert found[0].recordings == found[1].recordings and found[1].reader.root == tmp_path / "another/disk/audio"


def test_a_start_goes_with_a_duration_and_a_duration_alone_is_a_remark(folder):
    found = scanned_text(folder, "path,speaker,start,duration\naudio/0.wav,ann,0.5,0.25\naudio/1.wav,ann,,0.25")
    assert [(r.offset, r.frames) for r in found.recordings] == [(4000, 2000), (None, 8000)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,speaker\naudio/0.wav,ann", "no header with the columns path, speaker"),
        ("path,speaker\n", "holds no table recordings"),
        ("path,speaker,Age,age\naudio/0.wav,ann,1,2", "two columns named 'age'"),
        ("path,speaker\naudio/0.wav,", "line 2: audio/0.wav has no speaker"),
        ("path,speaker\naudio/0.wav,ann\n,bob", "line 3 has no path"),
        ("path,speaker\ns3://bucket/0.wav,ann", "line 2: s3://bucket/0.wav is a URL"),
        ("path,speaker\n0.wav,ann", "None of the files .*corpus/0.wav"),
        ("path,speaker\naudio/0.wav,ann\naudio/0.wav,bob", "lists audio/0.wav twice"),
        ("path,speaker,start,end\naudio/0.wav,ann,0.5,0.5", "line 2: no segment can go from 0.5 s to 0.5 s"),
        ("path,speaker,start\naudio/0.wav,ann,-1", "line 2: no segment"),
        ("path,speaker,start,duration\naudio/0.wav,ann,0.5,0", "line 2: no segment"),
        ("path,speaker,start\naudio/0.wav,ann,0:01", "line 2: the start '0:01' is not a plain number"),
        ("path;speaker;start\naudio/0.wav;ann;1,250", "the start '1,250' is not a plain number"),
        ("path,speaker,offset,duration\naudio/0.wav,ann,0.5,0.2", "'offset', but no 'start'"),
        ("path,speaker,start,stop\naudio/0.wav,ann,0,4000", "'stop', but no 'end'"),
        ("path,speaker,split\naudio/0.wav,ann,holdout", "line 2: 'holdout' is no known split"),
        ("path,speaker,split\naudio/0.wav,ann,test\naudio/1.wav,bob,dev", "no train split, only test and validation"),
        ("path,speaker,split\naudio/0.wav,ann,train\ngone.wav,bob,test", "test split is usable.*gone.wav, is missing"),
    ],
)
def test_a_faulty_table_is_refused_with_the_cause(folder, text, message):
    with pytest.raises(SascfError, match=message):
        scanned_text(folder, text)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.jsonl", '{"path": "audio/0.wav", "speaker": "ann"}\n{"path": ', "line 2 is not one whole JSON object"),
        ("t.json", '[{"path": "audio/0.wav", "speaker": "ann"}]', "as JSON lines"),
        ("t.jsonl", '{"file": "audio/0.wav", "speaker": "ann"}', "line 1 has no column 'path', only file, speaker"),
        ("t.jsonl.gz", "{}", "is damaged"),
        ("t.parquet", "path,speaker", "cannot be read as Parquet"),
    ],
)
def test_other_formats_name_their_faults(folder, name, text, message):
    with pytest.raises(SascfError, match=message):
        scanned_text(folder, text, name)


def test_rows_past_the_limit_are_refused(folder, monkeypatch):
    monkeypatch.setattr(described, "MOST_ROWS", 2)
    with pytest.raises(SascfError, match="line 4 is past the limit of 2 rows"):
        Scanned(write_table(folder / "t.csv", ROWS))


def test_every_row_that_cannot_be_used_is_counted(folder):
    os.mkfifo(folder / "pipe.wav")
    (folder / "notes.txt").write_text("no sound")
    files = ("audio/0.wav", "audio/0.wav", "gone.wav", "pipe.wav", "audio", "notes.txt")
    found = Scanned(write_table(folder / "t.csv", [{"path": file, "speaker": "ann"} for file in files]))
    reasons = {"gone.wav": "missing", "pipe.wav": "not a file", "audio": "not a file", "notes.txt": "not audio"}
    assert found.unusable == reasons and found.skipped == {"an identical copy of another recording": 1}


@pytest.mark.parametrize(
    ("names", "splits"),
    [
        (("Training", "valid", "TEST"), ("train", "validation", "test")),
        (("train-clean-100", "dev_other", "test-clean"), ("train", "validation", "test")),
        (("train", "val", "eval"), ("train", "validation", "test")),
        (("train", "eval"), ("train", "test")),
        (("train", "eval", "test"), ("train", "validation", "test")),
        (("trainset", "dev93", "eval92", "test"), ("train", "validation", "test", "test")),
        (("", "", "test"), ("train", "train", "test")),
        (("", ""), ("", "")),
    ],
)
def test_the_spellings_of_splits(folder, names, splits):
    assert tuple(recording.split for recording in scanned_splits(folder, *names).recordings) == splits


def test_rows_outside_the_official_splits_are_left_out(folder):
    found = scanned_splits(folder, "train", "", "test")
    assert [r.group for r in found.recordings] == ["s0", "s2"]
    assert found.skipped == {"in none of the official splits": 1}
    found = scanned_text(folder, "path,speaker,split\naudio/0.wav,ann,test\naudio/1.wav,ann,\naudio/2.wav,bob,")
    assert [(r.group, r.split) for r in found.recordings] == [("ann", "test"), ("bob", "train")]


@pytest.mark.parametrize("last_two", SHARES)
def test_a_split_that_is_not_named_is_cut_from_train(folder, last_two):
    split_of = official_splits(scanned_splits(folder, *["train"] * 8, last_two, last_two).recordings, SHARES, seed=0)
    assert tuple(list(split_of.values()).count(split) for split in SHARES) == (6, 2, 2)
    assert last_two == "train" or split_of["s8"] == split_of["s9"] == last_two


def test_too_small_a_train_split_is_refused(folder):
    with pytest.raises(SascfError, match="train split has 1 usable speakers, too few for train and validation"):
        official_splits(scanned_splits(folder, "train", "test", "test").recordings, SHARES, seed=0)


def test_splits_that_share_a_speaker_are_refused_by_name(folder):
    text = "path,speaker,split\naudio/0.wav,ann,train\naudio/1.wav,ann,train\naudio/2.wav,Ann,test\naudio/3.wav,bob,dev"
    with pytest.raises(SascfError, match=r"share a speaker.*: ann \(test and train\)\. .*official_splits: false"):
        scanned_text(folder, text)
    recordings = scanned_text(folder, text, official_splits=False).recordings
    assert [(r.group, r.split) for r in recordings[1:]] == [("ann", ""), ("ann", ""), ("bob", "")]
    assert extras_of(recordings[3], None) == {"speech_split": "dev"}


def test_a_speaker_who_is_a_copy_cannot_cross_the_splits(folder):
    shutil.copy(folder / "audio/0.wav", folder / "copy.wav")
    with pytest.raises(SascfError, match=r"same recordings count as one.*ann \(test and train\)"):
        scanned_text(folder, "path,speaker,split\naudio/0.wav,ann,train\ncopy.wav,anna,test\naudio/1.wav,anna,test")


def test_a_file_of_scenes_is_its_own_location_unless_the_table_names_one(folder):
    text = "path,scene,location,split,start,end\naudio/0.wav,park,,train,0,0.5\naudio/1.wav,bus,line 7,train,,\n"
    found = scanned_text(folder, text + "audio/2.wav,bus,line 9,test,,", section=Scenes)
    assert [r.location for r in found.recordings] == ["audio/0.wav", "line 7", "line 9"]
    locations = split_locations(found.recordings, SHARES, seed=0)
    assert locations["test"] == ["line 9"] and len(locations["train"]) == len(locations["validation"]) == 1
    with pytest.raises(SascfError, match=r"share a location.*audio/0\.wav \(test and train\)"):
        scanned_text(folder, text + "audio/0.wav,park,,test,0.5,1", section=Scenes)


def test_extra_columns_never_take_a_name_that_is_in_use(folder):
    [speech] = scanned_text(folder, "path,speaker,Label,device,Home Town\naudio/0.wav,ann,x,phone,Ely").recordings
    [scene] = scanned_text(folder, "path,scene,device,speaker\naudio/1.wav,bus,zoom,", section=Scenes).recordings
    cells = {"speech_device": "phone", "home_town": "Ely", "speech_label": "x", "scene_device": "zoom"}
    assert extras_of(speech, scene) == cells | {"scene_speaker": None}
    [speech] = scanned_text(folder, "path,speaker,id,speech_id\naudio/0.wav,ann,1,2").recordings
    with pytest.raises(SascfError, match="both 'id' and 'speech_id' are taken"):
        extras_of(speech, None)


@pytest.mark.parametrize("spelling", ["ZOË", "zoe\u0308", "zoë\0"])
def test_a_name_is_one_speaker_however_it_is_stored(folder, spelling):
    with pytest.raises(SascfError, match="share a speaker"):
        scanned_text(folder, f"path,speaker,split\naudio/0.wav,zoë,train\naudio/1.wav,{spelling},test\n")

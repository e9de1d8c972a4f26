"""Every kind of DATA, as its publishers ship it."""

import json
import pickle
import shutil

import datasets
import numpy as np
import pandas as pd
import pytest

from sascf.audio.signal import UnusableAudio
from sascf.dataset.labelled import LabelledAudio, open_labelled
from sascf.errors import SascfError
from tests.builds import rows_of, sound_of
from tests.dataset.labelled.layouts import flac, numbers_heard, save_sounds, sound, write_lines, write_parquet

PROTOCOLS = {
    "2019 LA": (["LA_0079 LA_T_1 - - bonafide", "LA_0080 LA_T_2 - A01 spoof"], {"speaker": "LA_0080", "attack": "A01"}),
    "2019 PA": (["PA_0079 PA_T_1 aaa - bonafide", "PA_0079 PA_T_2 abc AA spoof"], {"environment": "abc"}),
    "2021 LA": (
        ["LA_9 LA_E_1 none - bonafide bonafide notrim eval", "LA_9 LA_E_2 alaw ita_tx A07 spoof notrim progress"],
        {"codec": "alaw", "channel": "ita_tx", "attack": "A07", "subset": "progress"},
    ),
    "2021 DF": (
        [
            "TEF2 DF_E_1 low_m4a vcc2020 bonafide bonafide notrim eval bonafide - - - -",
            "TEF2 DF_E_2 mp3m4a vcc2020 Task1-team20 spoof notrim eval neural_vocoder Task1 team20 FF E",
        ],
        {"codec": "mp3m4a", "source": "vcc2020", "attack": "Task1-team20", "vocoder": "neural_vocoder"},
    ),
    "5": (
        ["E_1607 E_0001 M C05 2 E_0009 - bonafide bonafide -", "E_1607 E_0002 F - 0 - AC1 A26 spoof -"],
        {"gender": "F", "codec": "none", "attack_tag": "AC1", "attack": "A26"},
    ),
}


@pytest.mark.parametrize("edition", PROTOCOLS)
@pytest.mark.parametrize("place", ["", "flac", "ASVspoof_eval/flac_E"])
def test_asvspoof_protocols(tmp_path, edition, place):
    lines, fake = PROTOCOLS[edition]
    keys = [line.split()[1] for line in lines]
    save_sounds(tmp_path / "audio" / place, [f"{key}.flac" for key in keys])
    data = open_labelled(write_lines(tmp_path / "protocol.txt", *lines), audio=tmp_path / "audio")
    assert list(data.rows["key"]) == keys and list(data.rows["label"]) == [1, 0] and not data.notes
    assert fake.items() <= dict(data.rows.iloc[1]).items() and pd.isna(data.rows["attack"][0])
    assert numbers_heard(data) == [0, 1]


def test_a_protocol_needs_its_audio_only_to_read_it(tmp_path):
    protocol = write_lines(tmp_path / "ASVspoof2019.LA.cm.dev.trl.txt", *PROTOCOLS["2019 LA"][0])
    assert len(open_labelled(protocol, labels_only=True, split="validation")) == 2
    with pytest.raises(SascfError, match="--audio DIR"):
        open_labelled(protocol)
    with pytest.raises(SascfError, match="not divided into splits"):
        open_labelled(protocol, labels_only=True, split="train")
    save_sounds(tmp_path / "audio", ["one/LA_T_1.wav"])
    data = open_labelled(protocol, audio=tmp_path / "audio")
    assert numbers_heard(data.only([0])) == [0]
    with pytest.raises(UnusableAudio, match=r"LA_T_2\.wav is missing"):
        data.read(1)
    save_sounds(tmp_path / "audio", ["two/LA_T_1.flac"])
    with pytest.raises(SascfError, match=r"both one/LA_T_1\.wav and two/LA_T_1\.flac"):
        open_labelled(protocol, audio=tmp_path / "audio")


@pytest.mark.parametrize("is_replayed", [False, True])
def test_the_subsets_of_2021_are_its_splits(tmp_path, is_replayed):
    replays = [
        "PA_9 LA_E_1 R3 M3 D4 - - - - bonafide notrim eval",
        "PA_9 LA_E_2 R3 M3 d4 r1 m1 s4 c4 spoof trim progress",
    ]
    protocol = write_lines(tmp_path / "trial_metadata.txt", *(replays if is_replayed else PROTOCOLS["2021 LA"][0]))
    for split, key in {"test": "LA_E_1", "EVAL": "LA_E_1", "progress": "LA_E_2"}.items():
        assert list(open_labelled(protocol, split=split, labels_only=True).rows["key"]) == [key]


@pytest.mark.parametrize("separator", [" ", "\t", "  ", ",", ";"])
def test_a_protocol_as_people_save_it(tmp_path, separator):
    clean = PROTOCOLS["2019 LA"][0]
    lines = ["My trials of 2019", "", "speaker file - attack key", clean[0], "", clean[1].replace("spoof", "SPOOF\r")]
    saved = write_lines(tmp_path / "saved.txt", *(line.replace(" ", separator) for line in lines))
    expected = open_labelled(write_lines(tmp_path / "clean.txt", *clean), labels_only=True)
    pd.testing.assert_frame_equal(open_labelled(saved, labels_only=True).rows, expected.rows)


@pytest.mark.parametrize(
    ("first", "message"),
    [("LA_1 LA_T_0 - spoof", "line 1: there are 4 cells"), ("LA_1 LA_T_0 - A01 spof", "LA_T_0 is labelled 'spof'")],
)
def test_a_faulty_first_line_is_no_title(tmp_path, first, message):
    with pytest.raises(SascfError, match=message):
        open_labelled(write_lines(tmp_path / "protocol.txt", first, *PROTOCOLS["2019 LA"][0]), labels_only=True)


def test_in_the_wild(tmp_path):
    save_sounds(tmp_path, ["0.wav", "1.wav"])
    meta = write_lines(tmp_path / "meta.csv", "file,speaker,label", "1.wav,Ann Lee,spoof", '0.wav,"Bob, Jr.",bona-fide')
    for data in (open_labelled(meta), open_labelled(tmp_path)):
        assert list(data.rows["label"]) == [0, 1] and list(data.column("Speaker")) == ["Ann Lee", "Bob, Jr."]
        assert numbers_heard(data) == [1, 0]


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    save_sounds(tmp_path, ["a/1.wav", "a/2.flac", "3.wav"])
    header = "Path;Label;Take No;Split;Speech End;"
    lines = [
        r"a\1.wav;Real;007;Train;0,5;",
        ";;;;;",
        header,
        "a/2.flac; FAKE ;;dev;;",
        f"{tmp_path}/3.wav;fake;9;Eval;2;",
    ]
    data = open_labelled(write_lines(tmp_path / "clips.csv", "\ufeffOur clips", header, *lines))
    assert list(data.rows["label"]) == [1, 0, 0] and numbers_heard(data) == [0, 1, 2]
    assert list(data.rows["take_no"].fillna("none")) == ["007", "none", "9"]
    assert list(data.rows["split"]) == ["train", "validation", "test"]
    np.testing.assert_array_equal(data.rows["speech_end"], [0.5, np.nan, 2])


def test_splits_are_never_merged(tmp_path):
    def keys_by_split(names, *asked):
        table = write_lines(tmp_path / "clips.csv", "path,label,split", *(f"{name},real,{name}" for name in names))
        return [list(open_labelled(table, labels_only=True, split=split).rows["key"]) for split in asked]

    assert keys_by_split(["train", "eval", "test"], "validation", "test") == [["eval"], ["test"]]
    assert keys_by_split(["test-seen", "test-unseen"], "test-seen", "test") == [
        ["test-seen"],
        ["test-seen", "test-unseen"],
    ]
    with pytest.raises(SascfError, match="Choose from train, test"):
        keys_by_split(["train", "test"], "dev")


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["path,label"], "lists no clips"),
        (["path,label", "a.wav,real", "a.wav,fake"], r"'a\.wav' more than once"),
        (["path,label", ",real"], "rows with no file"),
        (["path,label,Label", "a.wav,real,fake"], "two columns named 'label'"),
        (["path,label,speech_end", "a.wav,real,soon"], "'soon' is no number"),
        (["path,score", "a.wav,3"], "no header with the columns path and label"),
        (["path,generator,kind", "a.wav,real,real", "b.wav,x,tts", "c.wav,y,tts"], "no header with the columns"),
        (["path,label", "a.wav,real"], r"such as a\.wav, is not in"),
        ([], "no header with the columns path and label"),
    ],
)
def test_a_faulty_table(tmp_path, lines, message):
    with pytest.raises(SascfError, match=message):
        open_labelled(write_lines(tmp_path / "clips.csv", *lines))


def test_class_folders(tmp_path):
    save_sounds(tmp_path, ["FAKE/tts/a/1.wav", "Real/1.flac", "other/1.wav"])
    write_lines(tmp_path / "Real/notes.txt", "no audio")
    data = open_labelled(tmp_path)
    assert list(data.rows["key"]) == ["FAKE/tts/a/1.wav", "Real/1.flac"] and list(data.rows["label"]) == [0, 1]
    assert data.rows["folder"][0] == "tts" and numbers_heard(data) == [0, 1]
    assert "not audio: 1" in data.notes[0] and "(folders or recordings): 1" in data.notes[0]


def test_class_folders_in_each_split(tmp_path):
    save_sounds(tmp_path, ["training/real/1.wav", "training/fake/1.wav", "testing/fake/1.wav", "testing/real/1.wav"])
    data = open_labelled(tmp_path, split="test")
    assert numbers_heard(data) == [2, 3] and list(data.rows["label"]) == [0, 1]


def test_the_published_layout(tmp_path):
    for first, (condition, codec, label) in enumerate([("M_ff", "A", 0), ("M_rr", "real", 1)]):
        columns = {"scene": ["bus"] * 2, "codec": [codec] * 2, "label": [label] * 2, "condition": [condition] * 2}
        write_parquet(tmp_path / condition / codec / "all-00000.parquet", map(sound, (first, first + 2)), columns)
    data = open_labelled(tmp_path)
    assert list(data.rows) == ["key", "label", "scene", "codec", "condition"] and not data.notes
    assert data.rows["key"][3] == "M_rr/real/all-00000.parquet#1" and numbers_heard(data) == [0, 2, 1, 3]
    for part in (open_labelled(tmp_path, conditions=["m_rr"]), open_labelled(tmp_path / "M_rr")):
        assert numbers_heard(part) == [1, 3]


@pytest.mark.parametrize("names", [["real", "fake"], ["spoof", "bonafide"]])
def test_the_hubs_class_names_decide(tmp_path, names):
    features = datasets.Features(audio=datasets.Audio(decode=False), label=datasets.ClassLabel(names=names))
    audio = [{"bytes": flac(sound(number)), "path": None} for number in range(2)]
    rows = datasets.Dataset.from_dict({"audio": audio, "label": [0, 1]}).cast(features)
    rows.to_parquet(tmp_path / "test-00000-of-00001.parquet")
    data = open_labelled(tmp_path, split="test")
    assert list(data.rows["label"]) == ([1, 0] if names[0] == "real" else [0, 1]) and not data.notes
    assert numbers_heard(data) == [0, 1] and not data.stores[0].is_compressed


def test_a_table_in_parquet(tmp_path):
    save_sounds(tmp_path, ["1.wav", "2.wav"])
    pd.DataFrame({"path": ["2.wav", "1.wav"], "label": ["real", "fake"]}).to_parquet(tmp_path / "clips.parquet")
    assert numbers_heard(open_labelled(tmp_path / "clips.parquet")) == [1, 0]


def test_a_table_in_json_lines(tmp_path):
    save_sounds(tmp_path, ["1.wav", "2.wav"])
    rows = [{"file_name": "2.wav", "label": "real"}, {"File Name": "1.wav", "label": "fake", "take": 7}]
    write_lines(tmp_path / "metadata.jsonl", *map(json.dumps, rows))
    data = open_labelled(tmp_path)
    assert numbers_heard(data) == [1, 0] and list(data.rows["take"].fillna("none")) == ["none", "7"]
    for lines in ([], ['{"file_name": "1.wav", "class": "real"}']):
        with pytest.raises(SascfError, match="columns path and label"):
            open_labelled(write_lines(tmp_path / "metadata.jsonl", *lines))
        with pytest.raises(SascfError, match="no labelled audio that sascf knows"):
            open_labelled(tmp_path)


def test_a_dataset_and_its_parts(built):
    stored = {row["key"]: row for name in ("M_rr", "M_ff", "rvc") for row in rows_of(built.dataset, name)}
    assert "rvc" not in set(open_labelled(built.results).rows["condition"])
    for data, conditions in (
        (open_labelled(built.dataset, split="test", conditions=["m_rr", "M_ff"]), {"M_rr", "M_ff"}),
        (open_labelled(built.dataset / "rvc", split="test"), {"rvc"}),
    ):
        wanted = [row for row in stored.values() if row["split"] == "test" and row["condition"] in conditions]
        assert sorted(data.rows["key"]) == sorted(row["key"] for row in wanted)
        for row, (audio, rate) in zip(data.rows.itertuples(), data, strict=True):
            assert (row.label, row.speaker, rate) == (stored[row.key]["label"], stored[row.key]["speaker"], 16000)
            assert np.array_equal(audio, sound_of(stored[row.key]))


def test_a_shard_that_is_not_the_listed_one(built, tmp_path):
    dataset = shutil.copytree(built.dataset, tmp_path / "dataset")
    data = open_labelled(dataset / "M_ff/GL", split="train")
    assert data.fingerprint(0) == open_labelled(built.dataset / "M_ff/GL", split="train").fingerprint(0)
    shutil.copy(dataset / "M_ff/GL/test-00000.parquet", dataset / "M_ff/GL/train-00000.parquet")
    with pytest.raises(SascfError, match="changed after its labels were read"):
        data.read(0)
    with pytest.raises(SascfError, match="not the shard that the dataset's manifest lists"):
        open_labelled(dataset)


def test_an_export_equals_its_dataset(built, tmp_path, command):
    assert command("export", built.dataset, "--out", tmp_path)[0] == 0
    original = open_labelled(built.dataset, split="test")
    original = original.only(original.rows["key"].argsort())
    exported = open_labelled(tmp_path, split="eval")
    columns = list(original.rows)
    pd.testing.assert_frame_equal(exported.rows[columns], original.rows, check_dtype=False)
    for data in (exported, *(open_labelled(tmp_path / name) for name in ("eval.keys.tsv", "eval.protocol.txt"))):
        assert list(data.rows["label"]) == list(original.rows["label"]) and not data.notes
        assert np.array_equal(data.read(5)[0], original.read(5)[0])
    with pytest.raises(SascfError, match="both hold the clip SAS_"):
        LabelledAudio.join([original, exported])
    (tmp_path / "metadata.csv").unlink()
    with pytest.raises(SascfError, match="unfinished export"):
        open_labelled(tmp_path)


def test_an_export_of_format_1(tmp_path):
    write_lines(tmp_path / "export.json", json.dumps({"format": 1, "shards": []}))
    write_lines(tmp_path / "train.protocol.txt", "ann SAS_1 - - bonafide")
    write_lines(tmp_path / "eval.protocol.txt", "bob SAS_2 - M_fr.E@1.5 spoof")
    save_sounds(tmp_path, ["train/flac/SAS_1.flac", "eval/flac/SAS_2.flac"])
    data = open_labelled(tmp_path)
    assert numbers_heard(data) == [0, 1] and list(data.rows["split"]) == ["train", "test"]
    assert list(data.rows.loc[1, ["label", "condition", "codec"]]) == [0, "M_fr", "E@1.5"]
    assert "cannot tell M_rr from M_rf" in data.notes[0]
    write_lines(tmp_path / "export.json", json.dumps({"format": 99}))
    with pytest.raises(SascfError, match="newer sascf"):
        open_labelled(tmp_path)


def test_joining_and_choosing(tmp_path):
    save_sounds(tmp_path, ["a/fake/1.wav", "a/real/1.wav", "b/fake/1.wav", "b/real/2.wav"])
    first, second = open_labelled(tmp_path / "a"), open_labelled(tmp_path / "b")
    joined = LabelledAudio.join([first, second])
    assert list(joined.rows["key"])[1:] == ["real/1.wav", f"{tmp_path}/b:fake/1.wav", "real/2.wav"]
    assert numbers_heard(pickle.loads(pickle.dumps(joined.only([3, 0, 2]).only([True, False, True])))) == [3, 2]
    assert len({joined.fingerprint(position) for position in range(4)}) == 4 and not len(joined.only([]))
    before = first.fingerprint(1)
    save_sounds(tmp_path, ["a/real/1.wav"])
    assert first.fingerprint(1) != before
    with pytest.raises(SascfError, match="both hold the clip"):
        LabelledAudio.join([first, open_labelled(tmp_path / "b/../a")])


def test_a_few_clips_of_many_pickle_small(tmp_path):
    lines = (f"LA_{number % 50} LA_E_{number} - A{number % 9} spoof" for number in range(60_000))
    data = open_labelled(write_lines(tmp_path / "protocol.txt", *lines), labels_only=True)
    assert data.rows["key"].iloc[-1] == "LA_E_59999" and len(pickle.dumps(data.only(range(100, 120)))) < 5000


def test_real_demo_pages(real_data):
    if not (real_data / "wild").exists():
        pytest.skip("the real recordings lack wild/")
    data, table = open_labelled(real_data / "wild/labels.csv"), pd.read_csv(real_data / "wild/labels.csv")
    assert list(data.rows["label"]) == list(table["label"] != "spoof") and data.read(len(data) - 1)[1] == 16000

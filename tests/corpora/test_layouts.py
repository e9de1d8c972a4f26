"""Folders as people have them. Listing reads only names, so the files are empty."""

import os
import subprocess
import sys

import pytest

from sascf import SascfError
from sascf.corpora.registry import list_corpus
from sascf.corpora.settings import Scenes, Speech

READERS = {"train-clean-100": ("19", "26"), "dev-other": ("116",), "test-clean": ("61", "121")}
LIBRISPEECH = {
    f"LibriSpeech/{subset}/{reader}/{chapter}/{reader}-{chapter}-0000.flac": reader
    for subset, readers in READERS.items()
    for reader in readers
    for chapter in (198, 227)
}
LIBRITTS = {
    f"LibriTTS/{subset}/{reader}/{chapter}/{reader}_{chapter}_000001_000002.wav": reader
    for subset, readers in READERS.items()
    for reader in readers
    for chapter in (198, 227)
}
TIMIT = {
    f"TIMIT/{folder}/SA1.WAV": folder[-5:]
    for folder in ("TRAIN/DR1/FCJF0", "TRAIN/DR1/MCPM0", "TRAIN/DR2/FAEM0", "TEST/DR1/FAKS0")
}
VALIDATED = (
    "client_id\tpath\tsentence\tup_votes\n"
    'aa1\tcommon_voice_en_1.mp3\t"An open quotation\t2\n'
    "bb2\tcommon_voice_en_2.mp3\tYes, no; maybe\t2\n"
    'aa1\tcommon_voice_en_3.mp3\tIt ends"\t2\n'
    "cc3\tcommon_voice_en_9.mp3\tNot unpacked\t2\n"
)


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def listed(path, kind=Speech, corpus="folder"):
    return list_corpus(kind(corpus=corpus, path=path), path, "key")


def speakers(path):
    listing = listed(path)
    return {listing.root / entry.file: entry.group for entry in listing.entries}


@pytest.mark.parametrize("corpus", [LIBRISPEECH, LIBRITTS, TIMIT], ids=["LibriSpeech", "LibriTTS", "TIMIT"])
@pytest.mark.parametrize("lower_case", [False, True])
def test_published_layouts_from_any_level(tmp_path, corpus, lower_case):
    corpus = {file.lower(): name.lower() for file, name in corpus.items()} if lower_case else corpus
    touch(tmp_path, *corpus, *(file.rpartition(".")[0] + ".TXT" for file in corpus))
    first = tmp_path / next(iter(corpus))
    for path in (folder for folder in first.parents[1:] if folder.is_relative_to(tmp_path)):
        expected = {tmp_path / file: name for file, name in corpus.items() if (tmp_path / file).is_relative_to(path)}
        assert speakers(path) == expected and listed(path).skipped == {"not audio": len(expected)}


def test_the_real_librispeech(real_data):
    listing = listed(real_data / "librispeech")
    assert listing.root.name == "train-clean-100" and len({entry.group for entry in listing.entries}) == 251


@pytest.mark.parametrize(
    "corpus",
    [
        {"train/ann/1.wav": "ann", "train/bob/day1/1.wav": "bob", "test/wav/ann/2.wav": "ann", "cy/1.wav": "cy"},
        {"ann_day1/1.wav": "ann", "ann_day2/1.wav": "ann", "Ann/1.wav": "ann", "bob_day1/1.wav": "bob_day1"},
        {"s1 2024-01-05/1.wav": "s1", "s1 2024-02-11/1.wav": "s1", "s2/1.wav": "s2"},
        {"ann/1.wav": "ann", "renamed/83/11691/83-11691-0000.flac": "83", **LIBRISPEECH},
    ],
    ids=["subsets", "days", "dates", "mixed"],
)
def test_one_person_is_one_speaker(tmp_path, corpus):
    touch(tmp_path, *corpus)
    assert speakers(tmp_path) == {tmp_path / file: name for file, name in corpus.items()}


@pytest.mark.parametrize(
    "files",
    [
        ["ann/session1/1.wav", "ann/session2/1.wav", "bob/session1/1.wav"],
        ["ann/2023/11/2023-11-1730.wav", "bob/2023/11/2023-11-1731.wav"],
        ["s1/1.wav", "s2/1.wav", "participant_1/1.wav", "participant_2/1.wav", "sesa/1.wav", "sesi/1.wav"],
        ["Dev/1.wav", "Val/1.wav", "Sunday/1.wav", "test_01/1.wav", "train_ann/1.wav"],
        ["20240105/1.wav", "20240106/1.wav", "20240177/1.wav"],
        ["ann/clips/1.wav", "bob/clips/1.wav"],
        ["ann/speech_1.wav", "bob/speech_1.wav"],
    ],
)
def test_plain_corpora_keep_their_first_level(tmp_path, files):
    touch(tmp_path / "archive/speech", *files, "../README", "../../notes/ann.txt")
    listing = listed(tmp_path)
    assert listing.root == tmp_path / "archive/speech" and listing.skipped == {"not audio": 2}
    assert [entry[:2] for entry in listing.entries] == [(file, file.split("/")[0]) for file in sorted(files)]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (["ann/session1/1.wav", "ann/Session 2/1.wav", "ann/misc/1.wav"], "named as sessions"),
        (["ann/2024-01-05/1.wav", "ann/2024-01-06_10.30/1.wav"], "named as sessions"),
        (["ann/20240105/1.wav", "ann/20240211/1.wav"], "named as sessions"),
        (["ann/monday/1.wav", "ann/friday/1.wav"], "named as sessions"),
        (["ann/kitchen/ann_01.wav", "ann/office/Ann-02.wav"], "named as one speaker"),
        (["id10001/1zcIwhmdeo4/00001.wav", "id10001/7gWzIy6yIIk/00001.wav"], "named as one speaker"),
        (["all/train/1.wav", "all/dev/1.wav", "all/test/1.wav"], r"\(dev, test, train\) are subsets"),
        (["cv/en/clips/common_voice_en_1.mp3", "cv/de/clips/common_voice_de_2.mp3"], "Put validated.tsv beside"),
    ],
)
def test_folders_that_are_not_speakers_are_refused(tmp_path, files, cause):
    touch(tmp_path, *files)
    for path in (tmp_path, tmp_path / files[0].split("/")[0]):
        with pytest.raises(SascfError, match=cause):
            listed(path)


@pytest.mark.parametrize("level", ["", "cv/en", "cv/en/clips"])
@pytest.mark.parametrize(
    "table",
    [
        VALIDATED,
        VALIDATED.replace(".mp3", ""),
        "\ufeffMy copy;\r\n\r\nPath;Client ID\r\ncommon_voice_en_1.mp3;aa1\r\n;\r\ncommon_voice_en_2.mp3; BB2\r\n"
        '"clips\\common_voice_en_3.mp3";"aa1"\r\ncommon_voice_en_9.mp3;cc3',
    ],
    ids=["published", "early", "spreadsheet"],
)
def test_common_voice(tmp_path, level, table):
    clips = tmp_path / "cv/en/clips"
    touch(clips, *(f"common_voice_en_{number}.mp3" for number in range(1, 5)))
    (clips.parent / "validated.tsv").write_text(table)
    expected = {clips / f"common_voice_en_{number}.mp3": name for number, name in enumerate(("aa1", "bb2", "aa1"), 1)}
    skipped = listed(tmp_path / level).skipped
    assert speakers(tmp_path / level) == expected
    assert skipped["not in validated.tsv"] == skipped["in validated.tsv, but not on disk"] == 1


@pytest.mark.parametrize("row", ["\tcommon_voice_en_4.mp3", "dd4\tcommon_voice_en_1.mp3"])
def test_a_clip_needs_exactly_one_speaker(tmp_path, row):
    touch(tmp_path, "clips/common_voice_en_1.mp3")
    (tmp_path / "validated.tsv").write_text(VALIDATED + row)
    with pytest.raises(SascfError, match=r"validated\.tsv, line 6: .*client_id"):
        listed(tmp_path)


@pytest.mark.parametrize(
    ("kind", "corpus", "file"),
    [
        (Speech, "folder", "ann/1.wav"),
        (Scenes, "folder", "park/1.wav"),
        (Speech, "vctk", "deep/wav48/p225/p225_001.wav"),
        (Scenes, "tau", "deep/audio/park-lyon-1-2-a.wav"),
    ],
)
def test_folders_that_cannot_be_read_are_counted(tmp_path, monkeypatch, kind, corpus, file):
    touch(tmp_path, file, "lost+found/1.wav", file.rpartition("/")[0] + "/private/2.wav")
    scandir = os.scandir

    def guarded(path):
        if os.fspath(path).endswith(("lost+found", "private")):
            raise PermissionError(13, "Permission denied", os.fspath(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    listing = listed(tmp_path, kind, corpus)
    assert [listing.root / entry.file for entry in listing.entries] == [tmp_path / file]
    assert listing.skipped == {"a folder that cannot be read": 2 if corpus == "folder" else 1}


def test_links_pipes_and_unknown_names(tmp_path):
    touch(tmp_path, "ann/1.m4a", "ann/2.dat", "ann/3", "ann/1.txt", "ann/.4.wav", "bob/1.WAV")
    os.mkfifo(tmp_path / "ann/pipe.wav")
    for name, target in {"ann/up": "..", "ann/gone.wav": "nothing", "ann/loop": "loop", "zed": "bob"}.items():
        (tmp_path / name).symlink_to(target)
    listing = listed(tmp_path)
    assert [entry.file for entry in listing.entries] == ["ann/1.m4a", "ann/2.dat", "ann/3", "ann/gone.wav", "bob/1.WAV"]
    assert listing.skipped == {"not audio": 3}


def test_listing_imports_no_decoder(tmp_path):
    touch(tmp_path, "ann/1.wav")
    program = f"""
import sys
from sascf.corpora.registry import list_corpus
from sascf.corpora.settings import Speech
corpus = Speech(corpus="folder", path={str(tmp_path)!r})
assert list_corpus(corpus, corpus.path, "key").entries and not {{"av", "soundfile"}} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", program], check=True)

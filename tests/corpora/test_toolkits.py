"""Kaldi folders and lhotse manifests. lhotse writes them, and says which audio they mean."""

import json
import shutil

import numpy as np
import pytest
from lhotse import AudioSource, CutSet, Recording, RecordingSet, SupervisionSegment, SupervisionSet
from lhotse.kaldi import export_to_kaldi

from sascf import SascfError
from sascf.corpora.settings import Scenes
from tests.corpora.scanning import Scanned
from tests.signals import noise, save

RATE = 8000
PARTS = {"train-clean": "train", "dev": "validation", "eval": "test"}


def manifests(folder, name="talk", relative=False):
    """One file, in which two people speak."""
    file = save(folder / f"audio/{name}.wav", noise(3, RATE, seed=len(name)), RATE)
    recording = Recording.from_file(file, relative_path_depth=2 if relative else None)
    details = {"language": "en", "gender": "f", "custom": {"age": 31}}
    supervisions = [
        SupervisionSegment(f"{name}-{n}", name, start, 1.25, speaker=f"{name}_{n}", text=f"WORD {n}", **details)
        for n, start in enumerate((0.125, 1.5))
    ]
    return RecordingSet.from_recordings([recording]), SupervisionSet.from_segments(supervisions)


def write_pair(folder, recordings, supervisions, ending=".jsonl.gz"):
    folder.mkdir(parents=True, exist_ok=True)
    recordings.to_file(folder / f"my_recordings{ending}")
    supervisions.to_file(folder / f"my_supervisions{ending}")
    return folder


def write_cuts(path, cuts):
    CutSet.from_cuts(cuts).to_file(path)
    return path


def assert_same_audio(found, cuts):
    expected = {cut.supervisions[0].id: cut.load_audio()[0] for cut in cuts.trim_to_supervisions()}
    actual = {recording.extras["id"]: found.audio(recording) for recording in found.recordings}
    assert actual.keys() == expected.keys() and all(np.array_equal(actual[name], expected[name]) for name in actual)


@pytest.mark.parametrize("ending", [".jsonl", ".jsonl.gz"])
@pytest.mark.parametrize("name", ["", "my_recordings", "my_supervisions", "cuts"])
def test_lhotse_manifests_give_the_audio_that_lhotse_loads(tmp_path, name, ending):
    pair = manifests(tmp_path)
    folder, cuts = write_pair(tmp_path / "manifests", *pair, ending), CutSet.from_manifests(*pair)
    if name == "cuts":
        write_cuts(folder / f"cuts{ending}", cuts.trim_to_supervisions())
    found = Scanned(folder / f"{name}{ending}" if name else folder, "lhotse")
    assert_same_audio(found, cuts)
    extras = {"age": "31", "gender": "f", "id": "talk-1", "language": "en", "text": "WORD 1"}
    assert (found.recordings[1].group, found.recordings[1].extras) == ("talk_1", extras)


def test_a_supervision_counts_as_far_as_it_lies_in_its_cut(tmp_path):
    [cut] = CutSet.from_manifests(*manifests(tmp_path))
    found = Scanned(write_cuts(tmp_path / "c.jsonl", [cut.truncate(offset=1, duration=1)]), "lhotse")
    assert [(each.excerpt().start_s, each.seconds) for each in found.recordings] == [(1, 0.375), (1.5, 0.5)]


def test_cuts_that_are_no_plain_recordings_are_left_out_and_counted(tmp_path):
    [cut] = CutSet.from_manifests(*manifests(tmp_path))
    cuts = [cut.resample(16000), cut.perturb_speed(1.1), cut.pad(9), cut.drop_supervisions()]
    found = Scanned(write_cuts(tmp_path / "c.jsonl", cuts), "lhotse")
    assert [each.seconds for each in found.recordings] == [1.25, 1.25]
    assert found.skipped == {"mixed, padded or augmented by lhotse": 2, "a cut without a supervision": 1}


def test_a_cut_may_name_its_scene(tmp_path):
    [cut] = CutSet.from_manifests(manifests(tmp_path)[0])
    cut.custom = {"scene": "park", "location": "north gate"}
    [recording] = Scanned(write_cuts(tmp_path / "c.jsonl", [cut]), "lhotse", Scenes).recordings
    assert (recording.group, recording.location, recording.seconds) == ("park", "north gate", 3)


def test_a_channel_is_read_only_from_a_file_of_its_own(tmp_path):
    files = [save(tmp_path / f"{n}.wav", noise(1, RATE, n), RATE) for n in range(2)]
    supervisions = SupervisionSet.from_segments([SupervisionSegment("u", "call", 0, 1, channel=1, speaker="ann")])

    def scanned(sources):
        recordings = RecordingSet.from_recordings([Recording("call", sources, RATE, RATE, 1)])
        return Scanned(write_pair(tmp_path, recordings, supervisions), "lhotse")

    assert scanned([AudioSource("file", [n], str(file)) for n, file in enumerate(files)]).recordings[0].file == "1.wav"
    with pytest.raises(SascfError, match="line 1 asks for channel 1"):
        scanned([AudioSource("file", [0, 1], str(files[0]))])


@pytest.mark.parametrize("kind", ["command", "url"])
def test_lhotse_sources_other_than_files_are_refused(tmp_path, kind):
    recordings, supervisions = manifests(tmp_path)
    source = {"command": f"touch {tmp_path}/ran", "url": f"file://{tmp_path}/audio/talk.wav"}[kind]
    recordings["talk"].sources = [AudioSource(kind, [0], source)]
    cuts = write_cuts(tmp_path / "c.jsonl", CutSet.from_manifests(recordings, supervisions))
    for path in (write_pair(tmp_path / "pair", recordings, supervisions), cuts):
        with pytest.raises(SascfError, match=f"line 1: the source of talk is of type '{kind}'"):
            Scanned(path, "lhotse")
    assert not (tmp_path / "ran").exists()


def test_incomplete_manifests_are_refused(tmp_path):
    recordings, supervisions = manifests(tmp_path)
    with pytest.raises(SascfError, match=r"line 1: my_recordings.jsonl.gz has no recording talk"):
        Scanned(write_pair(tmp_path, manifests(tmp_path, "other")[0], supervisions), "lhotse")
    (tmp_path / "my_supervisions.jsonl.gz").unlink()
    with pytest.raises(SascfError, match="needs its supervisions beside it"):
        Scanned(tmp_path / "my_recordings.jsonl.gz", "lhotse")
    [cut] = CutSet.from_manifests(recordings, supervisions).to_dicts()
    del cut["recording"]
    (tmp_path / "c.jsonl").write_text(json.dumps(cut))
    with pytest.raises(SascfError, match=r"line 1 is not a lhotse cut .*recording: field required"):
        Scanned(tmp_path / "c.jsonl", "lhotse")


def test_a_kaldi_folder_gives_the_audio_that_lhotse_loads(tmp_path):
    pair = manifests(tmp_path)
    export_to_kaldi(*pair, tmp_path / "test")
    found = Scanned(tmp_path / "test", "kaldi")
    assert_same_audio(found, CutSet.from_manifests(*pair))
    second = found.recordings[1]
    assert (second.group, second.split) == ("talk_1", "")  # one folder alone is a whole corpus
    assert second.extras == {"gender": "f", "id": "talk-1", "lang": "en", "text": "WORD 1"}


@pytest.mark.parametrize("corpus", ["kaldi", "lhotse"])
def test_the_parts_of_a_recipe_are_its_splits_wherever_it_lies(tmp_path, corpus):
    recipe = tmp_path / "recipe"
    for part in PARTS:
        pair = manifests(recipe, part, relative=True)
        if corpus == "kaldi":
            export_to_kaldi(*pair, recipe / "data" / part)
        else:
            write_pair(recipe / "data", *pair, f"_{part}.jsonl.gz")
    recordings = Scanned(recipe / "data", corpus).recordings
    assert {each.group: each.split for each in recordings} == {
        f"{part}_{number}": split for part, split in PARTS.items() for number in range(2)
    }
    assert Scanned(shutil.move(recipe, tmp_path / "moved") / "data", corpus).recordings == recordings
    assert not any(each.split for each in Scanned(tmp_path / "moved/data", corpus, official_splits=False).recordings)


def kaldi_folder(folder, changes):
    save(folder / "my talk.wav", noise(1, RATE), RATE)
    for name, text in ({"wav.scp": "a\tmy talk.wav\r\n\n", "utt2spk": "a ann\n"} | changes).items():
        if text:
            (folder / name).write_text(text)
    return Scanned(folder, "kaldi")


def test_kaldi_files_that_people_write(tmp_path):
    found = kaldi_folder(tmp_path, {"spk2gender": "ann f", "utt2spk": "a ann\nb bob", "utt2spk.bak": "a bob"})
    assert [(r.file, r.group, r.extras) for r in found.recordings] == [
        ("my talk.wav", "ann", {"gender": "f", "id": "a"})
    ]
    assert found.skipped == {"an utterance without audio": 1}
    assert kaldi_folder(tmp_path, {"segments": "a a 0.25 -1"}).recordings[0].seconds == 0.75


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"wav.scp": "a touch ran |"}, r"wav.scp, line 1 is a command \(a pipe\)"),
        ({"wav.scp": "a my talk.wav\nunused touch ran|  "}, "line 2 is a command"),
        ({"wav.scp": "a audio.ark:17"}, "inside an archive"),
        ({"wav.scp": None}, "has a wav.scp"),
        ({"utt2spk": None}, "has no utt2spk"),
        ({"utt2spk": "b bob"}, "line 1: .*my talk.wav has no speaker"),
        ({"utt2spk": "a ann\na bob"}, "line 2: a had another value"),
        ({"segments": "a other 0 1"}, "segments, line 1: wav.scp has no recording other"),
        ({"segments": "a a 0 1 1"}, "segments, line 1 must hold"),
        ({"segments": "a"}, "segments, line 1 must hold"),
    ],
)
def test_a_faulty_kaldi_folder_is_refused_and_nothing_is_run(tmp_path, monkeypatch, changes, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SascfError, match=message):
        kaldi_folder(tmp_path, changes)
    assert not (tmp_path / "ran").exists()

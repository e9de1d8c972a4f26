import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sascf import SascfError
from sascf.corpora.registry import list_corpus
from sascf.corpora.settings import Scenes, Speech
from sascf.storage.tables import read_csv, read_table
from tests.builds import run_jobs, small_config
from tests.signals import noise, save


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def listed(kind, corpus, path, **options):
    return list_corpus(kind(corpus=corpus, path=path, **options), path, "key")


@pytest.mark.parametrize("above", ["", "VCTK"])
def test_vctk_takes_one_microphone_per_take(tmp_path, above):
    names = ("p225/p225_001_mic1.flac", "p225/p225_001_mic2.flac", "p280/p280_001_mic1.flac", "s5/s5_001_mic2.FLAC")
    touch(tmp_path / above / "wav48_silence_trimmed", *names, "p225/._p225_002_mic1.flac", "log.txt")
    touch(tmp_path, "__MACOSX/wav48/p1/p1_001.wav")
    entries = listed(Speech, "vctk", tmp_path, microphone="mic2").entries
    assert [entry.file.partition("/")[2] for entry in entries] == list(names[1:])
    assert [entry.group for entry in entries] == ["p225", "p280", "s5"]


@pytest.mark.parametrize(
    "meta",
    [
        None,
        "filename\tscene_label\tidentifier\r\naudio/metro_station-lyon-1-2-a.wav\tmetro_station\tlyon-1\r\naudio/x.wav\tunknown\tq\r\n",
        "\ufeffMy table;;\n\nFilename;Scene Label;IDENTIFIER\n"
        '"audio\\metro_station-lyon-1-2-a.wav";Metro Station;Lyon-1\n;;\n',
    ],
)
def test_tau_with_any_table_or_none(tmp_path, meta):
    touch(tmp_path / "TAU/audio", "metro_station-lyon-1-2-a.wav", "metro-lyon-7-3-a.wav", "x.wav")
    if meta:
        (tmp_path / "TAU/meta.csv").write_text(meta)
    listing = listed(Scenes, "tau", tmp_path)
    assert [entry[1:3] for entry in listing.entries] == [("metro", "lyon-7"), ("metro_station", "lyon-1")]
    assert listing.skipped == {"not one of the ten scenes": 1}


def test_the_real_corpora(real_data):
    assert len(listed(Speech, "vctk", real_data / "vctk").entries) == 226
    assert len(listed(Speech, "vctk", real_data / "vctk-0.80").entries) == 4
    assert len({entry.location for entry in listed(Scenes, "tau", real_data / "tau").entries}) == 38


def test_unusable_recordings_are_listed_and_stop_a_build(tmp_path):
    values, folder = small_config(tmp_path), tmp_path / "speech/ann"
    (folder / "empty.wav").touch()
    (folder / "text.wav").write_text("not audio")
    save(folder / "silent.wav", np.zeros(999), 8000)
    save(folder / "nan.wav", np.full(999, np.nan), 8000, subtype="FLOAT")
    (folder / "cut.flac").write_bytes(save(tmp_path / "whole.flac", noise(3, 16000), 16000).read_bytes()[:30_000])
    with pytest.raises(SascfError, match=r"5 of 20 .* max_unusable_share"):
        run_jobs(values, "plan")
    reasons = {
        file[4:]: reason.partition(" (")[0] for file, reason in read_csv(tmp_path / "results/unusable/speech.csv")
    }
    assert reasons == {
        "cut.flac": "unreadable",
        "empty.wav": "empty",
        "nan.wav": "not finite",
        "silent.wav": "silent",
        "text.wav": "unreadable",
    }
    plan = run_jobs(values | {"max_unusable_share": 0.3}, "plan").plan.read_text()
    assert not any(name in plan for name in reasons)


CELLS = st.text(st.sampled_from('aZ9 ,;"é$'), min_size=1).map(str.strip).filter(bool)


@given(
    st.lists(st.tuples(CELLS, CELLS), max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)
def test_tables_read_as_they_were_written(tmp_path_factory, rows, separator, ending, titled):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows(
        [["Title"], []] * titled + [["A", "b"], *rows]
    )
    path = tmp_path_factory.mktemp("table") / "t.csv"
    path.write_bytes(text.getvalue().encode("utf-8-sig" if titled else "utf-8"))
    assert read_table(path, ["a", "b"]) == [{"a": a, "b": b} for a, b in rows]

"""Downloads, against a server on loopback."""

import hashlib
import io
import zipfile
from dataclasses import replace

import pytest

from sascf import SascfError
from sascf.codecs.registry import CODECS
from sascf.corpora import tau, vctk
from sascf.storage.download import Remote, fetch_missing
from tests.builds import run_jobs
from tests.signals import noise, save

CONTENT = bytes(range(256)) * 2000


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_a_dropped_connection_resumes(server, tmp_path):
    server.drops = 2
    fetch_missing((server.publish("model.pth", CONTENT),), tmp_path)
    assert (tmp_path / "model.pth").read_bytes() == CONTENT
    assert len(server.starts) == 3 and server.starts[2] > server.starts[1] > 0


def test_a_wrong_checksum_leaves_no_file(server, tmp_path):
    remote = replace(server.publish("model.pth", CONTENT), digest="0" * 64)
    with pytest.raises(SascfError, match=f"{hashlib.sha256(CONTENT).hexdigest()} instead of 0000"):
        fetch_missing((remote,), tmp_path)
    assert not (tmp_path / "model.pth").exists()


def test_without_the_file_the_error_says_what_to_put_where(server, tmp_path):
    remote = server.publish("model.pth", CONTENT)
    server.files.clear()
    with pytest.raises(SascfError, match=f"put {remote.url} at {tmp_path}/model.pth"):
        fetch_missing((remote,), tmp_path)


def test_members_of_one_archive_are_fetched_once(server, tmp_path):
    url = server.publish("exp.zip", zipped({"exp/a.pkl": b"a", "exp/b.pkl": b"b", "exp/c.pkl": b"c"})).url
    fetch_missing(tuple(Remote(f"exp/{name}.pkl", url, zipped=True) for name in "ab"), tmp_path)
    assert [path.read_bytes() for path in sorted(tmp_path.glob("exp/*"))] == [b"a", b"b"] and len(server.starts) == 1


def test_downloading_weights_outdates_nothing_but_replacing_them_does(server, tmp_path, monkeypatch):
    remote = replace(server.publish("model", CONTENT), digest=None)
    monkeypatch.setitem(CODECS, "D1", replace(CODECS["D1"], files=(remote,)))
    values, survey = {"results": tmp_path / "results", "weights": tmp_path}, f"{tmp_path}/results/work/weights/D1.json"
    assert run_jobs(values, survey).ran() == ["download_weights D1"] and (tmp_path / "D1/model").read_bytes() == CONTENT
    assert not run_jobs(values, survey).ran()
    (tmp_path / "D1/model").write_bytes(b"other")
    assert run_jobs(values, survey).ran() == ["download_weights D1"]
    (tmp_path / "D1/model").unlink()
    assert not run_jobs(values, survey).ran()


def test_published_corpora_are_fetched_unpacked_and_scanned(server, tmp_path, monkeypatch, capsys):
    sounds = [save(tmp_path / "a.flac", noise(1, 48000, seed), 48000).read_bytes() for seed in range(3)]
    speech = {f"wav48_silence_trimmed/p22{n}/p22{n}_001_mic{mic}.flac": sounds[n] for n in range(3) for mic in (1, 2)}
    scenes = [{f"TAU-2019/audio/park-lyon-{n}-1-a.wav": sounds[n]} for n in range(2)]
    monkeypatch.setattr(vctk, "ARCHIVES", (server.publish("vctk.zip", zipped(speech)),))
    monkeypatch.setattr(tau, "ARCHIVES", [server.publish(f"{n}.zip", zipped(scenes[n]), "md5") for n in range(2)])
    server.drops = 1
    values = {"results": tmp_path, "speech": {"corpus": "vctk"}, "scenes": {"corpus": "tau"}}
    values["check_disk_space"] = False  # it would ask for the real corpora's 48 GB
    run_jobs(values, *(f"{tmp_path}/unusable/{role}.csv" for role in ("speech", "scenes")))
    output = capsys.readouterr().out
    assert all(text in output for text in ("CC BY 4.0", "non-commercial", "speech: 3 usable", "scenes: 2 usable"))
    assert not list(tmp_path.rglob("*.zip"))

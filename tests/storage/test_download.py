"""Downloads, against a server on loopback."""

import hashlib
import io
import zipfile
from dataclasses import replace

import pytest

from sascf import SascfError
from sascf.codecs.registry import CODECS
from sascf.corpora import tau, vctk
from sascf.pipeline.build import Build
from sascf.pipeline.config import load_config
from sascf.pipeline.jobs import codecs, corpora
from sascf.pipeline.recipes import Recipes
from sascf.storage.download import Remote, fetch_missing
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
    build = Build(load_config({"results": tmp_path / "results", "weights": tmp_path, "codecs": "D1"}))
    before = Recipes(build).codec("D1")
    codecs.weights(build, "D1")
    assert (tmp_path / "D1/model").read_bytes() == CONTENT and Recipes(build).codec("D1") == before
    (tmp_path / "D1/model").write_bytes(b"other")
    assert Recipes(build).codec("D1") != before


def test_published_corpora_are_fetched_unpacked_and_scanned(server, tmp_path, monkeypatch, capsys):
    sound = save(tmp_path / "a.flac", noise(1, 48000), 48000).read_bytes()
    speech = {f"wav48_silence_trimmed/p22{n}/p22{n}_001_mic{mic}.flac": sound for n in range(3) for mic in (1, 2)}
    scenes = [{f"TAU-2019/audio/park-lyon-{n}-1-a.wav": sound} for n in range(2)]
    monkeypatch.setattr(vctk, "ARCHIVES", (server.publish("vctk.zip", zipped(speech)),))
    monkeypatch.setattr(tau, "ARCHIVES", [server.publish(f"{n}.zip", zipped(scenes[n]), "md5") for n in range(2)])
    build = Build(load_config({"results": tmp_path, "speech": {"corpus": "vctk"}, "scenes": {"corpus": "tau"}}))
    server.drops = 1
    for name, role in (("vctk", "speech"), ("tau", "scenes")):
        corpora.download(build, name)
        corpora.scan(build, role)
    output = capsys.readouterr().out
    assert all(text in output for text in ("CC BY 4.0", "non-commercial", "speech: 3 usable", "scenes: 2 usable"))
    assert not list(tmp_path.rglob("*.zip"))

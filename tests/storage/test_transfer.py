"""Downloads and unpacking as servers, networks and users disturb them."""

import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from email.utils import formatdate

import pytest

from sascf import SascfError
from sascf.corpora.archives import download_archives
from sascf.storage import transfer
from sascf.storage.download import fetch_missing
from tests.storage.test_download import CONTENT, zipped

PAGE = b"\n<!DOCTYPE html>\n<html><body>Sign in to this network</body></html>"
CORPUS = {"corpus/a.wav": CONTENT, "corpus/b.wav": CONTENT[::-1], "corpus/meta.csv": b"published"}


@pytest.fixture
def model(server):
    return replace(server.publish("model.pth", CONTENT), digest=None)


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(transfer.time, "sleep", taken.append)
    return taken


def visible(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_the_user_agent_names_the_program(server, model, tmp_path):
    fetch_missing((model,), tmp_path)
    assert server.headers[0]["User-Agent"].startswith("sascf/") and "Authorization" not in server.headers[0]


def test_the_server_says_how_long_to_wait(server, model, tmp_path, pauses):
    later = formatdate(time.time() + 200, usegmt=True)
    server.replies = [(429, {"Retry-After": 37}), (503, {"Retry-After": later}), (429, {"Retry-After": "soon"})]
    fetch_missing((model,), tmp_path)
    assert pauses == [37, pytest.approx(200, abs=10), 60] and visible(tmp_path) == {"model.pth": CONTENT}


def test_a_wait_of_hours_is_an_error(server, model, tmp_path, pauses):
    server.replies = [(429, {"Retry-After": 7200})]
    with pytest.raises(SascfError, match=r"HTTP 429: .* come back in 120 minutes"):
        fetch_missing((model,), tmp_path)
    assert not pauses


@pytest.mark.parametrize(
    ("headers", "body", "cause"),
    [({"Content-Type": "text/html"}, b"Sign in", "a web page"), ({}, PAGE, "a web page"), ({}, b"", "empty")],
)
def test_a_page_is_never_saved_as_weights(server, model, tmp_path, headers, body, cause):
    server.replies = [(200, headers, body)]
    with pytest.raises(SascfError, match=cause):
        fetch_missing((model,), tmp_path)
    assert not visible(tmp_path)
    fetch_missing((model,), tmp_path)
    assert visible(tmp_path) == {"model.pth": CONTENT}


@pytest.mark.parametrize(
    ("content", "kind"), [(PAGE, "a web page"), (b"version https://git-lfs.github.com/spec/v1\n", "a Git LFS pointer")]
)
def test_a_page_that_is_already_there_is_named_and_kept(model, tmp_path, content, kind):
    (tmp_path / "model.pth").write_bytes(content)
    with pytest.raises(SascfError, match=rf"model\.pth is {kind}, not the published file\. Delete it"):
        fetch_missing((model,), tmp_path)
    assert visible(tmp_path) == {"model.pth": content}


def test_a_broken_link_is_not_replaced(model, tmp_path):
    (tmp_path / "model.pth").symlink_to("unmounted/model.pth")
    with pytest.raises(SascfError, match="is a link to a file that is missing"):
        fetch_missing((model,), tmp_path)
    assert (tmp_path / "model.pth").is_symlink()


def test_a_page_in_the_middle_costs_no_progress(server, model, tmp_path):
    (tmp_path / ".model.pth.download").write_bytes(CONTENT[:999])
    server.replies = [(200, {"Content-Type": "text/html; charset=utf-8"}, PAGE)]
    with pytest.raises(SascfError, match="a web page"):
        fetch_missing((model,), tmp_path)
    fetch_missing((model,), tmp_path)
    assert server.starts == [999] and visible(tmp_path) == {"model.pth": CONTENT}


@pytest.mark.parametrize(
    ("left", "takes_ranges", "starts"),
    [(CONTENT, True, []), (CONTENT + b"more", True, [0]), (CONTENT[:999], False, [0])],
    ids=["whole", "too long", "no ranges"],
)
def test_what_an_earlier_run_left(server, model, tmp_path, left, takes_ranges, starts):
    (tmp_path / ".model.pth.download").write_bytes(left)
    server.takes_ranges = takes_ranges
    fetch_missing((model,), tmp_path)
    assert server.starts == starts and visible(tmp_path) == {"model.pth": CONTENT}


def test_a_killed_download_resumes(server, tmp_path):
    archive = server.publish("corpus.zip", zipped(CORPUS))
    server.drops, server.stalls = 1, True
    program = f"""
from pathlib import Path
from sascf.corpora.archives import Remote, download_archives
download_archives(({archive!r},), Path({str(tmp_path)!r}))"""
    partial, deadline = tmp_path / ".corpus.zip.download", time.monotonic() + 20
    with subprocess.Popen([sys.executable, "-c", program]) as process:
        while not (partial.exists() and partial.stat().st_size) and time.monotonic() < deadline:
            time.sleep(0.02)
        process.kill()
    download_archives((archive,), tmp_path)
    assert server.starts[1] > 0 and visible(tmp_path) == CORPUS and not list(tmp_path.glob("*.zip"))


def test_interrupted_unpacking_goes_on_without_downloading(server, tmp_path, monkeypatch):
    archive, read = server.publish("corpus.zip", zipped(CORPUS)), zipfile.ZipExtFile.read

    def interrupted(member, size):
        if member.name == "corpus/b.wav" and member.tell():
            raise KeyboardInterrupt
        return read(member, size)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(zipfile.ZipExtFile, "read", interrupted)
        download_archives((archive,), tmp_path)
    assert visible(tmp_path) == {"corpus/a.wav": CONTENT}
    download_archives((archive,), tmp_path)
    assert len(server.starts) == 1 and visible(tmp_path) == CORPUS


def test_the_users_archive_and_files_stay(server, tmp_path, capsys):
    archive = server.publish("corpus.zip", zipped(CORPUS))
    theirs = {"corpus.zip": server.files["/corpus.zip"], "corpus/meta.csv": b"corrected"}
    (tmp_path / "corpus").mkdir()
    for name, content in (theirs | {"corpus/a.wav": CONTENT[:999]}).items():
        (tmp_path / name).write_bytes(content)
    for _ in range(2):
        download_archives((archive,), tmp_path)
    assert not server.starts and visible(tmp_path) == CORPUS | theirs
    assert "meta.csv, which differs from the published file" in capsys.readouterr().err


def test_an_archive_cannot_write_outside_its_folder(server, tmp_path):
    with pytest.raises(SascfError, match="outside its folder"):
        download_archives((server.publish("corpus.zip", zipped({"../a.wav": b"a"})),), tmp_path / "corpus")
    assert not visible(tmp_path)


def test_builds_that_share_a_folder_download_once(server, model, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: fetch_missing((model,), tmp_path), range(3)))
    assert server.starts == [0] and visible(tmp_path) == {"model.pth": CONTENT}

"""Hub files. huggingface_hub reads its settings when it is imported, so each fetch runs in a process of its own."""

import hashlib
import os
import subprocess
import sys
import time

import pytest

from tests.storage.test_download import CONTENT
from tests.storage.test_transfer import PAGE

DIGEST = hashlib.sha256(CONTENT).hexdigest()
PROGRAM = """
import sys
from pathlib import Path
from sascf.errors import report_errors
from sascf.storage.download import HubFile, fetch_missing, on_hub
folder, revision, digest = sys.argv[1:]
remote = on_hub("model.pth", HubFile("lab/codec", "deep/model.pth", revision), digest or None)
sys.exit(report_errors(lambda: fetch_missing((remote,), Path(folder))))"""


@pytest.fixture
def fetch(server, tmp_path):
    """Returns the weights, or else the error."""
    for revision in (server.commit, "main"):
        server.files[f"/lab/codec/resolve/{revision}/deep/model.pth"] = CONTENT
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "HUGGING"))}
    hub = {"HF_ENDPOINT": server.url, "HF_HOME": str(tmp_path / "hub"), "HF_HUB_DISABLE_TELEMETRY": "1"}

    def run(folder="weights", revision=server.commit, digest="", **settings):
        words = [sys.executable, "-c", PROGRAM, tmp_path / folder, revision, digest]
        done = subprocess.run(words, env=inherited | hub | settings, capture_output=True, text=True, timeout=60)
        assert "Traceback" not in done.stderr and (tmp_path / folder / "model.pth").exists() == (not done.returncode)
        return done.stderr if done.returncode else (tmp_path / folder / "model.pth").read_bytes()

    return run


def test_the_endpoint_token_and_cache_are_used(server, fetch):
    assert "HF_HUB_OFFLINE is set" in fetch(HF_HUB_OFFLINE="1")
    assert fetch(HF_TOKEN="made-up") == CONTENT
    assert all(headers["Authorization"] == "Bearer made-up" for headers in server.headers)
    assert server.headers[0]["User-Agent"].startswith("sascf/")
    server.files.clear()
    assert fetch("other weights") == CONTENT and server.starts == [0]


def test_another_revision_in_the_cache_serves_only_with_the_right_digest(server, fetch):
    assert fetch(revision="main") == CONTENT
    assert "HTTP 404" in fetch("other", revision="2" * 40)
    assert fetch("other", revision="2" * 40, digest=DIGEST) == CONTENT and server.starts == [0]


def test_a_rate_limit_is_waited_out(server, fetch):
    server.replies = [(429, {"RateLimit": '"resolvers";r=0;t=1'})] * 2
    start = time.monotonic()
    assert fetch() == CONTENT and time.monotonic() - start > 2


def test_a_page_reaches_neither_the_weights_nor_the_next_run(server, fetch):
    server.replies = [(200, {"Content-Type": "text/html"}, PAGE)]
    assert "does not answer as the Hub does" in fetch()
    assert fetch() == CONTENT


def test_a_bad_copy_in_the_cache_is_fetched_again(server, fetch, tmp_path):
    fetch()
    (cached,) = tmp_path.glob("hub/hub/*/snapshots/*/deep/model.pth")
    cached.write_bytes(PAGE)
    assert fetch("other") == CONTENT and server.starts == [0, 0]

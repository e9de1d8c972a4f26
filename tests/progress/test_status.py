"""`sascf status`, beside real runs and on journals of its own."""

import os
import re
import signal
import subprocess
import sys
import time

import pytest

from sascf.pipeline.layout import Layout
from sascf.pipeline.progress.journal import Event, State, append_event, start_journal
from tests.builds import digests_of, sascf, small_config, workflow, workflow_words
from tests.progress.outlines import job, outline

WAITING_CODEC = """
import pathlib, time

def roundtrip(audio):
    pathlib.Path("waiting").touch()
    while not pathlib.Path("go").exists():
        time.sleep(0.1)
    raise RuntimeError("out of tokens")
"""


def test_a_build_is_seen_running_killed_failed_and_finished(tmp_path, command):
    (tmp_path / "mine.py").write_text(WAITING_CODEC)
    values = small_config(tmp_path, conditions=["M_fr"], clips=3, codecs=["MINE"], rvc={"enabled": False})
    values["custom_codecs"] = {"MINE": {"python": "mine.py:roundtrip", "sample_rate": 16000}}
    results, words = tmp_path / "results", [sys.executable, "-m", "sascf", *workflow_words(tmp_path, values, "dataset")]
    with subprocess.Popen(words, cwd=tmp_path, start_new_session=True, stderr=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + 120
            while not (tmp_path / "waiting").exists():
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            running = command("status", results)[1]
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            (tmp_path / "go").touch()
    assert re.search(r"running on .*\n\d+ of \d+ jobs built, \d running, about \d+ \w+ left", running)
    assert re.search(r"health MINE, for \d+ s", running)
    killed = command("status", results)[1]
    assert (
        "killed, last heard from" in killed
        and "Run the same command again" in killed
        and "running" not in killed.replace(str(results), "")
    )

    output = workflow(tmp_path, values, "dataset", succeeds=False)
    failed = command("status", results)[1]
    assert f"{results}: failed at" in failed
    for text in (output, failed):
        assert re.search(r"Failed: health MINE\n.*out of tokens(.|\n)*health/MINE.log\nHeld up by that: \d+ jobs", text)

    output = workflow(tmp_path, values | {"codecs": ["OPUS"]}, "dataset")
    assert len(output.splitlines()) < 15 and "Ran " in output and "jobid" not in output
    assert "Elapsed time" not in output  # Snakemake's own, which would repeat ours
    before = digests_of(results)
    finished = command("status", results)[1]
    assert re.search(r"finished at .*\n(\d+) of \1 jobs built", finished) and "3 shards, and their card" in finished
    assert "Failed" not in finished and digests_of(results) == before

    (results / "dataset/M_fr/OPUS/test-00000.parquet").unlink()
    assert re.search("Deleted since: .*test-00000.parquet", command("status", results)[1])


@pytest.mark.parametrize(("silent_s", "verdict"), [(10, "running on node7"), (600, "killed")])
def test_a_run_on_another_host_is_judged_by_its_signs_of_life(tmp_path, command, silent_s, verdict):
    journal = Layout(tmp_path).journal
    start_journal(journal, outline([job(), job()], host="node7", started=time.time() - 900))
    append_event(journal, Event(time.time() - silent_s, 0, State.BUILT))
    with journal.open("a") as file:
        file.write('{"time": 17')  # as a run leaves it that is writing, or was killed
    status, output = command("status", tmp_path)
    assert status == 0 and verdict in output and "1 of 2 jobs built" in output


def test_what_is_no_results_folder_is_named(tmp_path, command):
    (tmp_path / "file").touch()
    for name, problem in (
        ("", "is not a results folder"),
        ("file", "is not a results folder"),
        ("x", "does not exist"),
    ):
        status, output = command("status", tmp_path / name)
        assert status == 1 and f"{tmp_path / name} {problem}" in output


@pytest.mark.parametrize("content", [None, b"", b"\xff\x00", b"[]\n", b'{"format": 1}\n'])
def test_a_folder_without_a_readable_journal_shows_what_it_holds(tmp_path, command, content):
    layout = Layout(tmp_path)
    layout.journal.parent.mkdir()
    for file in (layout.settings, layout.report):
        file.touch()
    if content is not None:
        layout.journal.write_bytes(content)
    status, output = command("status", tmp_path)
    assert status == 0 and "No run is on record" in output and str(layout.report) in output


def test_a_newer_journal_is_refused(tmp_path, command):
    start_journal(Layout(tmp_path).journal, outline([], format=2))
    status, output = command("status", tmp_path)
    assert status == 1 and "Upgrade sascf" in output


def test_status_and_help_start_without_heavy_imports(tmp_path):
    start_journal(Layout(tmp_path).journal, outline([job()]))
    for words, expected in ((["status", tmp_path], "0 of 1 job built"), (["run", "--help"], "usage: sascf run")):
        result = sascf(*words, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
        assert result.returncode == 0 and expected in result.stdout
        assert not re.search(r"\| +(numpy|torch|snakemake|pyarrow)$", result.stderr, re.MULTILINE)

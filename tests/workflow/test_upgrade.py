"""A results folder that the code of release 0.1.0 built, taken from this repository's history."""

import io
import json
import os
import shutil
import subprocess
import sys
import zipfile

import datasets
import pandas as pd
import pytest
import soundfile
import yaml

import sascf
from tests.builds import ROOT, digests_of, rows_of, run_jobs, small_config, sound_of, workflow, write_corpora
from tests.signals import save, voice

RELEASE = "555364c"
CONDITIONS = ("M_rr", "M_ff", "m_f")
PASSES = ("genuine_pass", "codec_pass")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """`release(values)` builds with that code's own jobs, in a process of its own."""
    export = ["git", "archive", "--format=zip", RELEASE, "workflow_scripts", "tests/*.py"]
    archive = subprocess.run(export, cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"the history lacks commit {RELEASE}")
    folder = tmp_path_factory.mktemp("release")
    with zipfile.ZipFile(io.BytesIO(archive.stdout)) as files:
        files.extractall(folder)
    script = "import json, sys, tests.builds as old; old.run_jobs(json.loads(sys.argv[1]), detectors=bool(sys.argv[2]))"

    def build(values, detectors=False):
        command = [sys.executable, "-c", script, json.dumps(values, default=str), "yes" * detectors]
        subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": "workflow_scripts"}, check=True)

    return build


@pytest.fixture(scope="module")
def original(release, tmp_path_factory, standins):
    folder = tmp_path_factory.mktemp("original")
    values = small_config(folder, conditions=CONDITIONS, codecs=["OPUS", "F3"], clips=5, shard_size=2)
    values |= {"weights": str(standins("F3")), "health_check": False, "rvc": {"targets": 3, "clips": 3}}
    release(values, detectors=True)
    return values


@pytest.fixture
def values(original, tmp_path):
    """Its settings, for a copy of it."""
    return original | {"results": shutil.copytree(original["results"], tmp_path / "results")}


def assert_same_audio(one, other):
    """To the byte, except that the engine now sums in another order, which can change a sample's last bit."""
    for name in CONDITIONS:
        for row, twin in zip(rows_of(one, name), rows_of(other, name), strict=True):
            assert (row["codec"], row["id"]) == (twin["codec"], twin["id"])
            if row["codec"] == "F3":
                assert abs(sound_of(row) - sound_of(twin)).max() <= 2**-15
            else:
                assert row["audio"] == twin["audio"]


def test_it_verifies_exports_and_scores(values, tmp_path, command):
    dataset, studied = values["results"] / "dataset", values["results"] / "detectors/codec"
    assert command("verify", dataset)[0] == command("export", dataset, "--out", tmp_path / "export")[0] == 0
    assert command("score", studied / "test_scores.tsv", "--dataset", dataset, "--out", tmp_path / "tables")[0] == 0
    then, now = (pd.read_csv(folder / "conditions.csv")["eer"] for folder in (studied, tmp_path / "tables"))
    pd.testing.assert_series_equal(then, now, atol=1e-4)


def test_its_detector_scores_as_before(values):
    studied = values["results"] / "detectors/codec"
    scores = pd.read_csv(studied / "test_scores.tsv", sep="\t", index_col=0)["cm-score"]
    detector = sascf.load_detector(studied / "best.detector")
    for row in (rows_of(values["results"] / "dataset", name)[-1] for name in CONDITIONS):  # a test clip of each
        score = detector.score(*soundfile.read(io.BytesIO(row["audio"])), require_speech=False)  # as the study does
        assert score == pytest.approx(scores[row["key"]], abs=1e-3)


def test_the_same_config_gives_the_same_audio(values, tmp_path):
    assert_same_audio(
        run_jobs(values | {"results": tmp_path / "new"}, "dataset").dataset, values["results"] / "dataset"
    )


@pytest.mark.parametrize("passes", ["kept", "deleted"])
def test_a_run_with_its_settings_repeats_no_pass(values, command, passes):
    shards = {
        name: each for name, each in digests_of(values["results"] / "dataset").items() if name.startswith(CONDITIONS)
    }
    if passes == "deleted":
        shutil.rmtree(values["results"] / "work/passes/F3")
    detectors = passes == "kept"  # once is enough for the study
    build = run_jobs(values, detectors=detectors)
    assert not build.ran(*PASSES, "mix") and shards.items() <= digests_of(build.dataset).items()
    assert command("verify", build.dataset)[0] == 0 and "kbps: 12" in build.card.read_text()
    assert not run_jobs(values, detectors=detectors).ran()


def test_a_dry_run_changes_nothing(values, tmp_path):
    before = digests_of(values["results"])
    output = workflow(tmp_path, values | {"results": "results", "conditions": list(values["conditions"])}, "--dry-run")
    assert "rule extract:" in output and "rule codec_pass:" not in output and digests_of(values["results"]) == before


def test_its_passes_serve_new_conditions_and_follow_new_settings(values, tmp_path):
    changed = values | {"conditions": [*values["conditions"], "M_fr"], "codec_options": {"OPUS": {"kbps": 6}}}
    build = run_jobs(changed, "dataset")
    assert {job.split()[1] for job in build.ran(*PASSES)} == {"OPUS"}
    assert_same_audio(build.dataset, run_jobs(changed | {"results": tmp_path / "new"}, "dataset").dataset)


def test_its_shards_verify_and_load_beside_new_ones(values, tmp_path, command):
    build = run_jobs(values | {"codecs": [*values["codecs"], "OPUS@6"]}, "dataset")
    assert command("verify", build.dataset)[0] == 0
    for streaming in (False, True):
        rows = datasets.load_dataset(str(build.dataset), "M_ff", split="all", cache_dir=tmp_path, streaming=streaming)
        snrs = {row["codec"]: row["snr_db"] for row in rows.cast_column("audio", datasets.Audio(decode=False))}
        assert snrs == {"OPUS": None, "F3": None, "OPUS@6": 10}


def test_its_detectors_are_said_to_be_out_of_date(values, capsys):
    run_jobs(values, "dataset")
    assert "detectors (out of date" in capsys.readouterr().err


def test_a_bitrate_that_its_settings_misstate_is_not_believed(values):
    settings = values["results"] / "settings.yaml"
    change = {"codec_options": {"OPUS": {"kbps": 6}}}
    settings.write_text(yaml.safe_dump(yaml.safe_load(settings.read_text()) | change))
    assert len(run_jobs(values | change).ran("codec_pass")) == 3 * 4


def test_its_settings_run_no_custom_codec(values, tmp_path):
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    results = values["results"]
    settings = yaml.safe_load((results / "settings.yaml").read_text())
    settings["custom_codecs"] = {"MINE": {"python": f"{tmp_path}/mine.py:roundtrip", "sample_rate": 16000}}
    settings |= {"codecs": ["MINE"], "codec_options": {"MINE": {"kbps": 12}}}
    (results / "settings.yaml").write_text(yaml.safe_dump(settings))
    shutil.copytree(results / "work/passes/OPUS", results / "work/passes/MINE")
    run_jobs(values, str(results / "plan.csv"))
    assert not (tmp_path / "ran").exists()


def test_only_passes_whose_audio_changes_are_redone(release, tmp_path):
    values = small_config(tmp_path, **write_corpora(tmp_path, scene_s=1), conditions=["M_ff"], rvc={"enabled": False})
    release(values)
    used = pd.read_csv(tmp_path / "results/plan.csv").groupby("split")["speech_file"].first()
    save(tmp_path / "speech" / used["test"], voice(1.2, 16000, seed=99), 16000)
    redone = run_jobs(values).ran("codec_pass")  # short scenes are now looped
    assert [job.split(maxsplit=2)[2] for job in redone if "speech" in job] == ["speech test-00000"] and len(redone) == 4


def test_it_waits_for_a_corpus_that_is_not_mounted(values, capsys):
    before = digests_of(values["results"])
    with pytest.raises(SystemExit):
        run_jobs(values | {"speech": {"corpus": "folder", "path": "/nowhere"}})
    assert "Set speech.path" in capsys.readouterr().err and digests_of(values["results"]) == before

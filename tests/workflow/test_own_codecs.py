"""Custom codecs and bitrates in a build: what is made again, what the card says, and what may run their code."""

import shutil

import numpy as np
import pytest
import yaml

from tests.builds import digests_of, rows_of, run_jobs, small_config, sound_of, workflow
from tests.signals import snr_db

FUNCTION = """\
from pathlib import Path
import numpy as np

HERE = Path(__file__).parent
(HERE.parent / "ran").touch()

def roundtrip(audio):
    return np.pad(audio, (160, 0)) * float((HERE / "gain.txt").read_text())
"""
PROGRAM = '#!/bin/sh\ntouch "$(dirname "$0")/../ran"\ncp "$1" "$2"\n'


def entries(folder, word="quick"):
    return {
        "MINE": {"python": f"{folder}/mine.py:roundtrip", "sample_rate": 16000, "files": [f"{folder}/gain.txt"]},
        "COPY": {
            "command": [f"{folder}/copy.sh", "{input}", "{output}", word],
            "sample_rate": 16000,
            "licence": "0BSD",
        },
    }


@pytest.fixture
def values(tmp_path):
    (code := tmp_path / "code").mkdir()
    for name, text in {"mine.py": FUNCTION, "gain.txt": "0.5", "copy.sh": PROGRAM}.items():
        (code / name).write_text(text)
    (code / "copy.sh").chmod(0o755)
    settings = {"clips": 3, "conditions": ["speech_real", "speech_fake"], "rvc": {"enabled": False}}
    return small_config(tmp_path, **settings, codecs=["COPY"], custom_codecs=entries(code))


def repeated_codecs(values):
    return {job.split()[1] for job in run_jobs(values).ran("health", "codec_pass")}


def test_a_function_is_aligned_described_and_made_again_when_its_files_change(values, tmp_path, command):
    def gains(build):
        real, fakes = (map(sound_of, rows_of(build.dataset, name)) for name in values["conditions"])
        pairs = [(a, b, np.dot(a, b) / np.dot(a, a)) for a, b in zip(real, fakes, strict=True)]
        assert all(snr_db(gain * a, b) > 50 for a, b, gain in pairs)  # a delay of one sample would show
        return {round(gain, 3) for *_, gain in pairs}

    values["codecs"] = ["MINE"]
    build = run_jobs(values)
    card = build.card.read_text()
    assert gains(build) == {0.5} and command("verify", build.dataset)[0] == 0
    assert "Python: mine.py:roundtrip" in card and "delay removed: 10.0 ms" in card and "| gain.txt |" in card
    assert not any(str(tmp_path).encode() in file.read_bytes() for file in build.dataset.rglob("*.*"))

    (tmp_path / "code/gain.txt").write_text("0.25")
    assert gains(run_jobs(values)) == {0.25}
    (tmp_path / "code/mine.py").write_text(FUNCTION.replace("160", "80").replace("* float", "* -float"))
    assert gains(run_jobs(values)) == {-0.25} and "delay removed: 5.0 ms" in build.card.read_text()


def test_a_program_counts_by_its_content_and_words_and_touches_no_other_codec(values, tmp_path):
    values["codecs"] = ["COPY", "OPUS"]
    assert "| COPY | Command: copy.sh {input} {output} quick | 0BSD |" in run_jobs(values).card.read_text()
    moved = shutil.copytree(tmp_path / "code", tmp_path / "moved", copy_function=shutil.copy)
    values["custom_codecs"] = entries(moved)
    values["custom_codecs"]["COPY"]["timeout_s"] = 99
    assert not run_jobs(values).ran()
    values["custom_codecs"]["COPY"]["licence"] = "MIT"
    assert run_jobs(values).ran() == ["card", "manifest"]
    values["custom_codecs"] = entries(moved, word="slow")
    assert repeated_codecs(values) == {"COPY"}
    (moved / "copy.sh").write_text(PROGRAM + "# changed\n")
    assert repeated_codecs(values) == {"COPY"}


def test_only_a_real_run_with_a_named_config_runs_their_code(values, tmp_path, command):
    values["codecs"] = ["MINE", "COPY"]
    build = run_jobs(values)
    (tmp_path / "ran").unlink()
    (tmp_path / "code/gain.txt").write_text("0.25")
    assert "passes/MINE/" in workflow(tmp_path, values, "dataset", "--dry-run")
    assert command("status", build.results)[0] == command("export", build.dataset, "--out", tmp_path / "out")[0] == 0
    (build.dataset / "speech_fake/COPY/test-00000.parquet").unlink()
    assert "A repair runs the custom_codecs of settings.yaml" in command("verify", build.dataset)[1]
    without = run_jobs(values | {"codecs": ["OPUS"], "custom_codecs": {}})  # settings.yaml still defines them
    assert "MINE" not in without.card.read_text() and not (tmp_path / "ran").exists()


def test_a_failing_codec_stops_alone_and_its_files_may_lie_beside_the_config(values, tmp_path):
    (tmp_path / "code/broken.sh").write_text("echo no model here >&2; exit 3")
    broken = {"command": ["sh", "broken.sh", "{input}", "{output}"], "sample_rate": 8000}
    overlay = {"conditions": ["speech_fake"], "codecs": ["BROKEN", "OPUS"], "custom_codecs": {"BROKEN": broken}}
    (tmp_path / "code/overlay.yaml").write_text(yaml.safe_dump(overlay))
    run_jobs(values | {"codecs": ["OPUS"], "conditions": ["speech_fake"]})
    (shard := tmp_path / "results/dataset/speech_fake/OPUS/test-00000.parquet").unlink()
    output = workflow(tmp_path, values, "dataset", last=["code/overlay.yaml"], succeeds=False)
    assert "Codec BROKEN" in output and "no model here" in output and shard.exists()


def test_bitrates_are_codecs_of_their_own_that_share_one_download(values, tmp_path, standins, monkeypatch):
    downloads = []

    def fetch(_, folder):
        if not folder.exists():
            downloads.append(shutil.copytree(standins("F3") / "F3", folder))

    monkeypatch.setattr("sascf.codecs.models.fetch_missing", fetch)
    values |= {"codecs": ["f3@0.50", "F3@4"], "weights": tmp_path / "weights", "health_check": False}
    build = run_jobs(values)
    assert downloads == [tmp_path / "weights/F3"] and build.ran("download_weights") == ["download_weights F3"]
    low, high = ([row["audio"] for row in rows_of(build.dataset, "speech_fake", name)] for name in ("F3@0.5", "F3@4"))
    assert len(low) == 3 and set(low).isdisjoint(high) and build.card.read_text().count("| model.pth |") == 1
    before = digests_of(build.dataset / "speech_fake")
    assert repeated_codecs(values | {"codecs": [*values["codecs"], "F3@2"]}) == {"F3@2"}
    assert before.items() <= digests_of(build.dataset / "speech_fake").items()

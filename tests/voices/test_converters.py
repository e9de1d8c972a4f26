"""Choosing a converter: knn on the command line, and one that a package registers."""

import sys

import numpy as np
import pytest
import soundfile

from sascf import SascfError
from sascf.storage import entry_points
from sascf.voices import registry
from sascf.voices.yin import track_pitch
from tests.builds import rows_of, run_jobs, small_config
from tests.signals import noise, save, voice

PLUGIN = """
import numpy as np
from sascf.voices.base import Analyser, Converter

class Listener(Analyser):
    def analyse(self, audio):
        return {"samples": np.array(len(audio)), "pitch_hz": np.full(len(audio) // 160 + 1, 100.0), "audio": audio}

class Ring(Converter):
    def convert(self, analysis, source_median_hz, seed):
        return RESULT

def load_analyser(weights, device):
    return Listener()

def load_converter(target, settings, weights, device):
    return Ring(settings, None)
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """`install(expression)` is what pip leaves of a package whose converter, ring, returns that."""
    site = tmp_path / "site"
    (site / "ringer-1.2.dist-info").mkdir(parents=True)
    (site / "ringer-1.2.dist-info/METADATA").write_text("Metadata-Version: 2.1\nName: ringer\nVersion: 1.2\n")
    (site / "ringer-1.2.dist-info/entry_points.txt").write_text("[sascf.converters]\nring = ringer\n")
    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        sys.modules.pop("ringer", None)
        entry_points._plugins.cache_clear()
        registry._from_outside.cache_clear()

    def write(expression):
        (site / "ringer.py").write_text(PLUGIN.replace("RESULT", expression))
        forget()

    yield write
    forget()


def test_a_package_brings_a_converter_and_a_change_in_its_code_counts(install, tmp_path, command):
    install('-analysis["audio"]')
    values = small_config(tmp_path, rvc={"converter": "Ring", "targets": 3, "clips": 3})
    build = run_jobs(values, "rvc")
    assert len(rows_of(build.dataset, "rvc", "RING")) == 3
    assert "ring, from the package ringer 1.2" in build.card.read_text() and ", passed" in build.card.read_text()
    source = tmp_path / "speech/ann/0.wav"
    assert command("convert", "--converter", "ring", "--target-speech", source, source, tmp_path / "out.wav")[0] == 0
    np.testing.assert_allclose(soundfile.read(tmp_path / "out.wav")[0], -soundfile.read(source)[0], atol=1e-3)

    install('analysis["audio"][1:]')
    with pytest.raises(SascfError, match="Ring returned audio of shape"):
        run_jobs(values, "rvc")


@pytest.mark.parametrize("choice", [("--voice", "knn"), ("--converter", "KNN"), ()])
def test_knn_converts_a_file_into_the_targets_pitch(tmp_path, command, choice):
    source = save(tmp_path / "in.wav", voice(1, 22050, 110), 22050)
    target = save(tmp_path / "bob/a.flac", voice(1, 16000, 210), 16000).parent
    assert command("convert", *choice, "--target-speech", target, source, tmp_path / "out.wav")[0] == 0
    fake, rate = soundfile.read(tmp_path / "out.wav", dtype="float32")
    assert (len(fake), rate) == (16000, 16000) and np.median(track_pitch(fake)) == pytest.approx(210, rel=0.04)


def test_knn_keeps_the_length_of_a_recording_that_it_cuts(tmp_path, command):
    source = save(tmp_path / "in.wav", np.tile(voice(1.01, 16000), 27), 16000)
    target = save(tmp_path / "bob.wav", voice(0.5, 16000, 210), 16000)
    assert command("convert", "--target-speech", target, source, tmp_path / "out.wav")[0] == 0
    assert soundfile.info(tmp_path / "out.wav").frames == soundfile.info(source).frames


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "Say whom to imitate"),
        (("--voice", "knn"), "--target-speech for the knn converter"),
        (("--converter", "rvc"), "needs --voice"),
        (("--converter", "knn", "--voice", "base"), "the knn converter cannot use base"),
        (("--converter", "nope"), "Choose from knn, rvc"),
        (("--speaker-id", "3"), "Give it with --voice base"),
        (("--target-speech", "in.wav"), "in.wav holds no voiced speech"),
    ],
)
def test_a_wrong_choice_is_explained(tmp_path, monkeypatch, command, words, message):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "in.wav", noise(0.3, 16000), 16000)
    status, output = command("convert", *words, "in.wav", "out.wav")
    assert status == 1 and message in output and not (tmp_path / "out.wav").exists()

"""An entry in a config, and `sascf resynthesize --configfile`."""

from pathlib import Path

import numpy as np
import pytest
import soundfile
import yaml

from sascf import SascfError
from sascf.pipeline.config import load_config
from tests.builds import ROOT
from tests.signals import save, snr_db, voice

COPY = {"command": ["cp", "{input}", "{output}"], "sample_rate": 8000}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"sample_rate": 8000}, "needs exactly one of"),
        (COPY | {"python": "mine.py:f"}, "needs exactly one of"),
        ({"python": "mine.py:f"}, "needs sample_rate"),
        ({"python": "mine.py", "sample_rate": 8000}, "must be file.py:function"),
        ({"python": "absent.py:f", "sample_rate": 8000}, "absent.py does not exist"),
        ({"python": "absent.module:f", "sample_rate": 8000}, "there is no module absent.module"),
        (COPY | {"sample_rate": 16}, "sample_rate: should be greater"),
        (COPY | {"files": ["absent.bin"]}, "absent.bin does not exist"),
        (COPY | {"revision": "main"}, "revision is only for transformers"),
        (COPY | {"command": "cp {input} {output}"}, "must be a list of words"),
        (COPY | {"command": yaml.safe_load("[cp, {input}, {output}]")}, "put each word in quotes"),
        (COPY | {"command": ["cp", "{input}", "out.wav"]}, "must pass {output}"),
        (COPY | {"command": ["cat", "{input}", ">", "{output}"]}, "no shell reads it"),
        (COPY | {"command": ["absent-program", "{input}", "{output}"]}, "there is no program absent-program"),
        (COPY | {"command": ["./mine.py", "{input}", "{output}"]}, "is not executable. Run chmod"),
        (COPY | {"command": ["cp", "{input}", "{output}", "{kbps}"]}, "name it with a bitrate"),
        ({"transformers": "absent"}, "absent has no config.json"),
    ],
)
def test_a_faulty_entry_is_named_before_anything_runs(entry, message):
    Path("mine.py").touch()
    with pytest.raises(SascfError, match=f"MINE.*{message}"):
        load_config({"codecs": ["MINE"], "custom_codecs": {"mine": entry}})


@pytest.mark.parametrize(
    ("name", "message"),
    [("e", "the ID E is taken"), ("real", "is taken"), ("A@3", "define A"), ("../x", "not a codec")],
)
def test_an_id_must_be_free_and_fit_a_path(name, message):
    with pytest.raises(SascfError, match=message):
        load_config({"custom_codecs": {name: COPY}})


def test_a_bitrate_that_would_change_nothing_is_refused():
    with pytest.raises(SascfError, match=r'MINE@6: its command has no "\{kbps\}"'):
        load_config({"codecs": ["MINE@6"], "custom_codecs": {"MINE": COPY}})


def test_the_recent_preset_is_valid_and_downloads_nothing_to_say_so():
    config = load_config(yaml.safe_load((ROOT / "presets/recent.yaml").read_text()))
    assert config.codec("MIMI@1.1").spec.name == "transformers: kyutai/mimi" and not list(Path().iterdir())


def test_resynthesize_takes_a_codec_and_its_options_from_a_config(command):
    Path("project").mkdir()
    Path("project/mine.py").write_text(
        "import numpy\ndef f(audio, gain):\n    return gain * numpy.pad(audio, (240, 0))"
    )
    entry = {"python": "mine.py:f", "sample_rate": 24000}
    values = {"custom_codecs": {"MINE": entry}, "codec_options": {"MINE": {"gain": 0.5}}}
    Path("project/mine.yaml").write_text(yaml.safe_dump(values))
    sources = {rate: voice(1.1, rate) for rate in (16000, 44100)}
    for rate, source in sources.items():
        save(Path(f"in/{rate}.wav"), source, rate)

    status, printed = command("resynthesize", "--codec", "mine", "in", "out")
    assert status == 1 and "define it in custom_codecs" in printed
    status, printed = command("resynthesize", "--configfile", "project/mine.yaml", "--codec", "mine", "in", "out")
    assert status == 0 and "MINE has a delay of 10.0 ms, which is removed" in printed
    for rate, source in sources.items():
        assert snr_db(0.5 * source, soundfile.read(f"out/{rate}.wav")[0]) > 30


def test_resynthesize_never_overwrites_a_codecs_own_file(command):
    model = save(Path("impulse.wav"), np.ones(9), 8000).read_bytes()
    Path("mine.yaml").write_text(yaml.safe_dump({"custom_codecs": {"MINE": COPY | {"files": "impulse.wav"}}}))
    words = ["--configfile", "mine.yaml", "--codec", "MINE", "--overwrite", save(Path("a.wav"), voice(1, 8000), 8000)]
    assert command("resynthesize", *words, "impulse.wav")[0] == 1 and Path("impulse.wav").read_bytes() == model


@pytest.mark.parametrize("text", [None, "- a list", "codecs: [", "custom_codecs: {MINE: cp}"])
def test_resynthesize_names_a_faulty_config(command, text):
    if text:
        Path("mine.yaml").write_text(text)
    status, printed = command("resynthesize", "--configfile", "mine.yaml", "--codec", "GL", "in", "out")
    assert status == 1 and ("mine.yaml" in printed or "custom_codecs.MINE: must hold keys" in printed)

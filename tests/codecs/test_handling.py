"""Loading, aligning, checking and batching: all that surrounds a codec's arithmetic."""

import os
import shutil
from itertools import groupby

import numpy as np
import pytest
import torch
import yaml

import sascf
from sascf import SascfError
from sascf.audio import decoding
from sascf.audio.signal import fit_length, resample
from sascf.codecs import health
from sascf.codecs.funcodec_config import read_design
from sascf.codecs.registry import CODECS
from sascf.pipeline import gpus
from tests.builds import run_jobs, small_config
from tests.signals import dbfs, lag_samples, noise, save, snr_db, voice


@pytest.fixture
def copy_of(standins, tmp_path):
    return lambda name: shutil.copytree(standins(name) / name, tmp_path / name)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_bad_checkpoints_are_named(copy_of, tmp_path):
    file, key = copy_of("F1") / "model.pth", "decoder.model.0.conv.conv.bias"
    state = torch.load(file)
    faults = {
        f"lacks the tensor '{key}'": {name: value for name, value in state.items() if name != key},
        f"has '{key}' with shape": state | {key: torch.zeros(3)},
        "not a file of plain weights": state | {key: Trap(str(tmp_path / "ran"))},
    }
    for message, content in faults.items():
        torch.save(content, file)
        with pytest.raises(SascfError, match=message):
            sascf.load_codec("F1", tmp_path, "cpu")
    os.truncate(file, 10_000)
    with pytest.raises(SascfError, match=r"model\.pth is truncated"):
        sascf.load_codec("F1", tmp_path, "cpu")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("section", "key", "value"),
    [
        ("encoder_conf", "causal", True),
        ("decoder_conf", "seq_model", "transformer"),
        ("model_conf", "segment_dur", 1.0),
        ("encoder_conf", "add_snake_activation", True),
        ("decoder_conf", "last_out_padding", [[0, 0], [0, 0]]),
    ],
)
def test_funcodec_refuses_what_it_does_not_implement(copy_of, tmp_path, section, key, value):
    file = copy_of("F1") / "config.yaml"
    config = yaml.safe_load(file.read_text())
    file.write_text(yaml.safe_dump(config | {section: config[section] | {key: value}}))
    with pytest.raises(SascfError, match=f"{section}.{key}"):
        sascf.load_codec("F1", tmp_path, "cpu")


def test_funcodec_takes_defaults_that_are_spelled_out(copy_of):
    file = copy_of("F1") / "config.yaml"
    config, design = yaml.safe_load(file.read_text()), read_design(file)
    config["encoder_conf"] |= {"add_snake_activation": False}
    config["decoder_conf"] |= {"add_snake_activation": False, "last_out_padding": [[0, 1], [0, 0]]}
    file.write_text(yaml.safe_dump(config))
    assert read_design(file) == design


def check_alignment(codec, source, rate):
    fake = codec.resynthesize(source, rate)
    envelopes = (np.convolve(x**2 - np.mean(x**2), np.hanning(rate // 25)) for x in (source, fake))
    assert len(fake) == len(source) and abs(lag_samples(*envelopes)) <= 0.002 * rate
    assert max((len(list(run)) for zero, run in groupby(fake == 0) if zero), default=0) <= 0.002 * rate
    assert health.similarity(source, fake, rate) > health.PASS_MARK
    codec.resynthesize(noise(0.3, rate), rate)
    assert np.array_equal(codec.resynthesize(source, rate), fake)  # no state carries over


@pytest.mark.parametrize("name", ["GL", "OPUS"])
@pytest.mark.parametrize("rate", [16000, 44100])
def test_the_codecs_without_weights_line_up(name, rate):
    check_alignment(sascf.load_codec(name), voice(2.017, rate), rate)


def test_lyra_on_its_real_weights(real_data):
    check_alignment(
        sascf.load_codec("L", real_data / "weights"),
        *decoding.read(real_data / "codecfake/genuine+p225_273.wav", longest_s=60),
    )


def test_dac_returns_a_quiet_clip_at_its_own_level(standins):
    codec, heard = sascf.load_codec("B1", standins("B1"), "cpu"), []
    codec.transmit = lambda clips: heard.extend(clips) or [0.5 * clip for clip in clips]
    source = voice(1, 16000) / 30
    assert snr_db(source, codec.resynthesize(source, 16000)) > 60 and -20 < dbfs(heard[0]) < -12


def test_every_published_sample_is_healthy(real_data):
    files = sorted(real_data.glob("codecfake/*.flac"))
    for file in files:
        source, rate = decoding.read(file.with_name(f"genuine+{file.stem.partition('+')[2]}.wav"), longest_s=60)
        fake = fit_length(resample(*decoding.read(file, longest_s=60), rate), len(source))
        assert health.similarity(source, fake, rate) > health.PASS_MARK, file
    assert len(files) == 45


def test_a_sick_codec_makes_no_pass_and_leaves_its_audio(standins, tmp_path):
    values = small_config(
        tmp_path, codecs=["F1"], weights=standins("F1"), conditions=["M_fr"], rvc={"enabled": False}, clips=3
    )
    with pytest.raises(SascfError, match="F1 failed its health check"):
        run_jobs(values)
    assert (
        len(list(tmp_path.glob("results/health/F1/*.wav"))) == 6 and not (tmp_path / "results/work/passes/F1").exists()
    )
    card = run_jobs(values | {"health_check": False}).card.read_text()
    assert "health check was off" in card and "| F1 | model.pth | " in card


def test_check_codecs_agrees_with_the_peers(standins, tmp_path, command):
    speech = save(tmp_path / "a.wav", voice(0.6, 16000), 16000)
    status, output = command(
        "check-codecs", speech, "--codecs", "e,b1,gl", "--weights", standins("E", "B1"), "--device", "cpu"
    )
    agreements = [int(words.split()[0]) for words in output.split("within ")[1:]]
    assert len(agreements) == 4 and min(agreements) >= 80
    assert status == 1 and output.count("FAILED") == 2 and "GL   passed" in output  # stand-ins are not healthy


def test_local_jobs_take_different_cards(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    with gpus.claimed_device("cuda", tmp_path):
        first, os.environ["CUDA_VISIBLE_DEVICES"] = os.environ["CUDA_VISIBLE_DEVICES"], "3,5"
        with gpus.claimed_device("cuda", tmp_path):
            assert (first, os.environ["CUDA_VISIBLE_DEVICES"]) == ("3", "5")


def test_a_clip_past_the_limit_is_refused():
    with pytest.raises(SascfError, match="at most 600 s"):
        sascf.load_codec("GL").resynthesize(np.zeros(1000 * (CODECS["GL"].longest_s + 1)), 1000)

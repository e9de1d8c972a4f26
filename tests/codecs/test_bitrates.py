"""`ID@kbps`, and bitrates by the number of codebooks."""

import re

import numpy as np
import pytest
import torch

import sascf
from sascf import SascfError
from sascf.codecs.peers import load_peer
from sascf.codecs.registry import CODECS, choose_codec, codec_name
from tests.builds import ROOT
from tests.signals import snr_db, voice


@pytest.mark.parametrize(("written", "name"), [("e@6.0", "E@6"), (" b3 @ 1.720", "B3@1.72"), ("my-codec", "MY-CODEC")])
def test_a_name_has_one_spelling(written, name):
    assert codec_name(written) == name


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("E@0", "is not a codec"),
        ("E@6k", "is not a codec"),
        ("E@1,5", "is not a codec"),
        ("E@2", "one of 1.5, 3, 6, 12, 24"),
        ("A@4.5", "one of 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4"),
        ("B3@2", "one of 0.86, 1.72, 2.58"),
        ("D1@2", "has no option 'kbps'"),
    ],
)
def test_a_bitrate_that_a_codec_lacks_is_refused_before_any_download(name, message, tmp_path):
    with pytest.raises(SascfError, match=message):
        sascf.load_codec(name, tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_names_bitrate_wins_over_its_ids_but_may_not_contradict_its_own():
    assert choose_codec("E@3", {"E": {"kbps": 6}}).options == {"kbps": 3}
    with pytest.raises(ValueError, match="has its bitrate in its name"):
        choose_codec("E@3", {"E@3": {"kbps": 6}})


def test_all_the_codebooks_are_the_plain_codec():
    assert choose_codec("B3@7.75").recipe == choose_codec("B3").recipe != choose_codec("B3@6.89").recipe


def test_the_manual_lists_every_bitrate_by_codebooks():
    table = re.findall(
        r"^\| ([\w, ]+) \| (\d+) \| ([\d.]+) \|",
        (ROOT / "docs/codecs.md").read_text().partition("## Bitrates")[2],
        re.M,
    )
    listed = {name: (int(count), float(each)) for names, count, each in table for name in names.split(", ")}
    codebooks = {name: spec.codebooks for name, spec in CODECS.items() if spec.codebooks}
    assert listed == {name: (each.count, round(each.kbps_each, 3)) for name, each in codebooks.items()}


@pytest.mark.parametrize(("name", "kbps", "count"), [("A", 1.5, 3), ("B3", 1.72, 2), ("F4", 1, 4)])
@torch.inference_mode()
def test_the_codes_carry_that_many_bits_and_are_the_publishers_first(standins, name, kbps, count):
    from tests.codecs.test_exactness import expected_arrays

    codec = sascf.load_codec(f"{name}@{kbps}", standins(name), "cpu")
    latent, all_codes, _ = expected_arrays(name, "")
    (codes,) = codec.quantize([torch.tensor(latent)])
    assert np.array_equal(codes, all_codes[:count])
    frames = codec.encode([torch.zeros(codec.sample_rate // 2)])[0].shape[1]
    assert 10 * count * 2 * frames == pytest.approx(1000 * kbps, rel=0.05)  # 1,024 codes are 10 bits


@torch.inference_mode()
def test_dac_at_a_lower_bitrate_agrees_with_transformers(standins):
    clip, peer = torch.tensor(voice(0.2, 16000)), load_peer("B1", standins("B1"), torch.device("cpu"))
    expected = peer.decode(peer.quantize(peer.encode(clip))[:3])
    assert snr_db(expected, sascf.load_codec("B1@1.5", standins("B1"), "cpu").roundtrip(clip[None])[0]) >= 80

"""The codecs on the engine, against their publishers' outputs and against PyTorch's stock operators."""

from pathlib import Path

import numpy as np
import pytest
import torch

import sascf
from sascf.codecs import health
from sascf.codecs.audiodec import WARM_UP_SAMPLES
from sascf.codecs.registry import CODECS
from sascf.engine.backends.choice import backend_for
from sascf.engine.backends.reference import ReferenceBackend
from tests.reference import standin
from tests.signals import snr_db, voice

REFERENCE = Path(standin.__file__).parent
ON_ENGINE = [name for name, spec in CODECS.items() if spec.uses_engine]


@pytest.fixture(scope="module", params=ON_ENGINE)
def case(request, standins, device):
    return request.param, sascf.load_codec(request.param, standins(request.param), device)


@pytest.fixture(autouse=True)
def _no_gradients():
    with torch.inference_mode():
        yield


def expected_arrays(name, prefix):
    """Latent `[channels, frames]`, codes `[codebooks, frames]` and output, whatever the publisher's axes."""
    stored = np.load(REFERENCE / name / "expected.npz")
    prefix = "sascf_" if "sascf_output" in stored else prefix
    latent, codes, output = (stored[prefix + part].squeeze() for part in ("latent", "codes", "output"))
    return latent.T if name[0] == "F" else latent, codes.T if name[0] == "D" else codes, output


def check_reference(name, codec, audio, prefix=""):
    latent, codes, output = expected_arrays(name, prefix)
    clip = torch.tensor(audio, device=codec.torch_device)
    warm_up = WARM_UP_SAMPLES // 300 if name == "C" else 0
    codec = codec.on(backend_for(codec.torch_device))  # in float32
    ours = codec.encode([clip])
    assert snr_db(latent, ours[0][:, warm_up:].cpu()) >= 80
    assert np.array_equal(codec.quantize(ours)[0][:, warm_up:].cpu(), codes)
    assert snr_db(output, codec.roundtrip(clip[None])[0].cpu()) >= 80


def test_matches_the_publisher(case):
    name, codec = case
    check_reference(name, codec, standin.probe(codec.sample_rate))
    if name in ("F1", "F2"):
        check_reference(name, codec, standin.probe(16000)[:9700], "odd_")


@pytest.mark.parametrize("samples", [1, 321, 1283, 60_001])
def test_matches_stock_operators(case, samples):
    """The longest clip spans several tiles in every layer that has more than one."""
    _, codec = case
    clip = torch.tensor(voice(4, 16000)[-max(samples, codec.least_samples) :], device=codec.torch_device)
    stock = codec.on(ReferenceBackend(codec.torch_device))
    latent = stock.encode([clip])
    quantized = [stock.quantizer.decode(stock.quantize(latent)[0], stock.backend)]
    output = stock.backend.run(stock.decoder, quantized)  # uncut, since one sample alone may lie at a zero crossing
    least_db = 80 if codec.precision == "float32" else 50
    assert snr_db(latent[0].cpu(), codec.encode([clip])[0].cpu()) >= least_db
    assert snr_db(output[0].cpu(), codec.backend.run(codec.decoder, quantized)[0].cpu()) >= least_db


def test_neighbours_change_only_rounding(case):
    _, codec = case
    lengths = (0.3, 0.21, 0.4)
    clips = [torch.tensor(voice(s, 16000, seed=n), device=codec.torch_device) for n, s in enumerate(lengths)]
    least_db = 80 if codec.precision == "float32" else 50
    latents = codec.encode(clips)
    codes = codec.quantize(latents)
    assert snr_db(codec.encode(clips[1:2])[0].cpu(), latents[1].cpu()) >= least_db
    assert snr_db(codec.decode(codes[1:2], clips[1:2])[0].cpu(), codec.decode(codes, clips)[1].cpu()) >= least_db


@pytest.mark.parametrize(("samples", "rate"), [(1, 16000), (4801, 16000), (14_400, 48000)])
def test_resynthesis_fills_the_whole_length(case, samples, rate):
    fake = case[1].resynthesize(voice(1, rate)[-samples:], rate)
    assert fake.shape == (samples,) and fake.dtype == np.float32
    assert np.all(fake[-rate // 500 :])


def test_encodec_at_6_kbps(standins):
    codec = sascf.load_codec("e", standins("E"), "cpu", kbps=6)
    output = codec.roundtrip(torch.tensor(standin.probe(24000))[None])
    assert snr_db(np.load(REFERENCE / "E/expected.npz")["output_6kbps"][0], output) >= 80


def test_no_stand_in_passes_the_health_check(case):
    source = voice(1.5, 16000)
    assert health.similarity(source, case[1].resynthesize(source, 16000), 16000) < health.PASS_MARK

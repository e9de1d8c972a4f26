"""RVC's networks and pipeline against the WebUI's outputs."""

from pathlib import Path

import faiss
import numpy as np
import pytest
import torch
from scipy import signal

from sascf.engine.backends.choice import backend_for
from sascf.engine.backends.reference import ReferenceBackend
from sascf.engine.checkpoint import Weights
from sascf.engine.devices import tensor_cores
from sascf.voices.base import Request, high_pass
from sascf.voices.catalogue import ConversionSettings, Member, VoiceFiles, locate_voice
from sascf.voices.rvc import pitch
from sascf.voices.rvc.analyser import RvcAnalyser
from sascf.voices.rvc.converter import RvcConverter, excitation, pitch_bins
from tests.reference import standin
from tests.signals import noise, snr_db, voice

REFERENCE = Path(standin.__file__).parent


def expected(case):
    return np.load(REFERENCE / case / "expected.npz")


def converter_of(standins, case, device, indexes=(), **settings):
    files = VoiceFiles(case, Member(standins(case) / case / "voice.pth"), indexes)
    converter = RvcConverter.load(files, ConversionSettings(**settings), None, device)
    return converter.on(backend_for(torch.device(device)))  # in float32


@pytest.fixture(scope="module")
def analyser(rvc_weights, device):
    return RvcAnalyser.load(rvc_weights, device)


@pytest.mark.parametrize("case", ["rvc-v1-32k", "rvc-v2-40k", "rvc-v2-40k-nof0", "rvc-v2-48k"])
@pytest.mark.parametrize("stock", [False, True])
def test_synthesizer(standins, device, case, stock):
    wanted, converter = expected(case), converter_of(standins, case, device)
    pitch_hz = wanted.get("pitchf", np.zeros(50, np.float32))
    assert np.array_equal(pitch_bins(pitch_hz), wanted.get("pitch", np.ones(50)))
    turns = np.r_[0, np.cumsum(pitch_hz.astype(float) / 100)][:-1]
    inputs = (
        wanted["features"].astype(np.float32),
        pitch_bins(pitch_hz),
        excitation(pitch_hz, turns, converter.sample_rate, None),
    )
    features, bins, sine = (torch.tensor(each, device=device) for each in inputs)
    networks = converter.synthesizer
    backend = ReferenceBackend(torch.device(device)) if stock else converter.backend
    with torch.inference_mode(), tensor_cores(False):
        (prior,) = networks.prior([features], [bins], backend)
        (latent,) = networks.flow([prior.mean], backend)
        ours = {"prior_mean": prior.mean, "prior_log_std": prior.log_spread, "latent": latent}
        (ours["output"],) = networks.decoder([latent], [sine], backend)
    for name, value in ours.items():
        np.testing.assert_allclose(value.cpu(), wanted[name], rtol=0, atol=2e-4, err_msg=name)


def test_rmvpe(standins, device):
    wanted, mel = expected("rmvpe"), pitch.log_mel(standin.probe(16000))
    with torch.inference_mode(), tensor_cores(False):
        tracker = pitch.Rmvpe(Weights.read(standins("rmvpe") / "rmvpe/rmvpe.pt", torch.device(device)))
        (salience,) = tracker.salience([mel])
    np.testing.assert_allclose(mel.T, wanted["mel"], rtol=0, atol=1e-3)
    np.testing.assert_allclose(salience, wanted["salience"], rtol=0, atol=2e-5)
    np.testing.assert_allclose(pitch.pitch_of(salience), wanted["f0"], rtol=0, atol=0.05)


def test_whole_pipeline(standins, analyser, device, tmp_path):
    coarse = faiss.IndexFlatL2(768)
    coarse.add(standin.tensor("index.centroids", [8, 768], "float32", 0, 0.2).numpy())
    index = faiss.IndexIVFFlat(coarse, 768, 8)
    index.add(standin.tensor("index.vectors", [400, 768], "float32", 0, 1).numpy())
    faiss.write_index(index, str(tmp_path / "added.index"))
    converter = converter_of(standins, "rvc-v2-40k", device, (Member(tmp_path / "added.index"),))
    wanted, analysis = expected("rvc-pipeline"), analyser.analyse(standin.probe(16000, 2.0))
    ours = {"content": analysis["v2"], "content_v1": analysis["v1"], "features": converter.features(analysis)}
    for name, value in ours.items():
        np.testing.assert_allclose(value[:, :16], wanted[name], rtol=0, atol=1e-3, err_msg=name)
    np.testing.assert_allclose(analysis["padded_pitch_hz"][:398], wanted["pitchf"], rtol=0, atol=0.05)
    output = converter.segment(analysis, 1.0, None).audio[:79200]
    output *= min(1, 0.99 / np.abs(output).max())
    assert snr_db(wanted["output"] / 32768, output) >= -20 * np.log10(0.002)


def test_noise_follows_the_seed(standins, analyser, device):
    converter, analysis = converter_of(standins, "rvc-v1-32k", device), analyser.analyse(voice(0.31, 16000))
    first, again, other = (converter.convert(analysis, None, seed) for seed in (1, 1, 2))
    assert len(first) == round(0.31 * 16000)
    assert np.array_equal(first, again) and not np.allclose(first, other, atol=1e-4)


def test_analysis_in_padded_batches_is_that_of_each_clip_alone(analyser, monkeypatch):
    clips = [voice(seconds, 16000, seed=seed) for seed, seconds in enumerate((0.11, 0.9, 0.4))]
    alone = [*map(analyser.analyse, clips), *map(analyser.analyse_target, clips)]
    batch_sizes, salience = [], analyser._pitch.salience
    monkeypatch.setattr(analyser._pitch, "salience", lambda mels: batch_sizes.append(len(mels)) or salience(mels))
    monkeypatch.setattr(analyser, "batch_s", 60)  # as on a GPU
    together = [*analyser.analyse_many(clips), *analyser.analyse_targets(clips)]
    assert batch_sizes == [3, 3]
    for one, other in zip(alone, together, strict=True):
        assert one.keys() == other.keys()
        for name in one:
            np.testing.assert_allclose(other[name], one[name], rtol=1e-4, atol=1e-4, err_msg=name)


def test_many_conversions_are_each_conversion_alone(standins, analyser, device, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    converter = converter_of(standins, "rvc-v1-32k", device)
    requests = [Request(analyser.analyse(voice(seconds, 16000)), None, seed) for seed, seconds in enumerate((0.1, 0.3))]
    for request, fake in zip(requests, converter.convert_many(requests), strict=True):
        assert np.array_equal(fake, converter.convert(*request))


def test_cuts_neither_drift_nor_click(standins, device):
    """With local features and no noise, a conversion in segments is the conversion made whole."""

    class Steady:
        def analyse(self, audio, before, after):
            frames = (len(audio) - before - after + 32000) // 160
            features = np.ones((frames // 2 - 1, 256), np.float32)
            pitch_hz = np.full(frames + 1, 137, np.float32)
            samples = np.array(len(audio) - before - after)
            return {
                "samples": samples,
                "pitch_hz": pitch_hz,
                "padded_pitch_hz": pitch_hz,
                "v1": features,
                "loudness": np.ones(3),
            }

    converter = converter_of(standins, "rvc-v1-32k", device, rms_mix=1)
    segment = converter.segment
    converter.segment = lambda analysis, ratio, _, phase: segment(analysis, ratio, None, phase)
    chunks = np.array_split(noise(4.013, 16000), 7)
    pieces, whole = (list(converter.convert_recording(chunks, Steady(), 0, seconds)) for seconds in (1, 20))
    assert len(pieces) > 2 and len(whole) == 1 and len(whole[0]) == round(4.013 * 32000)
    assert np.abs(np.concatenate(pieces) - whole[0]).max() < 0.02 * np.abs(whole[0]).max()


def test_high_pass_is_the_webuis():
    audio = voice(1, 16000) + 0.1
    assert snr_db(signal.filtfilt(*signal.butter(5, 48, "high", fs=16000), audio), high_pass(audio)) > 80


def test_both_spellings_of_weight_norm(standins, tmp_path):
    original = standins("rvc-v1-32k") / "rvc-v1-32k/voice.pth"
    content = torch.load(original)
    content["weight"] = {
        name.replace("weight_g", "parametrizations.weight.original0").replace(
            "weight_v", "parametrizations.weight.original1"
        ): value
        for name, value in content["weight"].items()
    }
    torch.save(content, tmp_path / "new.pth")
    converters = [
        RvcConverter.load(locate_voice(f), ConversionSettings(), None, "cpu") for f in (original, tmp_path / "new.pth")
    ]
    assert torch.equal(*(converter.probe(0.2)(converter.backend)[0] for converter in converters))

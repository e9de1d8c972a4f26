import json

import numpy as np
import pytest
import torch

from sascf.detectors.neural.backbone import EXCERPT_SAMPLES, LAYERS, open_backbone
from sascf.errors import SascfError
from sascf.storage.pretrained import find_pretrained
from tests.detectors.backbones import seeded_model, write_backbone
from tests.signals import noise, voice

LARGE = {"feat_extract_norm": "layer", "do_stable_layer_norm": True, "conv_bias": True}
KINDS = {
    "wav2vec2": ("Wav2Vec2Model", {}),
    "with a task's head": ("Wav2Vec2ForCTC", {"conv_bias": True, "num_conv_pos_embeddings": 15}),
    "a reach beyond the excerpt": ("Wav2Vec2Model", {"num_conv_pos_embeddings": 128}),
    "xls-r": ("Wav2Vec2Model", LARGE),
    "mms": ("Wav2Vec2Model", LARGE | {"adapter_attn_dim": 4}),
    "hubert": ("HubertModel", {"feat_proj_layer_norm": False, "conv_pos_batch_norm": True}),
    "wavlm": ("WavLMModel", {"num_buckets": 16, "max_bucket_distance": 30}),
    "wavlm-large": ("WavLMModel", LARGE),
    "one layer": ("HubertModel", {"num_hidden_layers": 1, "hidden_act": "relu", "feat_extract_activation": "swish"}),
    "wide enough for Winograd": (
        "Wav2Vec2Model",
        {"conv_dim": (512,) * 3, "conv_kernel": (40, 3, 2), "conv_stride": (80, 2, 2)},
    ),
}


def opened(folder, device="cpu"):
    return open_backbone(find_pretrained(str(folder), folder), device)


@pytest.mark.parametrize("kind", KINDS)
def test_the_network_computes_what_transformers_does(kind, tmp_path, device):
    class_name, changes = KINDS[kind]
    model = seeded_model(class_name, **changes)
    model.save_pretrained(tmp_path)
    blocks = torch.tensor(voice(2, 16000)).view(2, -1)[:, :EXCERPT_SAMPLES] * 10
    expected = []
    feed_forward = model.base_model.encoder.layers[:LAYERS][-1].feed_forward
    feed_forward.output_dense.register_forward_pre_hook(lambda _, inputs: expected.append(inputs[0]))
    with torch.inference_mode():
        model(blocks)
        found = opened(tmp_path, device).activations(blocks.to(device))
    np.testing.assert_allclose(found.cpu(), expected[0], atol=2e-4)


def test_the_network_hears_the_loudest_excerpt_of_a_block(tmp_path, monkeypatch):
    backbone, heard = opened(write_backbone(tmp_path)), []
    network = backbone.activations
    monkeypatch.setattr(backbone, "activations", lambda sound: heard.append(sound) or network(sound))
    block, loud = noise(1, 16000, level=1e-3), slice(6400, 6400 + EXCERPT_SAMPLES)
    block[loud] += voice(1, 16000)[loud]
    backbone.describe(block[None])
    assert np.corrcoef(heard[0][0], block[loud])[0, 1] > 0.99


def test_a_block_without_a_voice_hardly_counts_however_loud(tmp_path):
    speech = voice(1, 16000)
    _, weights = opened(write_backbone(tmp_path)).describe(np.array([speech, noise(1, 16000, level=speech.std())]))
    assert 0 < weights[1] < weights[0] / 20


def test_another_kind_of_model_is_refused_before_its_weights_are_read(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "whisper"}))
    with pytest.raises(SascfError, match=r"type whisper.*Wav2Vec2, HuBERT or WavLM"):
        opened(tmp_path)


def test_the_fingerprint_does_not_depend_on_the_threads(tmp_path):
    """Or else a killed run would start again when it is given other cores."""
    folder = write_backbone(tmp_path, hidden_size=128, num_conv_pos_embeddings=128, num_hidden_layers=1)
    before, fingerprints = torch.get_num_threads(), set()
    try:
        for threads in (1, 2):
            torch.set_num_threads(threads)
            fingerprints.add(opened(folder).fingerprint)
    finally:
        torch.set_num_threads(before)
    assert len(fingerprints) == 1


def test_the_fingerprint_follows_the_weights_and_not_the_folder(tmp_path):
    first, same, other = (opened(write_backbone(tmp_path / name, seed=name == "c")) for name in "abc")
    assert first.fingerprint == same.fingerprint != other.fingerprint

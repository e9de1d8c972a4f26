"""Each family of transformers, as a small model with seeded weights, beside the calls that transformers documents."""

import json
from functools import cache

import numpy as np
import pytest
import torch
import transformers

from sascf import SascfError
from sascf.codecs.outside.families import Roundtrip
from sascf.storage.pretrained import find_pretrained
from tests.signals import snr_db, voice

SEANET = {"num_filters": 4, "hidden_size": 16, "codebook_dim": 16}
DAC = {"encoder_hidden_size": 4, "decoder_hidden_size": 32, "downsampling_ratios": [2, 4, 5, 8]}
ATTENTION = {"num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
HUBERT = {"model_type": "hubert", "hidden_size": 16, "conv_dim": [8] * 7, "num_conv_pos_embedding_groups": 2}
MODELS = {  # each with its class, and what makes it small. The hops and codebooks are the published ones
    "dac": ("DacModel", DAC),
    "encodec": ("EncodecModel", SEANET),
    "encodec_48khz": (
        "EncodecModel",
        SEANET
        | {"sampling_rate": 48000, "audio_channels": 2, "normalize": True, "chunk_length_s": 1.0, "overlap": 0.01}
        | {"norm_type": "time_group_norm", "use_causal_conv": False, "target_bandwidths": [3.0, 6.0]},
    ),
    "mimi": (
        "MimiModel",
        SEANET
        | ATTENTION
        | {"num_key_value_heads": 2, "upsample_groups": 16, "vector_quantization_hidden_dimension": 16},
    ),
    "wavtokenizer": (
        "WavTokenizerModel",
        SEANET | {"decoder_hidden_size": 32, "decoder_intermediate_size": 32, "decoder_num_layers": 1},
    ),
    "xcodec": (
        "XcodecModel",
        {
            "acoustic_model_config": DAC | {"model_type": "dac", "hidden_size": 16, "upsampling_ratios": [2, 4, 5, 8]},
            "semantic_model_config": HUBERT | ATTENTION,
        },
    ),
    "speecht5": ("SpeechT5HifiGan", {"upsample_initial_channel": 32}),
    "univnet": (
        "UnivNetModel",
        {"model_in_channels": 8, "model_hidden_channels": 4, "kernel_predictor_hidden_channels": 8},
    ),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """`saved("mimi")` is that model, and the folder that it was saved in."""

    @cache
    def save(name):
        class_name, sizes = MODELS[name]
        model_class = getattr(transformers, class_name)
        torch.manual_seed(0)
        model = model_class(model_class.config_class(**sizes)).eval()
        for key, value in model.state_dict().items():  # as initialised, the output would hardly follow the input
            if key.endswith((".embed", ".embed_sum", "codebook.weight")):
                value.normal_(std=0.1)
            elif key.endswith(".original0"):  # the gain of a weight norm
                value.fill_(1.5)
            elif key.endswith("weight") and value.ndim > 1:
                value.normal_(std=value[0].numel() ** -0.5)
            elif "bias" in key:
                value.zero_()
        model.save_pretrained(folder := tmp_path_factory.mktemp(name))
        return model, folder

    return save


def ours(folder, kbps=None):
    roundtrip = Roundtrip(find_pretrained(str(folder), folder), "cpu", kbps)

    def run(audio):
        torch.manual_seed(1)
        return roundtrip(audio).squeeze().numpy()

    return run, roundtrip.sample_rate


@torch.inference_mode()
def documented(name, model, audio, **bitrate):
    if name == "speecht5":
        mel = transformers.SpeechT5FeatureExtractor()(audio_target=audio, sampling_rate=16000, return_tensors="pt")
        return model(mel.input_values[0])
    if name == "univnet":
        mel = transformers.UnivNetFeatureExtractor()(audio, sampling_rate=24000, return_tensors="pt").input_features
        return model(mel, generator=torch.Generator().manual_seed(1)).waveforms[0]
    channels = torch.tensor(audio).expand(1, getattr(model.config, "audio_channels", 1), -1)
    return model(channels, **bitrate).audio_values.reshape(channels.shape[1], -1).mean(dim=0)


@pytest.mark.parametrize(
    ("name", "rate", "kbps", "bitrate"),
    [
        ("dac", 16000, None, {}),
        ("dac", 16000, 1, {"n_quantizers": 2}),
        ("encodec", 24000, None, {}),
        ("encodec", 24000, 6, {"bandwidth": 6}),
        ("encodec_48khz", 48000, 6, {"bandwidth": 6}),
        ("mimi", 24000, None, {}),
        ("mimi", 24000, 1.1, {"num_quantizers": 8}),
        ("wavtokenizer", 24000, 0.48, {}),
        ("xcodec", 16000, None, {}),
        ("xcodec", 16000, 1, {"bandwidth": 1}),
        ("speecht5", 16000, None, {}),
        ("univnet", 24000, None, {}),
    ],
)
def test_it_gives_what_transformers_gives(saved, name, rate, kbps, bitrate):
    model, folder = saved(name)
    run, sample_rate = ours(folder, kbps)
    audio = voice(1, rate)[:9600]  # whole frames of every codec
    output = run(audio)
    assert sample_rate == rate and snr_db(documented(name, model, audio, **bitrate), output) > 80
    assert snr_db(output, run(audio[::-1].copy())) < 40  # so the comparison is of the input's effect
    if bitrate:  # the default is another
        assert snr_db(output, ours(folder)[0](audio)) < 40


@pytest.mark.parametrize("name", MODELS)
def test_no_length_loses_more_than_the_padding(saved, name):
    """A clip is padded with 0.25 s. UnivNet's extractor would cut one at 10 s."""
    run, rate = ours(saved(name)[1])
    for samples in (rate // 4 + 1, (11 if name == "univnet" else 1) * rate + 161):
        assert abs(len(run(np.resize(voice(0.3, rate), samples))) - samples) < 0.1 * rate


@pytest.mark.parametrize(
    ("name", "message"),
    [("mimi", "one of 0.14, 0.28, "), ("xcodec", "one of 0.5, 1, 1.5, 2, 4"), ("speecht5", "has no bitrate to choose")],
)
def test_a_bitrate_that_a_model_lacks_is_refused(saved, name, message):
    with pytest.raises(SascfError, match=message):
        ours(saved(name)[1], kbps=3)


def test_an_entry_runs_in_its_own_process_and_no_code_of_the_models(saved, load, choose, tmp_path):
    model, _ = saved("mimi")
    model.save_pretrained(folder := tmp_path / "model")
    (folder / "modeling_mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((folder / "config.json").read_text()) | {"auto_map": {"AutoModel": "modeling_mine.Mine"}}
    (folder / "config.json").write_text(json.dumps(config))
    names = [file.name for file in choose(transformers="model").source.files(tmp_path)]
    assert names == ["config.json", "model.safetensors"]

    audio, codec = voice(0.5, 24000), load("MINE@1.1", transformers="model", delay_ms=0)
    expected = documented("mimi", model, np.pad(audio, (0, 6000)), num_quantizers=8)[: len(audio)]
    assert snr_db(expected, codec.resynthesize(audio, 24000)) > 80 and not (tmp_path / "ran").exists()


def test_another_kind_of_model_is_refused(load, tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/config.json").write_text('{"model_type": "bert"}')
    with pytest.raises(SascfError, match=r"model is a 'bert' model, and sascf runs dac, .* write a python entry"):
        load(transformers="model")

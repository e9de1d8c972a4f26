"""Voices as people download them, and the files that they mistake for one."""

import os
import shutil
import zipfile

import faiss
import numpy as np
import pytest
import soundfile
import torch
from hypothesis import given
from hypothesis import strategies as st

from sascf import SascfError
from sascf.voices import catalogue
from sascf.voices.catalogue import ConversionSettings, Member, find_voices, locate_voice
from sascf.voices.rvc.converter import RvcConverter
from sascf.voices.rvc.index import read_index
from sascf.voices.rvc.voice_file import read_voice
from tests.codecs.test_handling import Trap
from tests.signals import save, voice


def write_index(path, width=256, count=300, lists=4):
    vectors = np.random.default_rng(count).standard_normal((300, width), np.float32)
    coarse = faiss.IndexFlatL2(width)
    coarse.add(0.3 * vectors[:lists])
    index = faiss.IndexIVFFlat(coarse, width, lists)
    index.add(vectors[:count])
    faiss.write_index(index, str(path))
    return index, vectors


@pytest.fixture
def model(standins, tmp_path):
    return shutil.copy(standins("rvc-v1-32k") / "rvc-v1-32k/voice.pth", tmp_path / "ann.pth")


def load(path):
    return RvcConverter.load(locate_voice(path), ConversionSettings(), None, "cpu")


@given(st.integers(1, 300), st.integers(1, 40))
def test_retrieval_is_faisss(tmp_path_factory, count, lists):
    """Few vectors in many lists make faiss write its sparse layout, and leave lists short or empty."""
    path = tmp_path_factory.mktemp("index") / "a.index"
    index, vectors = write_index(path, 16, count, lists)
    frames = np.random.default_rng(0).standard_normal((30, 16), np.float32)
    distances, ids = index.search(frames, 8)
    weights = np.where(ids < 0, 0, 1 / distances.astype(float) ** 2)
    means = (weights[..., None] * vectors[ids]).sum(1) / np.maximum(weights.sum(1, keepdims=True), 1e-300)
    np.testing.assert_allclose(
        read_index(Member(path)).retrieve(frames), np.where(ids[:, :1] < 0, frames, means), atol=1e-4
    )


@given(st.integers(0, 700), st.integers(0, 255), st.booleans())
def test_a_damaged_index_is_refused_or_harmless(tmp_path_factory, position, byte, cut):
    path = tmp_path_factory.mktemp("index") / "a.index"
    write_index(path, 4, 30)
    content = path.read_bytes()
    path.write_bytes(content[:position] + (b"" if cut else bytes([byte]) + content[position + 1 :]))
    try:
        assert sum(map(len, read_index(Member(path)).lists)) == 30 and not cut
    except SascfError as error:
        assert "a.index" in str(error)


def test_loose_in_a_folder_or_zipped(model, tmp_path):
    write_index(tmp_path / "added_IVF4_Flat_nprobe_1_ann_v1.index")
    write_index(tmp_path / "trained_IVF4_Flat_nprobe_1_ann_v1.index", count=0)
    indexes = sorted(tmp_path.glob("*.index"))
    (tmp_path / "bob/logs").mkdir(parents=True)
    with zipfile.ZipFile(tmp_path / "cat.ZIP", "w") as archive:
        archive.writestr("__MACOSX/._ann.pth", "litter")
        for file in (model, *indexes):
            archive.write(file, f"../deep/{file.name}")
            shutil.copy(file, tmp_path / "bob/logs")
    voices = find_voices(tmp_path)
    assert list(voices) == ["ann", "bob", "cat"] and not (tmp_path.parent / "deep").exists()
    frames = {"v1": np.ones((2, 256), np.float32), "padded_pitch_hz": np.full(4, 100)}
    features = [RvcConverter.load(each, ConversionSettings(), None, "cpu").features(frames) for each in voices.values()]
    assert not np.allclose(features[0], 1) and all(np.array_equal(features[0], each) for each in features)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda content, _: {"model": {"discriminators.0.bias": torch.ones(1)}}, "is a discriminator"),
        (lambda content, _: content | {"vocoder": "RefineGAN"}, "uses the vocoder RefineGAN"),
        (lambda content, _: content | {"embedder_model": "spin"}, "uses the content encoder spin"),
        (lambda content, _: content | {"config": content["config"][:9]}, "has a config that is not RVC's"),
        (lambda content, folder: content | {"info": Trap(str(folder / "ran"))}, "is not a file of plain weights"),
    ],
)
def test_other_models_are_named(model, tmp_path, change, message):
    torch.save(change(torch.load(model), tmp_path), model)
    with pytest.raises(SascfError, match=f"ann.pth {message}"):
        load(model)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("options", "message"), [({"count": 0}, "holds no vectors"), ({"width": 768}, "has vectors 768 wide")]
)
def test_unusable_indexes_are_named(model, tmp_path, options, message):
    write_index(tmp_path / "ann.index", **options)
    with pytest.raises(SascfError, match=f"ann.index {message}"):
        load(model)


@pytest.mark.parametrize(
    ("names", "message"), [(["a.txt"], "no voice"), (["a_e1_s9.pth", "a_e2_s18.pth"], "several voices")]
)
def test_a_zip_needs_exactly_one_voice(tmp_path, names, message):
    with zipfile.ZipFile(tmp_path / "v.zip", "w") as archive:
        for name in names:
            archive.writestr(name, "")
    with pytest.raises(SascfError, match=f"v.zip holds {message}"):
        load(tmp_path / "v.zip")


def test_truncated_and_oversized_files(model):
    for size, message in ((99_999, "is truncated"), (catalogue.LARGEST_MODEL_BYTES + 1, "over the limit")):
        os.truncate(model, size)
        with pytest.raises(SascfError, match=f"ann.pth .*{message}"):
            load(model)


def test_the_convert_command(model, rvc_weights, tmp_path, command):
    source = save(tmp_path / "in.flac", voice(0.5, 44100), 44100)
    words = ("convert", "--voice", model, "--weights", rvc_weights, source, tmp_path / "out.wav")
    assert command(*words, "--target-speech", source)[0] == 0
    output, rate = soundfile.read(tmp_path / "out.wav")
    assert (len(output), rate) == (16000, 32000) and 0.01 < np.abs(output).max() < 1
    assert "--protect" in command(*words, "--protect", "7")[1]


@pytest.mark.parametrize("case", ["rvc-v1-32k", "rvc-v2-40k", "rvc-v2-40k-nof0", "rvc-v2-48k"])
def test_a_training_checkpoint_has_the_design_of_the_voice_made_from_it(standins, tmp_path, case):
    finished, cpu = standins(case) / case / "voice.pth", torch.device("cpu")
    tensors = torch.load(finished)["weight"] | {"enc_q.pre.weight": torch.zeros(192, 513, 1)}
    torch.save(
        {"model": tensors, "iteration": 5, "optimizer": {"state": {}}, "learning_rate": 1e-4}, tmp_path / "G_5.pth"
    )
    assert read_voice(Member(tmp_path / "G_5.pth"), cpu).design == read_voice(Member(finished), cpu).design


def test_a_trainers_folder_stands_for_its_latest_generator(tmp_path):
    for name in ("G_900.pth", "G_1200.pth", "D_1300.pth"):
        (tmp_path / name).touch()
    assert locate_voice(tmp_path).model.name == "G_1200.pth"
    (tmp_path / "ann.pth").touch()
    assert locate_voice(tmp_path).model.name == "ann.pth"

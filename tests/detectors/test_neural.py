"""A neural detector from `sascf train`, as its users meet it."""

import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import fft
from sklearn.linear_model import Ridge

import sascf
from sascf.cli.main import main
from sascf.dataset.labelled import open_labelled
from sascf.detectors.file import save_detector
from sascf.detectors.neural import head
from sascf.detectors.neural.backbone import Backbone, open_backbone
from sascf.detectors.neural.embedding import embed
from sascf.storage.pretrained import find_pretrained
from tests.detectors.backbones import write_backbone
from tests.signals import noise, save, voice

SOUND = voice(3.4, 44100)


def clip(number, genuine):
    """Fakes hiss."""
    sound = voice(2.2, 16000, pitch_hz=100 + 5 * number, seed=number)
    return sound if genuine else sound + noise(2.2, 16000, seed=number, level=0.5 * sound.std())


@pytest.fixture(scope="module")
def backbone(tmp_path_factory):
    return write_backbone(tmp_path_factory.mktemp("models") / "tiny")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("data"), []
    for number in range(30):
        save(folder / f"{number}.flac", clip(number, number % 2), 16000)
        rows.append((f"{number}.flac", "bonafide" if number % 2 else "spoof", f"page{number // 6}"))
    pd.DataFrame(rows, columns=["path", "label", "source"]).to_csv(folder / "labels.csv", index=False)
    return folder / "labels.csv"


@pytest.fixture(scope="module")
def trained(table, backbone, device, tmp_path_factory):
    file = tmp_path_factory.mktemp("trained") / "a.detector"
    words = ["train", table, "--out", file, "--backbone", backbone, "--group", "source", "--device", device]
    assert main(list(map(str, words))) == 0
    return file


@pytest.fixture(scope="module")
def detector(trained, device):
    return sascf.load_detector(trained, device=device)


@pytest.fixture
def train(command, table, backbone, device, tmp_path):
    def run(*words, data=table):
        return command(
            "train", data, "--out", tmp_path / "a.detector", "--backbone", backbone, "--device", device, *words
        )

    return run


@pytest.fixture
def described(monkeypatch):
    """The number of blocks in each call of a backbone."""
    calls, describe = [], Backbone.describe
    monkeypatch.setattr(Backbone, "describe", lambda self, blocks: calls.append(len(blocks)) or describe(self, blocks))
    return calls


def test_it_tells_unheard_clips_apart(detector, device):
    verdicts = [detector.verdict(detector.score(clip(number, number % 2), 16000)) for number in range(30, 36)]
    assert verdicts == ["fake", "genuine"] * 3
    assert detector.device == device
    assert "tiny, trained on 15 genuine and 15 fake clips of labels.csv" in detector.description


def test_the_head_is_the_penalised_regression_that_it_claims_to_be(table, backbone, tmp_path):
    """Solved here by scikit-learn, on all rows at once and in coordinates that make the penalty a plain one."""
    embeddings = embed(open_labelled(table), open_backbone(find_pretrained(str(backbone), backbone)), tmp_path)
    clips, parts = [embeddings.read(position) for position in range(30)], embeddings.backbone.parts
    means = np.array([np.average(each.values.astype(float), 0, each.weights) for each in clips])
    model = head.fit_head(embeddings, embeddings.usable)
    rows = (means - means.mean(axis=0)) / model.scale

    own = slice(parts.unit, parts.unit + parts.excitation)
    within = sum(np.cov((c.values / model.scale)[:, own].T, aweights=c.weights, bias=True) for c in clips) / 30
    within += 0.3 * np.eye(parts.excitation)
    penalty = np.diag(np.repeat(np.divide(parts, head.SHARES), parts))
    penalty[own, own] = within * np.trace(np.linalg.solve(within, np.cov(rows[:, own].T, bias=True)))
    basis = np.linalg.cholesky(penalty)
    whitened = np.linalg.solve(basis, rows.T).T
    expected = Ridge(alpha=2.0).fit(whitened, 2 * embeddings.rows["label"].to_numpy(float) - 1).predict(whitened)
    np.testing.assert_allclose(model.score(means), expected, atol=2e-3)


def test_every_device_gives_the_scores_of_the_cpu(detector, trained):
    assert detector.score(SOUND, 44100) == pytest.approx(sascf.load_detector(trained).score(SOUND, 44100), abs=1e-2)


@settings(max_examples=8)
@given(cuts=st.lists(st.integers(0, len(SOUND)), max_size=30))
def test_chunking_makes_no_difference(detector, cuts):
    stream = detector.stream(44100)
    blocks = [block for chunk in np.split(SOUND, sorted(cuts)) for block in stream.push(chunk)]
    assert [block.start_s for block in blocks] == [0, 1, 2]
    assert stream.score == blocks[-1].running == pytest.approx(detector.score(SOUND, 44100), abs=1e-3)


def test_level_offset_and_the_top_band_make_no_difference(detector):
    sound = clip(40, True)
    spectrum = fft.rfft(noise(2.2, 16000, level=sound.std()))
    top_band = fft.irfft(np.where(fft.rfftfreq(len(sound), 1 / 16000) > 7450, spectrum, 0))
    scores = [detector.score(changed, 16000) for changed in (sound / 30, sound * 30, sound + 0.1, sound + top_band)]
    assert scores == pytest.approx([detector.score(sound, 16000)] * 4, abs=0.02)


def test_silence_short_audio_and_noise_have_no_score(detector):
    assert [detector.score(each, 16000) for each in (np.zeros(40_000), SOUND[:15_000], noise(2, 16000))] == [None] * 3
    assert np.isfinite(detector.score(noise(2, 16000), 16000, require_speech=False))
    sound = clip(41, True)[:32_000]
    assert detector.score(np.pad(sound, 16_000), 16000) == pytest.approx(detector.score(sound, 16000), abs=1e-3)


def test_detect_needs_only_the_file(trained, detector, tmp_path):
    file = save(tmp_path / "a.wav", SOUND, 44100, subtype="FLOAT")
    program = "import sys; sys.modules['transformers'] = None; from sascf.cli.main import main; sys.exit(main())"
    words = ["detect", "--detector", trained, "--json", "--device", detector.device, file]
    lines = subprocess.run([sys.executable, "-c", program, *words], capture_output=True, check=True).stdout.splitlines()
    assert json.loads(lines[-1])["score"] == pytest.approx(detector.score(*soundfile.read(file)), abs=1e-3)


def test_saving_again_gives_the_same_bytes(trained, detector, tmp_path):
    save_detector(detector, tmp_path / "a.detector")
    assert (tmp_path / "a.detector").read_bytes() == trained.read_bytes()


def as_file(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


WEIGHT = "backbone/feature_projection.projection.weight.npy"
DAMAGE = {
    "lost": lambda files: files.pop(WEIGHT),
    "misshapen": lambda files: files.update({WEIGHT: as_file(np.ones((3, 3), np.float32))}),
    "not finite": lambda files: files.update({WEIGHT: as_file(np.full((16, 16), np.nan, np.float32))}),
    "pickled": lambda files: files.update({WEIGHT: as_file(np.array([print], object))}),
    "header": lambda files: files.update({"detector.json": files["detector.json"].replace(b'"gelu"', b'"eval"')}),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_refused(trained, tmp_path, damage):
    with zipfile.ZipFile(trained) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    DAMAGE[damage](files)
    with zipfile.ZipFile(tmp_path / "a.detector", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    with pytest.raises(sascf.SascfError, match="damaged"):
        sascf.load_detector(tmp_path / "a.detector")


def test_training_resumes_and_leaves_only_its_detector(train, trained, tmp_path, monkeypatch, described):
    describe = Backbone.describe

    def interrupted(self, blocks):
        if len(described) >= 20:
            raise KeyboardInterrupt
        return describe(self, blocks)

    with monkeypatch.context() as patch:
        patch.setattr(Backbone, "describe", interrupted)
        assert train("--group", "source")[0] == 130
    kept = sorted(tmp_path.rglob("*.npz"))
    kept[0].write_bytes(kept[0].read_bytes()[:100])
    described.clear()
    status, output = train("--group", "source")
    assert status == 0 and "5 folds by source: EER 0.0 %" in output
    assert len(kept) >= 20 and len(described) == 30 - len(kept) + 1
    assert (tmp_path / "a.detector").read_bytes() == trained.read_bytes()
    assert sorted(path.name for path in tmp_path.iterdir()) == [".sascf-written", "a.detector"]


def test_a_cap_limits_the_work_and_a_cache_saves_it(train, tmp_path, described):
    status, output = train("--max-clips", 12, "--cache", tmp_path / "cache")
    assert status == 0 and len(described) == 12
    assert "Left out 18 clips beyond --max-clips" in output and "6 genuine and 6 fake" in output
    assert "held out at random" in output
    assert train("--cache", tmp_path / "cache")[0] == 0 and len(described) == 30


def test_clips_that_cannot_or_must_not_be_used_are_counted(train, table, tmp_path):
    rows = pd.read_csv(table).assign(path=lambda rows: table.parent / rows["path"], split=["train"] * 26 + ["eval"] * 4)
    (tmp_path / "text.flac").write_text("no audio")
    odd = [save(tmp_path / "silent.wav", np.zeros(32_000), 16000), save(tmp_path / "short.wav", SOUND[:900], 16000)]
    rows.loc[:2, "path"] = [*odd, tmp_path / "text.flac"]
    rows.to_csv(tmp_path / "labels.csv", index=False)
    status, output = train(data=tmp_path / "labels.csv")
    assert status == 0 and "4 clips of the test split" in output and "12 genuine and 11 fake" in output
    assert all(name in output for name in ("as silent", "short.wav", "text.flac"))


def test_bad_requests_are_refused_before_any_work(train, table, tmp_path, described):
    rows = pd.read_csv(table)
    rows[rows["label"] == "spoof"].to_csv(tmp_path / "fakes.csv", index=False)
    refusals = {
        "no column 'page'": train("--group", "page"),
        "both genuine and fake": train("--audio", table.parent, data=tmp_path / "fakes.csv"),
        "has no config.json": train("--backbone", tmp_path),
        "not a device": train("--device", "tpu"),
        "--max-clips must be": train("--max-clips", 0),
        "would overwrite an input": train("--out", table.with_name("3.flac"), "--overwrite"),
        "not a file that sascf wrote": train("--out", tmp_path / "fakes.csv"),
    }
    assert [text for text, (status, output) in refusals.items() if status != 1 or text not in output] == []
    assert not described

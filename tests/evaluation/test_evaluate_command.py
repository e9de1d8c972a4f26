import json
import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile

import sascf
from sascf.detectors.classical.registry import CLASSIFIERS
from sascf.detectors.detector import Detector
from sascf.detectors.file import save_detector
from sascf.detectors.interface import Examples
from sascf.evaluation import scoring
from sascf.features.sets import STUDY
from sascf.study.settings import DetectionSettings
from sascf.study.trials import candidates
from tests.evaluation.test_intervals import eer_of
from tests.signals import noise, save, voice

RATE = 16_000


def sound(seed, genuine):
    """Fakes tend to be noisier."""
    return voice(1.7, RATE, 100 + 5 * seed, seed) + noise(1.7, RATE, seed, 0.001 * (seed % 4 + (0 if genuine else 2)))


def train(path, seeds):
    sounds = [(sound(seed, genuine), genuine) for seed in seeds for genuine in (True, False)]
    values = np.array([sascf.block_features(audio, RATE)[0] for audio, _ in sounds])
    parameters = candidates(DetectionSettings().search.ridge, 1, 0)[0]
    model = CLASSIFIERS["ridge"].train(Examples(values, np.array([genuine for _, genuine in sounds])), parameters, 0)
    about = {"features": STUDY.name, "feature_version": STUDY.version, "trained_on": "tones", "for_real_use": False}
    save_detector(Detector(model=model, classifier="ridge", columns=STUDY.columns, **about), path)
    return path


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    return train(tmp_path_factory.mktemp("detector") / "noise.detector", range(20, 24))


@pytest.fixture(scope="module")
def originals(tmp_path_factory, detector):
    """A folder of clips, and their scores by `Detector.score`."""
    folder, rows = tmp_path_factory.mktemp("clips"), []
    for seed in range(16):
        name = ("real/", "fake/tts/", "real/", "fake/vc/")[seed // 4] + f"{seed}.flac"
        path = save(folder / name, sound(seed, name.startswith("real")), RATE)
        rows.append((name, int(name.startswith("real")), sascf.load_detector(detector).score(*soundfile.read(path))))
    return folder, pd.DataFrame(rows, columns=["key", "label", "score"]).set_index("key")


@pytest.fixture
def data(originals, tmp_path):
    return shutil.copytree(originals[0], tmp_path / "data")


@pytest.fixture
def expected(originals):
    return originals[1]


@pytest.fixture
def evaluate(command, detector, data, tmp_path):
    return lambda *options: command("evaluate", "--detector", detector, data, "--out", tmp_path / "out", *options)


def written_scores(tmp_path):
    return pd.read_csv(tmp_path / "out/scores.tsv", sep="\t", index_col="filename")["cm-score"].to_dict()


def test_it_writes_the_detectors_scores_and_their_metrics(evaluate, expected, tmp_path):
    status, output = evaluate("--by", "folder")
    assert status == 0 and "Scored 16 of 16 clips." in output
    assert written_scores(tmp_path) == pytest.approx(expected["score"].to_dict(), abs=1e-5)
    metrics = pd.read_csv(tmp_path / "out/metrics.csv")
    assert metrics.iloc[:, :3].to_numpy().tolist() == [["pooled", 8, 8], ["tts", 8, 4], ["vc", 8, 4]]
    assert metrics["eer"][0] == pytest.approx(eer_of(expected)) and f"{100 * eer_of(expected):.2f}" in output


def test_score_gives_the_same_from_its_scores_and_from_detects(evaluate, command, detector, data, tmp_path):
    (data / "fake/cut.flac").write_bytes((data / "real/0.flac").read_bytes()[:30])
    save(data / "real/silent.flac", np.zeros(2 * RATE), RATE)
    assert evaluate()[0] == 0
    lines = command("detect", "--detector", detector, "--json", data)[1].splitlines()
    (tmp_path / "detect.jsonl").write_text("\n".join(line for line in lines if line.startswith("{")))
    assert len({json.loads(line)["file"] for line in (tmp_path / "detect.jsonl").read_text().splitlines()}) == 18
    for scores in (tmp_path / "out/scores.tsv", tmp_path / "detect.jsonl"):
        status, output = command("score", scores, "--keys", data, "--out", tmp_path / "again")
        assert status == 0 and "could not be read, left out: 1." in output
        ours, again = (pd.read_csv(tmp_path / name / "metrics.csv").drop(columns="system") for name in ("out", "again"))
        pd.testing.assert_frame_equal(ours, again, atol=1e-5)


def test_it_counts_what_it_could_not_score(evaluate, data, tmp_path):
    (data / "fake/text.wav").write_text("not audio")
    save(data / "fake/short.wav", voice(0.5, RATE), RATE)
    save(data / "real/silent.wav", np.zeros(2 * RATE), RATE)
    status, output = evaluate()
    assert status == 0 and "Scored 16 of 19 clips." in output and "1 silent (1 genuine)" in output
    reasons = pd.read_csv(tmp_path / "out/unscored.csv", index_col="key")["reason"]
    assert set(reasons.index) == {"fake/text.wav", "fake/short.wav", "real/silent.wav"}
    assert reasons["fake/short.wav"] == "shorter than one second"
    assert [written_scores(tmp_path).get(key) for key in sorted(reasons.index)] == [0, None, 0]
    assert pd.read_csv(tmp_path / "out/metrics.csv").loc[0, ["genuine", "fake"]].tolist() == [9, 9]


def test_workers_give_each_clip_its_own_score(evaluate, data, expected, tmp_path, monkeypatch):
    (data / "real/text.wav").write_text("not audio")
    for name, value in {"_TRIAL_S": 1e-9, "_WORKERS_START_S": 0, "_LARGEST_BATCH": 4}.items():
        monkeypatch.setattr(scoring, name, value)
    scored_here = note_scoring(monkeypatch)
    assert evaluate("--workers", 2)[0] == 0 and len(scored_here) == 2
    assert written_scores(tmp_path) == pytest.approx(expected["score"].to_dict(), abs=1e-5)
    assert pd.read_csv(tmp_path / "out/unscored.csv")["key"].tolist() == ["real/text.wav"]


def note_scoring(monkeypatch, interrupt_after=None):
    """A list that grows with each clip that this process scores."""
    calls, score = [], Detector.score

    def noted(*arguments, **options):
        if len(calls) == interrupt_after:
            raise KeyboardInterrupt
        calls.append(None)
        return score(*arguments, **options)

    monkeypatch.setattr(Detector, "score", noted)
    return calls


@pytest.mark.parametrize(("change", "scored_again"), [(None, 0), ("audio", 1), ("detector", 6), ("channel", 6)])
def test_an_interrupted_run_goes_on_with_what_still_holds(
    evaluate, data, expected, tmp_path, monkeypatch, change, scored_again
):
    with monkeypatch.context() as patch:
        patch.setattr(scoring, "_LARGEST_BATCH", 1)
        note_scoring(patch, interrupt_after=6)
        assert evaluate("--workers", 1)[0] == 130
    options = ["--channel", "telephone"] if change == "channel" else []
    if change == "audio":
        save(data / "fake/tts/4.flac", sound(0, True), RATE)
    if change == "detector":
        options = ["--detector", train(tmp_path / "other.detector", range(2))]
    calls = note_scoring(monkeypatch)
    assert evaluate("--workers", 1, *options)[0] == 0 and len(calls) == 10 + scored_again
    assert (written_scores(tmp_path) == pytest.approx(expected["score"].to_dict(), abs=1e-5)) == (change is None)


def test_faults_are_found_before_any_scoring(evaluate, tmp_path, monkeypatch):
    calls = note_scoring(monkeypatch)
    assert "no column 'room'" in evaluate("--by", "room")[1]
    (tmp_path / "out").mkdir()
    (tmp_path / "out/scores.tsv").write_text("mine")
    assert "--overwrite" in evaluate()[1]
    assert not calls and (tmp_path / "out/scores.tsv").read_text() == "mine"


def test_on_a_built_dataset_it_gives_the_workflows_own_figures(built, command, tmp_path):
    folder = built.detectors("codec")
    assert command("evaluate", "--detector", folder / "best.detector", built.dataset, "--out", tmp_path)[0] == 0
    ours, theirs = (pd.read_csv(each / "conditions.csv") for each in (tmp_path, folder))
    pd.testing.assert_frame_equal(ours, theirs, atol=1e-3)
    assert pd.read_csv(tmp_path / "metrics.csv")["eer"][0] == ours["eer"][0]

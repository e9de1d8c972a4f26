"""`sascf score --keys`, against figures worked out here with scikit-learn."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from sascf.evaluation.typesetting import Table, as_latex
from tests.evaluation.test_intervals import eer_of

PROTOCOLS = {
    "2019": "{speaker} {key} - {attack} {word}",
    "2021 LA": "{speaker} {key} alaw ita_tx {attack} {word} notrim eval",
    "2021 DF": "{speaker} {key} low_mp3 vcc2020 {attack} {word} notrim eval unknown - - - -",
    "5": "{speaker} {key} F - 0 - - {attack} {word} -",
    "5 keys": "filename\tcm-label\n{key}\t{word}",
    "In-the-Wild": "file,speaker,label\n{key}.wav,{speaker},{word}",
    "table": "Path;Label\nclips/{key}.flac;{label}",
}


@pytest.fixture
def clips():
    random, number = np.random.default_rng(0), np.arange(240)
    clips = pd.DataFrame({"key": [f"LA_E_{n:04}" for n in number], "label": (number % 3 == 0).astype(int)})
    clips["speaker"] = [f"LA_{n % 8}" for n in number]
    clips["attack"] = np.array(["-", "A10", "A9"])[number % 3]
    clips["word"] = np.where(clips["label"], "bonafide", "spoof")
    clips["score"] = random.normal(np.array([1, 0, -1])[number % 3]).round(4)
    return clips


def write_keys(path, clips, layout=PROTOCOLS["2019"]):
    *header, line = layout.split("\n")
    path.write_text("\n".join([*header, *(line.format(**row) for row in clips.to_dict("records"))]))
    return path


def write_scores(path, clips):
    path.parent.mkdir(exist_ok=True)
    clips[["key", "score"]].sample(frac=1, random_state=0).to_csv(path, sep=" ", header=False, index=False)
    return path


@pytest.fixture
def score(clips, tmp_path, command):
    """`score(*words)` compares with `clips` as a 2019 protocol."""
    return lambda *words: command("score", *words, "--keys", write_keys(tmp_path / "keys.txt", clips))


@pytest.mark.parametrize("layout", PROTOCOLS)
def test_keys_need_no_audio(clips, tmp_path, command, layout):
    keys = write_keys(tmp_path / "keys.txt", clips, PROTOCOLS[layout])
    status, output = command("score", write_scores(tmp_path / "a.txt", clips), "--keys", keys)
    pooled = next(line.split() for line in output.splitlines() if line.startswith("pooled"))
    assert (status, pooled[1:4]) == (0, ["80", "160", f"{100 * eer_of(clips):.2f}"])


def test_an_attack_stands_against_all_genuine_clips_and_a_speaker_against_their_own(clips, tmp_path, score):
    assert score(write_scores(tmp_path / "a.txt", clips), "--by", "Attack,speaker", "--out", tmp_path / "out")[0] == 0
    metrics = pd.read_csv(tmp_path / "out/metrics.csv")
    groups = {"pooled": clips, **{name: clips[clips["attack"].isin(["-", name])] for name in ("A9", "A10")}}
    groups |= dict(list(clips.groupby("speaker")))
    expected = [[name, own["label"].sum(), (1 - own["label"]).sum(), eer_of(own)] for name, own in groups.items()]
    pd.testing.assert_frame_equal(
        metrics.iloc[:, :4], pd.DataFrame(expected, columns=["group", "genuine", "fake", "eer"]), atol=1e-6
    )
    assert metrics["eer_low"].notna().tolist() == [True] * 3 + [False] * 8
    assert (tmp_path / "out/det.pdf").read_bytes().startswith(b"%PDF")


def test_paired_intervals_are_those_of_copying_each_drawn_speakers_clips(clips, tmp_path, score):
    better = clips.assign(score=clips["score"] + 0.5 * clips["label"])
    files = [write_scores(tmp_path / "old/scores.txt", clips), write_scores(tmp_path / "new/scores.txt", better)]
    status, output = score(*files, "--out", tmp_path / "out")
    ours = pd.read_csv(tmp_path / "out/differences.csv").iloc[0]
    speaker = clips["speaker"].str[3:].astype(int)
    draws = np.random.default_rng(0).multinomial(8, np.full(8, 1 / 8), 1000)
    is_rejected = [each["score"].lt(0)[clips["label"] == 1].groupby(speaker).sum() for each in (clips, better)]
    changes = draws @ (is_rejected[1] - is_rejected[0]) / 80
    assert (status, ours["group"], ours["system"], ours["minus"]) == (0, "pooled", "new", "old")
    assert ours["eer"] == pytest.approx(eer_of(better) - eer_of(clips), abs=1e-6)
    interval = ours[["false_alarm_rate_low", "false_alarm_rate_high"]].tolist()
    assert interval == pytest.approx(np.percentile(changes, [2.5, 97.5]), abs=1e-6)
    assert f"{100 * ours['eer']:+.2f} ({100 * ours['eer_low']:+.2f} to {100 * ours['eer_high']:+.2f})" in output
    assert score(files[0], "--out", tmp_path / "out")[0] == 0 and not (tmp_path / "out/differences.csv").exists()


def test_systems_are_compared_only_on_clips_that_all_have_scored(clips, tmp_path, score):
    files = [write_scores(tmp_path / "a.txt", clips), write_scores(tmp_path / "b.txt", clips[30:])]
    status, output = score(*files)
    assert status == 1 and "b.txt for 30 of the 240 clips" in output and "--skip-missing" in output
    status, output = score(*files, "--skip-missing")
    assert status == 0 and "210 of the 240" in output and "Clips without a score, left out (b): 30." in output
    assert output.count("+0.00 (+0.00 to +0.00)") == 3


def test_clips_of_one_class_get_their_error_rate(clips, tmp_path, command):
    fakes = clips[clips["label"] == 0]
    keys, scores = write_keys(tmp_path / "keys.txt", fakes), write_scores(tmp_path / "a.txt", fakes)
    assert command("score", scores, "--keys", keys, "--out", tmp_path / "out")[0] == 0
    pooled = pd.read_csv(tmp_path / "out/metrics.csv").iloc[0]
    assert np.isnan(pooled["eer"]) and pooled["miss_rate"] == pytest.approx(fakes["score"].ge(0).mean())


@pytest.mark.parametrize("options", [[], ["--resample", "condition"]])
def test_a_column_named_condition_in_someone_elses_table_weighs_nothing(clips, tmp_path, command, options):
    table = clips.assign(path=clips["key"], codec="mp3", condition=np.where(clips.index < 20, "street", "studio"))
    table[["path", "label", "codec", "condition"]].to_csv(tmp_path / "keys.csv", index=False)
    output = command("score", write_scores(tmp_path / "a.txt", clips), "--keys", tmp_path / "keys.csv", *options)[1]
    assert f" {100 * eer_of(clips):.2f} " in output


def test_the_table_of_codecs_and_conditions(tmp_path, command):
    kinds = [("M_rr", "real", 1), *((c, codec, int(c == "M_rf")) for c in ("M_ff", "M_rf", "m_f") for codec in "EA")]
    clips = pd.DataFrame(kinds * 30, columns=["condition", "codec", "label"])
    clips["key"] = [f"clip{n}" for n in clips.index]
    clips["score"] = np.random.default_rng(0).normal(clips["label"])
    clips.to_csv(tmp_path / "keys.csv", index=False)
    output = command("score", write_scores(tmp_path / "a.txt", clips), "--keys", tmp_path / "keys.csv")[1]
    header, *rows = (line.split() for line in output.split("by codec and condition\n")[1].splitlines()[:3])
    assert header == ["codec", "pooled", "M_ff", "M_rf", "m_f"]
    for codec, _, fully_fake, fake_scene, _ in rows:
        own = clips[clips["codec"].isin([codec, "real"])]
        assert fully_fake == f"{100 * eer_of(own[own['condition'].isin(['M_rr', 'M_ff'])]):.2f}"
        assert fake_scene == f"*{100 * own['score'][own['condition'] == 'M_rf'].lt(0).mean():.2f}"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--by", "room"], "no column 'room'. Choose from key, label, speaker"),
        (["--split", "dev"], "not divided into splits"),
        (["--names", "a,b"], "--names needs 1 different names"),
    ],
)
def test_wrong_options_name_the_remedy(clips, tmp_path, score, options, message):
    status, output = score(write_scores(tmp_path / "a.txt", clips), *options)
    assert status == 1 and message in output


def test_names_stay_text_in_latex():
    lines = as_latex(Table("50 %", ["a_b", "n"], [[r"[x] \input{y} & $--", "-1.5"]])).splitlines()
    assert r"  \caption{50 \%.}\smallskip" in lines and r"    a\_b & n \\" in lines
    assert r"    {[}x{]} \textbackslash{}input\{y\} \& \$-{}- & $-$1.5 \\" in lines


@pytest.mark.skipif(not shutil.which("pdflatex") or not shutil.which("pdftotext"), reason="needs LaTeX and Poppler")
def test_the_latex_compiles_and_fits_the_page(clips, tmp_path, command):
    clips["generator"] = [f"*g_{n % 50}&#" for n in clips.index]
    clips.to_csv(tmp_path / "keys.csv", index=False)
    scores = write_scores(tmp_path / "a.txt", clips)
    latex = command("score", scores, "--keys", tmp_path / "keys.csv", "--by", "generator", "--format", "latex")[1]
    preamble = r"\documentclass[twocolumn]{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n{latex}\n\\end{{document}}")
    log = subprocess.check_output(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, text=True)
    printed = subprocess.check_output(["pdftotext", tmp_path / "paper.pdf", "-"], text=True)
    assert "Overfull" not in log and "too large" not in log
    assert printed.count("&#") == 50 and f"{100 * eer_of(clips):.2f}" in printed

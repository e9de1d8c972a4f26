"""A build from tables: their splits, segments and columns reach the rows, and an edit rebuilds only what it touches."""

import numpy as np
import pandas as pd
import pytest
import soundfile

from sascf import SascfError
from tests.builds import rows_of, run_jobs, small_config, sound_of
from tests.signals import noise, save, voice

RATE = 16000
SPLIT_OF = {"ann": "train", "bob": "train", "cat": "train", "dan": "dev", "eve": "eval", "fay": "eval"}
NAMED = {"train": "train", "dev": "validation", "eval": "test"}


@pytest.fixture
def speech(tmp_path):
    """One long file per speaker, with three segments each."""
    rows = []
    for number, (speaker, split) in enumerate(SPLIT_OF.items()):
        save(tmp_path / f"talks/{speaker}.flac", voice(5, RATE, 100 + 25 * number, seed=number), RATE)
        cells = {"path": f"talks/{speaker}.flac", "speaker": speaker, "split": split, "accent": "NS"[number % 2]}
        rows += [cells | {"start": start, "end": start + 1.25} for start in (0, 1.5, 3)]
    return pd.DataFrame(rows)


@pytest.fixture
def values(speech, tmp_path):
    speech.to_csv(tmp_path / "speech.csv", index=False)
    files = [save(tmp_path / f"streets/{number}.wav", noise(5, RATE, number, 0.02), RATE) for number in range(6)]
    pd.DataFrame({"path": map(str, files), "scene": "street", "city": "Oslo"}).to_parquet(tmp_path / "scenes.parquet")
    tables = {"speech": "speech.csv", "scenes": "scenes.parquet"}
    corpora = {role: {"corpus": "table", "path": tmp_path / name} for role, name in tables.items()}
    conditions = ["M_rr", "M_fr", "speech_real"]
    return small_config(tmp_path, **corpora, conditions=conditions, mix={"seconds": 2, "snr_db": [0, 20]}, clips=12)


def test_splits_segments_and_columns_reach_the_rows_and_the_scores(values, tmp_path, command):
    build = run_jobs(values, "detectors")
    plan = pd.read_csv(build.plan)
    for row, clip in zip(rows_of(build.dataset, "speech_real"), plan.itertuples(), strict=True):
        start = round(clip.speech_start * RATE)
        source = soundfile.read(tmp_path / clip.speech_file, start=start, stop=start + round(1.25 * RATE))[0]
        assert clip.speech_start in (0, 1.5, 3) and np.array_equal(sound_of(row), source) and row["city"] is None
    for row in rows_of(build.dataset, "M_fr") + rows_of(build.dataset, "rvc"):
        assert row["split"] == NAMED[SPLIT_OF[row["speaker"]]]
        assert row["accent"] == "NS"[list(SPLIT_OF).index(row["speaker"]) % 2]
    assert {row["city"] for row in rows_of(build.dataset, "M_fr")} == {"Oslo"}
    assert "as text: accent, city." in build.card.read_text() and command("verify", build.dataset)[0] == 0

    scores, out = build.detectors("codec") / "test_scores.tsv", tmp_path / "by"
    status, printed = command("score", scores, "--dataset", build.dataset, "--by", "accent", "--out", out)
    assert status == 0, printed
    groups = " ".join(pd.read_csv(out / "metrics.csv")["group"])
    assert "N" in groups and "S" in groups


def test_an_edit_repeats_only_what_it_touches(values, speech, tmp_path):
    values["rvc"] = {"enabled": False}
    run_jobs(values)
    speech[::-1].to_json(tmp_path / "speech.jsonl", orient="records", lines=True)
    assert not run_jobs(values | {"speech": {"corpus": "table", "path": tmp_path / "speech.jsonl"}}).ran()

    values["speech"] |= {"credit": "The *Talks*\ncorpus", "licence": "CC0"}
    build = run_jobs(values)
    assert not build.ran("genuine_pass", "codec_pass", "mix")
    assert "| The &#42;Talks&#42; corpus | CC0 |" in build.card.read_text()
    assert "Terms: CC0" in (build.dataset / "LICENSE").read_text()

    speech.loc[speech["speaker"] == "dan", "accent"] = "W"
    speech.to_csv(tmp_path / "speech.csv", index=False)
    assert {job.split()[-1] for job in run_jobs(values).ran("genuine_pass", "codec_pass", "mix")} == {
        "validation-00000"
    }
    assert {row["accent"] for row in rows_of(build.dataset, "M_rr") if row["speaker"] == "dan"} == {"W"}

    speech.loc[0, "split"] = "eval"
    speech.to_csv(tmp_path / "speech.csv", index=False)
    with pytest.raises(SascfError, match=r"share a speaker.*ann \(test and train\)"):
        run_jobs(values)

"""The mix, the six conditions, and the guarantees that only the codec tells fake from real."""

import io
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from sascf.dataset.mix import mix
from sascf.dataset.settings import Mix
from sascf.storage.files import read_json
from tests.builds import SPEAKERS, rows_of, run_jobs, small_config, sound_of, write_corpora
from tests.signals import dbfs, lag_samples, noise, save, snr_db

LABELS = {"M_rr": 1, "M_ff": 0, "M_rf": 1, "M_fr": 0, "m_f": 0, "env_fake": 0}


def plain_mix(speech, scene, samples):
    total = np.zeros(max(len(speech), len(scene), samples))
    total[: len(speech)] += speech * 10 ** ((-20 - dbfs(speech)) / 20)
    total[: len(scene)] += scene * 10 ** ((-30 - dbfs(scene)) / 20)
    return (total * 0.99 / np.abs(total).max())[:samples]


@given(st.floats(0.1, 3), st.floats(0.1, 3), st.floats(1e-4, 1))
def test_the_mix(speech_s, scene_s, level):
    speech, scene = noise(speech_s, 16000, 1, level), noise(scene_s, 16000, 2)
    assert snr_db(plain_mix(speech, scene, 32000), mix(speech, scene, Mix(seconds=2))) > 110


def test_each_condition_is_its_formula(build_with, tmp_path):
    def coded(clip):
        return np.tanh(6 * clip) / -8  # not linear, so coding a mix differs from mixing coded parts

    build, given_clips = build_with(coded, shard_size=3, clips=24)
    plan = pd.read_csv(build.plan)
    assert len(given_clips) == plan["speech_file"].nunique() + plan["scene_file"].nunique() + 24  # each pass once
    rows = {condition: rows_of(build.dataset, condition) for condition in LABELS}
    for number, clip in plan.iterrows():
        s, e = (
            soundfile.read(tmp_path / "speech" / clip["speech_file"])[0],
            soundfile.read(tmp_path / "scenes" / clip["scene_file"])[0],
        )
        coded_mix = coded(sound_of(rows["M_rr"][number]))
        expected = {
            "M_rr": plain_mix(s, e, 32000),
            "M_ff": plain_mix(coded(s), coded(e), 32000),
            "M_rf": plain_mix(s, coded(e), 32000),
            "M_fr": plain_mix(coded(s), e, 32000),
            "m_f": coded_mix * 0.99 / np.abs(coded_mix).max(),
            "env_fake": coded(e),
        }
        assert all(np.abs(a - b).max() > 0.01 for a, b in combinations(expected.values(), 2))
        for condition, label in LABELS.items():
            row, shared = rows[condition][number], ("id", "split", "speaker", "scene", "location")
            assert np.abs(sound_of(row) - expected[condition]).max() < 2 / 32768
            assert [row[name] for name in shared] == [clip[name] for name in shared] and row["label"] == label
            assert row["speech_end"] == pytest.approx(0 if condition == "env_fake" else len(s) / 16000)
            info = soundfile.info(io.BytesIO(row["audio"]))
            assert (info.format, info.subtype, info.samplerate, info.channels) == ("FLAC", "PCM_16", 16000, 1)


@pytest.mark.parametrize("rate", [16000, 24000, 44100])
def test_a_codec_that_does_nothing_leaves_no_trace(build_with, tmp_path, rate):
    sources = write_corpora(tmp_path, rate=48000)
    for number, file in enumerate(sorted(tmp_path.glob("scenes/*/*.wav"))):  # peaking at -50 dBFS
        save(file, noise(2, 48000, number, 0.0007), 48000, subtype="PCM_24")
    build, _ = build_with(lambda clip: clip, rate, **sources)
    genuine = [sound_of(row) for row in rows_of(build.dataset, "M_rr")]
    for condition in ("M_ff", "M_rf", "M_fr", "m_f"):
        for real, row in zip(genuine, rows_of(build.dataset, condition), strict=True):
            bands = [np.square(np.abs(np.fft.rfft(each)[:-1])).reshape(80, -1).sum(1) for each in (real, sound_of(row))]
            assert np.abs(10 * np.log10(bands[0] / bands[1])).max() < 0.5
            assert snr_db(real, sound_of(row)) > 55


def test_a_codec_gets_the_original_rate_and_level(build_with, tmp_path):
    sources = write_corpora(tmp_path, rate=48000)
    _, given_clips = build_with(lambda clip: clip, 44100, conditions=["env_fake"], **sources)
    hz, power = signal.welch(np.concatenate(given_clips), 44100)
    assert 10 * np.log10(power[(hz > 18_000) & (hz < 21_000)].mean()) == pytest.approx(
        10 * np.log10(0.02**2 / 24000), abs=0.2
    )


def test_a_loud_codec_is_not_clipped_on_the_way(build_with):
    build, _ = build_with(lambda clip: 30 * clip, conditions=["M_rr", "M_ff", "m_f"])
    versions = ([sound_of(row) for row in rows_of(build.dataset, name)] for name in ("M_rr", "M_ff", "m_f"))
    assert all(snr_db(real, fake) > 70 for real, *fakes in zip(*versions, strict=True) for fake in fakes)


def test_every_detector_is_at_chance_on_a_codec_that_does_nothing(build_with):
    search = {name: {"n_estimators": 10} for name in ("xgboost", "lightgbm", "random_forest")} | {
        "catboost": {"iterations": 10}
    }
    build, _ = build_with(lambda clip: clip, detectors=True, clips=30, detection={"trials": 1, "search": search})
    summary = read_json(build.detectors("codec") / "summary.json")
    assert len(summary["leaderboard"]) == 10
    # Most models tie exactly. The SVM and kNN are left with rounding noise, which on 21 clips strays this far.
    assert all(abs(row[name] - 0.5) < 0.1 for row in summary["leaderboard"] for name in ("clip_eer", "roc_auc"))
    assert not any(row["flagged"] for row in summary["audit"])


def test_the_audit_finds_a_planted_leak(build_with):
    build, _ = build_with(lambda clip: clip + np.float32(0.01), detectors=True, clips=40, conditions=["M_rr", "M_fr"])
    rows = {row["cue"]: row for row in read_json(build.detectors("codec") / "summary.json")["audit"]}
    assert rows["dc_offset"]["flagged"] and rows["dc_offset"]["eer"] < 0.05 and not rows["length"]["flagged"]


def test_converted_rows_differ_from_their_sources_only_in_the_voice(built):
    genuine = {row["id"]: row for row in rows_of(built.dataset, "rvc", "real")}
    fakes = rows_of(built.dataset, "rvc", "KNN")
    # Of the 15 utterances, the test split's voice keeps one back to learn from.
    assert len(fakes) == len(genuine) == 14 and {row["target"] for row in genuine.values()} == {None}
    for row in fakes:
        real, fake = sound_of(genuine[row["id"]]), sound_of(row)
        assert len(real) == len(fake) and abs(dbfs(real) - dbfs(fake)) < 0.01 and row["label"] == 0
        assert row["target"] in set(SPEAKERS) - {row["speaker"]}
        assert abs(lag_samples(*(np.convolve(x**2 - np.mean(x**2), np.hanning(800)) for x in (real, fake)))) < 160
        assert all(np.abs(np.fft.rfft(x * np.hanning(len(x)), 32000)[:50]).max() < 0.01 for x in (real, fake))


def test_both_classes_can_be_mixed_into_scenes(tmp_path, command):
    build = run_jobs(small_config(tmp_path, conditions=["M_rr"], rvc={"targets": 3, "clips": 6, "mix_scenes": True}))
    rows = rows_of(build.dataset, "rvc")
    assert all(len(sound_of(row)) == 32000 and row["scene"] and dbfs(sound_of(row)[-3000:]) > -40 for row in rows)
    assert command("verify", build.dataset)[0] == 0

"""Speech alone and scenes alone, genuine and faked."""

import numpy as np
import pandas as pd
import pytest
import soundfile

from sascf.dataset.conditions import CONDITIONS, reference_of
from sascf.pipeline.config import load_config
from sascf.pipeline.estimate import estimate
from tests.builds import rows_of, run_jobs, small_config, sound_of, write_corpora
from tests.signals import noise, save, snr_db

SPEECH_PAIR, SCENE_PAIR = ["speech_real", "speech_fake"], ["env_real", "env_fake"]


def pairs_of(build, conditions):
    genuine, fakes = (map(sound_of, rows_of(build.dataset, name)) for name in conditions)
    return list(zip(genuine, fakes, strict=True))


def test_each_is_its_formula(build_with, tmp_path, command):
    build, _ = build_with(lambda clip: -clip / 2, conditions=SPEECH_PAIR + SCENE_PAIR, mix={"seconds": 2}, shard_size=4)
    plan = pd.read_csv(build.plan)
    for conditions, folder, files in ((SPEECH_PAIR, "speech", "speech_file"), (SCENE_PAIR, "scenes", "scene_file")):
        for file, (real, fake) in zip(plan[files], pairs_of(build, conditions), strict=True):
            source = soundfile.read(tmp_path / folder / file)[0]
            assert np.array_equal(real, source) and np.abs(fake + source / 2).max() < 1 / 32768
        assert [{row["label"] for row in rows_of(build.dataset, name)} for name in conditions] == [{1}, {0}]
    for row in rows_of(build.dataset, "speech_fake"):
        assert row["speech_end"] == pytest.approx(len(sound_of(row)) / 16000)
        assert row["scene"] is row["location"] is row["snr_db"] is None
    assert command("verify", build.dataset)[0] == 0


@pytest.mark.parametrize(("source_rate", "codec_rate"), [(48000, 24000), (22050, 44100), (8000, 16000)])
def test_a_codec_that_does_nothing_leaves_no_trace(build_with, tmp_path, source_rate, codec_rate):
    sources = write_corpora(tmp_path, rate=source_rate)
    for number, file in enumerate(sorted(tmp_path.glob("speech/*/*.wav"))):  # of odd lengths, some longer than a clip
        save(file, noise(0.7 + 0.1237 * number, source_rate, number, 0.05), source_rate)
    build, _ = build_with(lambda clip: clip, codec_rate, conditions=SPEECH_PAIR + SCENE_PAIR, clips=6, **sources)
    for real, fake in pairs_of(build, SPEECH_PAIR) + pairs_of(build, SCENE_PAIR):
        assert len(real) == len(fake) <= 32000 and snr_db(real, fake) > 40
        powers = [np.abs(np.fft.rfft(each * np.hanning(len(each)), 32000)[:-1]) ** 2 for each in (real, fake)]
        real_bands, fake_bands = (power.reshape(80, -1).sum(1) for power in powers)
        assert np.abs(10 * np.log10(real_bands / fake_bands)).max() < 0.5


def test_a_fake_that_overshoots_is_not_clipped(build_with):
    build, _ = build_with(lambda clip: 30 * clip, conditions=SPEECH_PAIR, clips=3)
    assert all(snr_db(real / np.abs(real).max(), fake) > 70 for real, fake in pairs_of(build, SPEECH_PAIR))


def test_speech_alone_needs_no_scenes_and_its_passes_serve_scenes_added_later(tmp_path, command):
    values = small_config(tmp_path, conditions=SPEECH_PAIR, rvc={"enabled": False})
    alone = values | {"scenes": {"corpus": "tau"}}
    build = run_jobs(alone, detectors=True)
    assert build.ran("scan", "download_corpus") == ["scan speech"] and not estimate(build.config).download_bytes
    assert pd.read_csv(build.plan)[["scene", "scene_file", "snr_db"]].isna().all(axis=None)
    assert command("verify", build.dataset)[0] == 0 and "TAU" not in build.card.read_text()
    assert (build.detectors("codec") / "best.detector").exists() and not run_jobs(alone, detectors=True).ran()

    mixed = run_jobs(values | {"conditions": [*SPEECH_PAIR, "M_rr", "M_fr"]})
    assert all("scenes" in job for job in mixed.ran("genuine_pass", "codec_pass"))
    assert command("verify", mixed.dataset)[0] == 0


@pytest.mark.parametrize(
    ("conditions", "is_studied"),
    [
        ("M_rf, M_fr", True),
        (SPEECH_PAIR, True),
        ("M_rr, speech_fake", False),
        (SCENE_PAIR, False),
        ("M_rr, m_f", False),
    ],
)
def test_a_study_needs_two_classes_that_differ_only_in_the_codec(conditions, is_studied):
    assert load_config({"conditions": conditions}).codec_task.is_studied == is_studied


def test_what_each_is_scored_against():
    assert [reference_of(name, CONDITIONS) for name in ("M_fr", "speech_fake", "env_fake", "M_rf")] == [
        *("M_rr", "speech_real", "env_real", None)
    ]
    assert reference_of("env_fake", ["M_rr"]) == "M_rr" and reference_of("speech_fake", ["M_rr"]) is None

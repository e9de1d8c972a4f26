"""`mix.snr_db`: how the plan deals it out, and what the rows then hold."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from sascf.dataset.conditions import SPLITS
from sascf.dataset.settings import Mix, SnrRange
from sascf.dataset.snrs import deal_snrs
from tests.builds import digests_of, rows_of, run_jobs, small_config, sound_of
from tests.signals import dbfs

CLIPS = st.lists(st.tuples(st.sampled_from(SPLITS), st.sampled_from("abcde")), min_size=1, max_size=200)


@given(CLIPS, st.integers(1, 7), st.integers(0, 9))
def test_a_list_is_even_in_each_split_and_each_of_its_scenes(clips, count, seed):
    values = tuple(range(count))
    dealt = deal_snrs(values, clips, seed)
    by_scene, by_split = Counter(zip(clips, dealt)), Counter(zip((split for split, _ in clips), dealt))  # noqa: B905
    for clip in set(clips):
        assert np.ptp([by_scene[clip, value] for value in values]) <= 1
        assert np.ptp([by_split[clip[0], value] for value in values]) <= 1


def test_a_range_is_covered_evenly_by_every_split_and_scene():
    clips = [(split, scene) for split, size in zip(SPLITS, (70, 10, 20), strict=True) for scene in "abcd" * size]
    table = pd.DataFrame(clips, columns=["split", "scene"]).assign(snr=deal_snrs(SnrRange(min=-5, max=15), clips, 0))
    assert table["snr"].between(-5, 15).all()
    for _, snrs in table.groupby(["split", "scene"])["snr"]:
        assert set(np.histogram(snrs, len(snrs), (-5, 15))[0]) == {1}


@pytest.mark.parametrize(("written", "meant"), [(5, (5,)), (0, (0,)), ("10, -5", (-5, 10)), ([20, 0, 20.0], (0, 20))])
def test_ways_to_write_it(written, meant):
    assert Mix(snr_db=written).snrs == meant


def test_the_rows_have_the_planned_snr_and_a_change_repeats_no_speech_or_scene_pass(tmp_path, command):
    conditions = ["M_rr", "m_f", "env_fake", "speech_fake"]
    values = small_config(tmp_path, clips=9, conditions=conditions, rvc={"enabled": False})
    first = run_jobs(values)
    unset = [row["audio"] for row in rows_of(first.dataset, "M_rr")]
    assert {row["snr_db"] for row in rows_of(first.dataset, "M_rr")} == set(pd.read_csv(first.plan)["snr_db"]) == {10}

    values["mix"]["snr_db"] = [-5, 10, 30]
    build = run_jobs(values)
    assert {job.split()[2] for job in build.ran("genuine_pass", "codec_pass")} == {"mixture"}
    assert {job.split()[1] for job in build.ran("mix")} == {"M_rr", "m_f"}
    plan = pd.read_csv(build.plan)
    assert [row["snr_db"] for row in rows_of(build.dataset, "m_f")] == list(plan["snr_db"])
    assert {row["snr_db"] for name in conditions[2:] for row in rows_of(build.dataset, name)} == {None}
    for clip, row, before in zip(plan.itertuples(), rows_of(build.dataset, "M_rr"), unset, strict=True):
        speech = soundfile.read(tmp_path / "speech" / clip.speech_file)[0]
        scene = soundfile.read(tmp_path / "scenes" / clip.scene_file)[0]
        parts = np.stack([np.pad(speech, (0, len(scene) - len(speech))), scene], axis=1)
        speech_gain, scene_gain = np.linalg.lstsq(parts, sound_of(row))[0]
        assert dbfs(speech_gain * speech) - dbfs(scene_gain * scene) == pytest.approx(clip.snr_db, abs=0.01)
        assert row["snr_db"] == clip.snr_db and (row["audio"] == before) == (clip.snr_db == 10)
    assert command("verify", build.dataset)[0] == 0 and "-5 or 10 or 30 dB" in build.card.read_text()
    assert digests_of(build.dataset) == digests_of(run_jobs(values | {"results": tmp_path / "new"}).dataset)


def test_a_range_builds_and_verify_holds_the_rows_to_it(tmp_path, command):
    mix = {"seconds": 2, "snr_db": {"min": 0, "max": 20}}
    values = small_config(tmp_path, conditions=["M_rr"], mix=mix, rvc={"enabled": False})
    dataset = run_jobs(values).dataset
    assert command("verify", dataset)[0] == 0 and not run_jobs(values).ran()
    manifest = dataset / "manifest-codec.json"
    manifest.write_text(manifest.read_text().replace('"max": 20.0', '"max": 5.0'))
    status, output = command("verify", dataset)
    assert status == 1 and "snr_db" in output


def test_converted_voices_in_scenes_get_the_snrs_too(tmp_path, command):
    values = small_config(tmp_path, rvc={"targets": 3, "clips": 6, "mix_scenes": True})
    before = rows_of(run_jobs(values, "rvc").dataset, "rvc")
    values["mix"]["snr_db"] = [10, 40]
    build = run_jobs(values, "rvc")
    assert not build.ran("rvc_analyse", "rvc_convert") and command("verify", build.dataset)[0] == 0
    rows = pd.DataFrame(rows_of(build.dataset, "rvc"))
    assert set(rows["snr_db"]) == {10, 40} and rows.groupby("id")["snr_db"].nunique().max() == 1
    for row, old in zip(rows.to_dict("records"), before, strict=True):
        scene_alone = slice(round(16000 * row["speech_end"]) + 1, None)
        quieter_db = dbfs(sound_of(old)[scene_alone]) - dbfs(sound_of(row)[scene_alone])
        assert old["snr_db"] == 10 and quieter_db == pytest.approx(row["snr_db"] - 10, abs=3)

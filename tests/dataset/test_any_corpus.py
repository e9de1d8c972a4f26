"""Whatever the recordings' length, rate and band, only the codec tells fake from real."""

import shutil

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from sascf import SascfError
from sascf.audio.bands import band_of
from sascf.audio.levels import frame_levels, speech_start_s
from sascf.audio.loops import looped
from sascf.corpora.reader import Reader
from sascf.corpora.recordings import Recording
from sascf.storage.checksums import Checksums
from sascf.storage.files import read_json
from tests.builds import rows_of, run_jobs, small_config, sound_of, write_corpora
from tests.signals import dbfs, noise, save, snr_db, voice


def hiss(clip):
    return clip + noise(len(clip) / 16000, 16000, len(clip), 0.003)


def band_dbfs(rows, low_hz, high_hz):
    hz, power = signal.welch(
        np.concatenate([sound_of(row) for row in rows]), 16000, "blackmanharris", 1024, average="median"
    )
    return 10 * np.log10(power[(hz > low_hz) & (hz < high_hz)].sum() * hz[1])


@pytest.mark.parametrize("stored_rate", [8000, 16000])
def test_a_fake_keeps_no_band_that_its_source_lacks(build_with, tmp_path, stored_rate):
    sources = write_corpora(tmp_path, rate=8000)
    for file in tmp_path.glob("s*/*/*.wav"):
        sound = soundfile.read(file)[0]
        save(file, signal.resample(sound, len(sound) * stored_rate // 8000), stored_rate)
    build, _ = build_with(hiss, **sources)
    genuine = rows_of(build.dataset, "M_rr")
    for condition in ("M_ff", "M_rf", "M_fr", "m_f"):
        fakes = rows_of(build.dataset, condition)
        assert band_dbfs(fakes, 4300, 8000) == pytest.approx(band_dbfs(genuine, 4300, 8000), abs=0.7)
        assert snr_db(sound_of(genuine[0]), sound_of(fakes[0])) < 45  # within the band, the codec is heard


def test_nor_does_a_conversion(tmp_path):
    dataset = run_jobs(small_config(tmp_path, **write_corpora(tmp_path, rate=8000)), "rvc").dataset
    real, fake = (band_dbfs(rows_of(dataset, "rvc", codec), 4300, 8000) for codec in ("real", "KNN"))
    assert fake == pytest.approx(real, abs=1)


def test_natural_recordings_are_wide_and_upsampled_ones_are_not(real_data):
    for number, file in enumerate(sorted([*real_data.glob("vctk/**/*.flac"), *real_data.glob("tau/audio/*")])):
        sound, rate = soundfile.read(file, dtype="float32", always_2d=True)
        assert band_of(sound.mean(axis=1), rate, 16000) is None, file
        if number % 10 == 0:
            upsampled = signal.resample(signal.resample(sound.mean(axis=1), len(sound) * 8000 // rate), len(sound))
            assert 3500 <= band_of(upsampled, rate, 16000).high_hz <= 4300, file


@given(st.floats(100, 7000), st.integers(1, 20_000))
def test_a_whistle_or_a_short_sound_is_no_band_edge(hz, samples):
    whistle = 0.5 * np.sin(2 * np.pi * hz * np.arange(samples) / 16000) + noise(2, 16000, level=1e-4)[:samples]
    assert samples < 1000 or band_of(whistle.astype(np.float32), 16000, 16000) is None
    assert band_of(noise(2, 16000)[:samples], 16000, 16000) is None


def test_short_scenes_are_looped_so_that_no_condition_has_a_silent_tail(build_with, tmp_path):
    build, _ = build_with(hiss, **write_corpora(tmp_path, scene_s=0.9), mix={"seconds": 3})
    for condition in ("M_rr", "M_ff", "M_rf", "M_fr", "m_f", "env_fake"):
        for row in rows_of(build.dataset, condition):
            levels = [dbfs(part) for part in np.split(sound_of(row)[32000:], 10)]
            assert max(levels) - min(levels) < 1.5


@given(st.integers(1, 9000), st.integers(0, 30_000))
def test_a_loop_begins_as_its_sound_and_has_no_seam(samples, extra):
    wave = np.cos(np.arange(samples) / 300, dtype=np.float32)
    loop = looped(wave, samples + extra, 8000)
    assert len(loop) == samples + extra and np.array_equal(loop[: samples * 3 // 4], wave[: samples * 3 // 4])
    assert samples < 1000 or np.abs(np.diff(loop)).max() < 0.02


def test_long_scenes_give_each_clip_a_window_of_its_own(build_with, tmp_path):
    sources = write_corpora(tmp_path, scene_s=30)
    for number, file in enumerate(sorted(tmp_path.glob("scenes/*/*"))):
        sound = soundfile.read(file)[0]
        sound[: 16000 * 10] = 0  # a gap, which levelling would fill with a codec's noise
        save(file, np.tile(sound, 22 if number == 0 else 1), 16000)  # 660 s is more than a codec takes
    build, given_clips = build_with(lambda clip: clip, clips=20, **sources)
    plan = pd.read_csv(build.plan)
    assert max(map(len, given_clips)) == 32000 and not plan.duplicated(["scene_file", "scene_start"]).any()
    for clip, row in zip(plan.itertuples(), rows_of(build.dataset, "env_fake"), strict=True):
        window = soundfile.read(tmp_path / "scenes" / clip.scene_file, 32000, round(clip.scene_start * 16000))[0]
        assert np.array_equal(sound_of(row), window) and window.any()
    assert "Repeated scenes: 0." in build.card.read_text()


@pytest.mark.parametrize(("lead_s", "expected_s"), [(0, 0), (0.5, 0), (7, 6.75)])
def test_speech_keeps_its_start_unless_that_holds_too_little(build_with, tmp_path, lead_s, expected_s):
    sources = write_corpora(tmp_path, takes=1)
    for number, file in enumerate(sorted(tmp_path.glob("speech/*/*"))):
        room = noise(lead_s, 16000, number, 0.001)
        room[5000:5010] = 0.9  # a click is no speech
        save(file, np.r_[room, voice(4, 16000, seed=number)], 16000)
    build, given_clips = build_with(lambda clip: -clip, conditions=["M_rr", "M_fr"], **sources)
    assert set(pd.read_csv(build.plan)["speech_start"]) == {expected_s} and {len(clip) for clip in given_clips} == {
        32000
    }
    for real, fake in zip(rows_of(build.dataset, "M_rr"), rows_of(build.dataset, "M_fr"), strict=True):
        assert snr_db(sound_of(real), sound_of(fake)) < 0 and real["speech_end"] == 2
        assert [np.abs(sound_of(row)).max() for row in (real, fake)] == pytest.approx([0.99, 0.99], abs=1e-4)


@given(st.floats(11, 60), st.floats(1, 400), st.sampled_from([0, 1e-4, 1e-3]), st.booleans())
def test_the_window_opens_where_speech_begins_however_long_it_lasts(lead_s, speech_s, room_level, has_pauses):
    speech = np.resize(np.r_[voice(1, 2000), np.zeros(1000 * has_pauses, np.float32)], round(2000 * speech_s))
    start_s = speech_start_s(frame_levels(np.r_[noise(lead_s, 2000, level=room_level), speech], 2000), 10)
    assert lead_s - 0.5 <= start_s <= lead_s


def test_the_health_check_hears_speech_that_starts_late(tmp_path, real_data):
    sources = write_corpora(tmp_path, takes=1)
    for file, real in zip(
        sorted(tmp_path.glob("speech/*/*")), sorted(real_data.glob("librispeech/**/*.flac")), strict=False
    ):
        save(file, np.r_[noise(11, 16000, level=1e-4), soundfile.read(real)[0]], 16000)
    verdict = tmp_path / "results/work/health/L.json"
    run_jobs(small_config(tmp_path, **sources, codecs=["L"], weights=real_data / "weights"), str(verdict))
    assert read_json(verdict)["score"] > 0.9


def test_copied_folders_are_one_speaker_and_one_location(tmp_path, capsys):
    values = small_config(tmp_path, clips=40)
    shutil.copytree(tmp_path / "speech/ann", tmp_path / "speech/ann copy")
    save(tmp_path / "speech/ann copy/later.wav", voice(1, 16000, seed=99), 16000)
    shutil.copy(tmp_path / "speech/bob/0.wav", tmp_path / "speech/eve/misfiled.wav")
    shutil.copy(tmp_path / "scenes/park/0.wav", tmp_path / "scenes/park/0 (1).wav")
    plan = pd.read_csv(run_jobs(values, "plan").plan)
    output = capsys.readouterr().out
    assert "16 usable recordings of 5 speakers (ann, bob, cat, dan, …)" in output and "another recording: 4" in output
    assert "2 scenes (park, tram) at 8 locations" in output
    assert set(plan[plan["speech_file"].str.startswith("ann")]["speaker"]) == {"ann"}


def test_a_recording_that_changed_since_the_scan_is_refused(tmp_path):
    file, checksums = save(tmp_path / "a.wav", noise(1, 8000), 8000), Checksums(tmp_path / "memo")
    excerpt = Recording("a.wav", "ann", "", 8000, 8000, checksums.of(file)).excerpt()
    save(file, noise(1.1, 8000), 8000)
    with pytest.raises(SascfError, match=r"a\.wav has changed"):
        Reader(tmp_path, checksums).read(excerpt)

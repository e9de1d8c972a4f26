"""`sascf.Clips` and its sampler, in people's own training loops."""

from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.data import DataLoader, DistributedSampler

import sascf
from sascf.dataset.clips.crops import starts_with_speech
from tests.builds import rows_of, sound_of
from tests.dataset.labelled.layouts import write_lines, write_parquet
from tests.signals import noise, save, voice

RATE = 16000


def start_of(crop, whole):
    """Where exactly these samples stand."""
    crop = crop.numpy()
    starts = np.flatnonzero(whole[: len(whole) - len(crop) + 1] == crop[0])
    return next(start for start in starts if np.array_equal(whole[start : start + len(crop)], crop))


@pytest.mark.parametrize("crop_s", [0.5, 1.8])
def test_crops_hold_the_speech_and_a_clips_versions_are_cropped_alike(built, crop_s):
    clips = sascf.Clips(built.dataset, split="train", crop_s=crop_s)
    stored = {row["key"]: row for name in ("M_rr", "M_ff", "M_rf", "M_fr") for row in rows_of(built.dataset, name)}
    assert set(clips.rows["key"]) == {key for key, row in stored.items() if row["split"] == "train"}
    starts = set()
    for item in clips:
        row = stored[item["key"]]
        assert item["audio"].shape == (round(crop_s * RATE),) and item["audio"].dtype == torch.float32
        assert all(item[name] == row[name] for name in ("label", "codec", "condition", "speaker", "id"))
        start = start_of(item["audio"], sound_of(row))
        assert start == 0 if crop_s > row["speech_end"] else start / RATE + crop_s <= row["speech_end"]
        starts.add((row["id"], start))
    assert len(starts) == clips.rows["id"].nunique()


def test_unseen_conditions_come_only_in_the_test_split_or_by_name(built):
    assert "m_f" in set(sascf.Clips(built.dataset, "test").rows["condition"])
    scenes = sascf.Clips(built.dataset, "train", 0.5, conditions=["env_fake"])
    stored = {row["key"]: sound_of(row) for row in rows_of(built.dataset, "env_fake")}
    assert len({start_of(item["audio"], stored[item["key"]]) for item in scenes}) > 5


def test_the_published_mixtures_are_cropped_at_their_start(tmp_path):
    sounds = [noise(10, RATE, seed) for seed in range(2)]
    columns = {"label": [1, 0], "condition": ["M_rr", "M_fr"]}
    with pytest.warns(UserWarning, match="compressed"):
        clips = sascf.Clips(write_parquet(tmp_path / "all.parquet", sounds, columns))
    for item, sound in zip(clips, sounds, strict=True):
        np.testing.assert_allclose(item["audio"], sound[: 4 * RATE], atol=1e-4)


@pytest.mark.parametrize("seconds", [12, 40])
def test_files_are_cropped_where_they_hold_speech(tmp_path, seconds):
    audio = noise(seconds, RATE, level=0.001)
    audio[7 * RATE : 10 * RATE] += voice(3, RATE)
    for name in ("real", "fake"):
        save(tmp_path / name / "1.wav", audio, RATE, subtype="FLOAT")
    clips, starts = sascf.Clips(tmp_path, crop_s=2), set()
    for epoch in [*range(8), 0]:
        clips.set_epoch(epoch)
        starts.add((epoch, start_of(clips[epoch % 2]["audio"], audio) / RATE))
    assert len(starts) == 8 and all(6.5 <= start <= 8.5 for _, start in starts)
    assert len({start for _, start in starts}) > 2


@given(st.floats(0.001, 9), st.floats(0.01, 5), st.sampled_from([8000, 22050]), st.sampled_from([0, 0.1]))
def test_any_sound_has_a_start_within_it(seconds, crop_s, rate, level):
    audio = noise(seconds, rate, level=level)
    starts_s = starts_with_speech(audio, rate, crop_s)
    assert 0 <= starts_s.min() <= starts_s.max() <= max(len(audio) / rate - crop_s, 0)


def test_any_rate_length_and_gap_can_be_batched(tmp_path, built):
    tone = np.sin(2 * np.pi * 440 * np.arange(44100) / 44100) / 2
    save(tmp_path / "a.wav", np.column_stack([tone, tone]), 44100)
    save(tmp_path / "b.flac", noise(0.3, 8000), 8000)
    table = write_lines(tmp_path / "clips.csv", "audio,label,id,speech_end", "a.wav,1,x,90", "b.flac,0,,")
    with pytest.warns(UserWarning, match="pass genuine=0"):
        clips = sascf.Clips([table, built.dataset / "M_rr"], crop_s=1)
    batch = next(iter(DataLoader(clips, batch_size=4)))
    assert batch["audio"].shape == (4, RATE) and batch["label"].tolist() == [1, 0, 1, 1]
    assert batch["codec"] == ["", "", "real", "real"] and batch["speech_end"].isnan().tolist()[:3] == [0, 1, 0]
    assert np.abs(np.fft.rfft(batch["audio"][0])).argmax() == 440
    assert torch.equal(batch["audio"][1, :4800], batch["audio"][1, 4800:9600])
    assert len(sascf.Clips(table, crop_s=None, rate=8000, genuine=1)[-1]["audio"]) == 2400


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_give_the_same_epochs_as_none(built, start):
    def epochs(**options):
        clips = sascf.Clips(built.dataset, "train", 0.5)
        loader = DataLoader(clips, 4, sampler=sascf.BalancedSampler(clips, num_samples=16), **options)
        return [torch.cat([batch["audio"] for batch in loader]) for _ in range(2)]

    alone = epochs()
    in_workers = epochs(
        num_workers=1 if start == "spawn" else 2, multiprocessing_context=start, persistent_workers=True
    )
    assert all(map(torch.equal, alone, in_workers, strict=True)) and not torch.equal(*alone)


def test_the_seed_and_the_epoch_fix_a_crop(built):
    scenes = [sascf.Clips(built.dataset / "env_fake", crop_s=1.5, seed=seed) for seed in (0, 0, 1)]
    assert [torch.equal(scenes[0][0]["audio"], other[0]["audio"]) for other in scenes[1:]] == [True, False]
    scenes[1].set_epoch(1)
    assert not torch.equal(scenes[0][0]["audio"], scenes[1][0]["audio"])


def test_the_sampler_balances_classes_and_conditions(built):
    clips = sascf.Clips(built.dataset, "train")
    clips = clips.only((clips.rows["label"] == 1) | (clips.rows["id"] % 4 == 0))
    sampler = sascf.BalancedSampler(clips, num_samples=120)
    first, second = list(sampler), list(sampler)
    drawn = clips.rows.iloc[first]
    assert len(sampler) == 120 and drawn["label"].to_numpy().reshape(-1, 2).sum(axis=1).tolist() == [1] * 60
    assert Counter(drawn["condition"]) == dict.fromkeys(["M_rr", "M_rf", "M_ff", "M_fr"], 30)
    for _, own in drawn.groupby("condition"):
        assert np.ptp(own["key"].value_counts()) <= 1
    sampler.set_epoch(1)
    assert first != second == list(sampler)


def test_processes_get_their_own_shares(built):
    clips = sascf.Clips(built.dataset, "train")
    shares = [list(sascf.BalancedSampler(clips, by=None, num_samples=59, num_replicas=3, rank=n)) for n in range(3)]
    assert [clips.rows["label"][share].sum() for share in shares] == [10] * 3
    assert len({position for share in shares for position in share}) == 60
    loaders = [DataLoader(clips, 8, sampler=DistributedSampler(clips, 2, rank)) for rank in range(2)]
    assert {key for loader in loaders for batch in loader for key in batch["key"]} == set(clips.rows["key"])


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda data: sascf.Clips(data, crop_s=0), "crop_s is 0"),
        (lambda data: sascf.Clips(data, "all"), "no split 'all'"),
        (lambda data: sascf.Clips(data / "m_f", "train"), "No clip"),
        (lambda data: sascf.Clips(data / "absent"), "does not exist"),
        (lambda data: sascf.BalancedSampler(sascf.Clips(data / "M_rr")), "no fake"),
        (lambda data: sascf.BalancedSampler(sascf.Clips(data), by="colour"), "no column 'colour'"),
        (lambda data: sascf.BalancedSampler(sascf.Clips(data), num_replicas=2), "rank is None"),
    ],
)
def test_misuse_is_explained(built, use, message):
    with pytest.raises(sascf.SascfError, match=message):
        use(built.dataset)

from collections import Counter

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from sascf.audio import decoding
from sascf.audio.containers import ContainerSource
from sascf.corpora import reader
from sascf.dataset.windows import Windows
from sascf.storage import checksums
from tests.corpora.scanning import Scanned, write_table
from tests.signals import noise, save, voice

RATE, SECONDS = 16000, 20


@pytest.fixture(scope="module")
def long_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    return {kind: save(folder / f"talk.{kind}", noise(SECONDS, RATE), RATE) for kind in ("wav", "flac", "mp3")}


def segments_of(file, spans, like=None):
    rows = [{"path": file.name, "speaker": "ann", "start": start, "end": end} for start, end in spans]
    return Scanned(write_table(file.with_suffix(".csv"), rows), like=like)


@pytest.fixture
def work(monkeypatch):
    """How many files are hashed, and how many seconds are decoded."""
    counts, file_digest, blocks = Counter(), checksums.file_digest, ContainerSource.blocks

    def counted_blocks(source, start):
        for block in blocks(source, start):
            counts["decoded_s"] += len(block) / RATE
            yield block

    monkeypatch.setattr(checksums, "file_digest", lambda path: counts.update(["hashed"]) or file_digest(path))
    monkeypatch.setattr(ContainerSource, "blocks", counted_blocks)
    return counts


SPANS = st.lists(st.tuples(st.integers(0, 18 * RATE), st.integers(99, 2 * RATE)), min_size=1, max_size=4, unique=True)


@given(SPANS, st.sampled_from(["wav", "flac", "mp3"]))
def test_segments_hold_exactly_their_samples_in_any_order(long_files, spans, kind):
    file = long_files[kind]
    whole = decoding.read(file, longest_s=99)[0] if kind == "mp3" else soundfile.read(file, dtype="float32")[0]
    found = segments_of(file, [(start / RATE, (start + size) / RATE) for start, size in spans])
    by_span = {(recording.offset, recording.frames): recording for recording in found.recordings}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reader, "_TAPE_BLOCKS", 2)  # so that some steps go back further than it keeps
        for start, size in spans:
            assert np.array_equal(found.audio(by_span[start, size]), whole[start : start + size])


def test_a_compressed_file_is_decoded_once_for_all_its_segments(long_files, work):
    spans = [(start, start + 4.5) for start in range(1, 15)]  # they overlap
    found = segments_of(long_files["mp3"], spans)
    assert work == {"hashed": 1, "decoded_s": pytest.approx(SECONDS, abs=0.2)}
    work.clear()
    assert segments_of(long_files["mp3"], spans, like=found).recordings == found.recordings and not work
    for recording in reversed(found.recordings):
        found.audio(recording)
        found.reader.levels(recording)
    assert not work["hashed"] and work["decoded_s"] < 2.1 * SECONDS


def test_a_lossless_file_is_entered_at_the_segment(long_files, work):
    found = segments_of(long_files["flac"], [(18, 19)])
    work.clear()
    found.audio(found.recordings[0])
    assert work["decoded_s"] < 3


def test_silent_and_impossible_segments_are_unusable(tmp_path):
    sound = noise(3, RATE)
    sound[RATE : 2 * RATE] = 0.25  # an offset is no sound
    spans = [(0, 1), (1, 2), (1.5, 2.01), (2, 3.2), (2, 16000), (3, "")]
    found = segments_of(save(tmp_path / "talk.wav", sound, RATE), spans)
    assert [recording.seconds for recording in found.recordings] == [1, 0.51, 1]
    assert found.unusable == {
        "talk.wav from 1 s to 2 s": "silent",
        "talk.wav from 2 s to 16000 s": "past the end of its file, at 3.00 s",
        "talk.wav from 3 s": "past the end of its file, at 3.00 s",
    }


def test_segments_that_start_together_are_told_apart(long_files):
    recordings = segments_of(long_files["wav"], [(0, 1), (0, 2), (0, ""), (1, 2), (1, 3)]).recordings
    assert len({each.excerpt().name for each in recordings}) == len({each.name for each in recordings}) == 5


@pytest.mark.parametrize("kind", ["flac", "mp3"])
def test_windows_stay_inside_a_long_segment(tmp_path, kind):
    sound = noise(14, RATE, level=0.0003)
    sound[: 3 * RATE] += voice(3, RATE)  # someone else's, before the segment
    sound[8 * RATE : 11 * RATE] += voice(3, RATE)
    found = segments_of(save(tmp_path / f"talk.{kind}", sound, RATE), [(3.1, 12)])
    windows = Windows(2, seed=0, speech_levels=found.reader.levels, scene_levels=found.reader.levels)
    assert 7.5 <= windows.speech(found.recordings[0]).start_s <= 8.25
    assert all(3.1 <= windows.scene(found.recordings[0]).start_s <= 10 for _ in range(4))

"""`resynthesize_many` spreads its host work over the job's threads, and returns the same fakes."""

import threading
from functools import partial

import numpy as np
import pytest

import sascf
from sascf import SascfError
from sascf.storage.stores import Store, write_store
from tests.signals import noise


@pytest.fixture(params=["cpu", "cuda"])
def codec(request):
    """GL computes on the CPU whatever it is called, so `cuda` only selects a GPU's way of overlapping the work."""
    codec = sascf.load_codec("GL")
    codec.device, codec.group_s = request.param, 0.3
    return codec


@pytest.mark.parametrize("threads", [1, 3])
def test_threads_and_lazy_sources_change_no_sample(codec, monkeypatch, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
    sources = [(noise(0.02 + seed % 5 / 30, rate, seed), rate) for seed, rate in enumerate([16000, 44100] * 8)]
    mixed = [source if index % 3 else partial(tuple, source) for index, source in enumerate(sources)]
    for fake, source in zip(codec.resynthesize_many(mixed), sources, strict=True):
        assert np.array_equal(fake, codec.resynthesize(*source))


def test_sources_are_read_side_by_side(codec, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    all_reading = threading.Barrier(3, timeout=20)

    def read():
        all_reading.wait()
        return noise(0.05, 16000), 16000

    assert len(list(codec.resynthesize_many([read] * 6))) == 6


def test_a_long_stream_is_read_only_a_little_ahead(codec, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    reads = []

    def read():
        reads.append(None)
        return noise(0.1, 16000), 16000

    fakes = codec.resynthesize_many([read] * 1000)
    next(fakes)
    fakes.close()
    assert len(reads) < 40


def test_a_readers_error_reaches_the_caller(codec, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")

    def read():
        raise SascfError("a.wav is unreadable")

    with pytest.raises(SascfError, match="unreadable"):
        list(codec.resynthesize_many([(noise(0.1, 16000), 16000)] * 9 + [read]))


def test_sources_may_come_from_more_stores_than_stay_open(codec, monkeypatch, tmp_path):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    sounds = {str(seed): noise(4, 16000, seed) for seed in range(40)}
    for name, sound in sounds.items():
        write_store(tmp_path / name, [(name, sound)], {})
    codec.transmit = lambda clips: clips
    names = list(sounds) * 5
    with Store([tmp_path / name for name in sounds]) as store:
        fakes = codec.resynthesize_many(lambda name=name: (store[name], 16000) for name in names)
        assert all(np.array_equal(fake, sounds[name]) for name, fake in zip(names, fakes, strict=True))

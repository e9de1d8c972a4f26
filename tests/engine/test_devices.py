"""Choosing a device, batching, and the precision check. A GPU's faults are played by mocks."""

from functools import partial

import pytest
import torch

from sascf import SascfError
from sascf.engine import devices
from sascf.engine.batching import Batcher


def test_batches_hold_like_lengths_and_halve_until_they_fit():
    lengths, batches = [5] * 9 + [70, 5, 80], []

    def work(indices):
        if len(indices) > 3:
            raise torch.OutOfMemoryError
        batches.append([lengths[index] for index in indices])
        return indices

    assert Batcher(160).map(work, lengths) == list(range(12))
    assert batches == [[80, 70]] + [[5, 5]] * 5


def test_a_clip_that_never_fits_is_an_error():
    def work(_):
        raise torch.OutOfMemoryError

    with pytest.raises(SascfError, match="does not fit"):
        Batcher(100).map(work, [4, 4])


@pytest.mark.parametrize("name", ["auto", "cuda"])
@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        ("CUDA error: no kernel image is available for execution on the device\nMore advice", "cu126"),
        ("The NVIDIA driver on your system is too old (found version 12040).", "Update the driver"),
        ("CUDA error: CUDA-capable device(s) is/are busy or unavailable", "nvidia-smi"),
    ],
)
def test_a_card_that_is_counted_but_fails_is_explained(monkeypatch, name, fault, remedy):
    def fail(_):
        raise RuntimeError(fault)

    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(devices, "_try_one_operation", fail)
    with pytest.raises(SascfError, match=remedy) as caught:
        devices.choose_device(name)
    assert "\n" not in str(caught.value)


def test_a_wheel_without_cuda_is_named(monkeypatch):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    with pytest.raises(SascfError, match="built without CUDA"):
        devices.choose_device("cuda:1")


def test_a_callers_tf32_settings_are_overridden_and_restored(request):
    operators = (torch.backends.cudnn.conv, torch.backends.cudnn.rnn, torch.backends.cuda.matmul)
    theirs = ["ieee", "tf32", "tf32"]  # with these, reading the older `allow_tf32` raises
    for operator, precision in zip(operators, theirs, strict=True):
        request.addfinalizer(partial(setattr, operator, "fp32_precision", operator.fp32_precision))
        operator.fp32_precision = precision
    with devices.tensor_cores(False):
        assert [operator.fp32_precision for operator in operators] == ["ieee"] * 3
    assert [operator.fp32_precision for operator in operators] == theirs

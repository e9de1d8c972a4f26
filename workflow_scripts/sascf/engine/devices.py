"""Running a network where the user asked: the choice of device, its precision, and batches that fit its memory."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from queue import SimpleQueue

import torch
from torch import Tensor

from sascf.errors import SascfError

PRECISIONS = ("float16", "tf32", "float32")  # fastest first
REQUIRED_DB = 53.0  # 50 dB from float32 is promised, and a probe is only a sample
_STREAMS = 4


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise SascfError(f"'{name}' is not a device. Use auto, cpu, cuda or cuda:N.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise SascfError(
            f"The device {name} was asked for, but PyTorch sees no such GPU. Set the device to auto or cpu."
        )
    return device


def snr_db(reference: Tensor, other: Tensor) -> float:
    """How far the difference lies below the reference. NaN in `other` counts as no agreement."""
    ratio = float(reference.double().square().sum() / (reference.double() - other.double()).square().sum())
    return 10 * math.log10(ratio) if ratio > 0 else -math.inf


@contextmanager
def tensor_cores(allowed: bool) -> Iterator[None]:
    """Allow TF32 in convolutions and LSTMs. The quantisers use matrix products, which stay float32."""
    before = torch.backends.cudnn.allow_tf32
    torch.backends.cudnn.allow_tf32 = allowed
    try:
        yield
    finally:
        torch.backends.cudnn.allow_tf32 = before


def half_precision(device: torch.device, precision: str) -> torch.autocast:
    return torch.autocast(device.type, torch.float16, enabled=precision == "float16")


def fastest_precision(probe: Callable[[str], Sequence[Tensor]]) -> str:
    """The first precision at which everything that `probe` returns agrees with float32."""
    results = {}
    for precision in reversed(PRECISIONS):
        with tensor_cores(precision != "float32"):
            results[precision] = probe(precision)
    exact = results["float32"]
    agreeing = (
        p for p in PRECISIONS if all(snr_db(a, b) >= REQUIRED_DB for a, b in zip(exact, results[p], strict=True))
    )
    return next(agreeing, "float32")


class Batcher:
    """Runs clips of equal length together, and batches of different lengths at once on separate CUDA streams.

    Nothing is padded, so no clip's result depends on the others.
    """

    def __init__(self, device: torch.device, bytes_per_sample: int) -> None:
        self._device = device
        free_bytes = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else 2**31
        self.samples_at_once = free_bytes // (bytes_per_sample * _STREAMS)
        self._streams: SimpleQueue[torch.cuda.Stream | None] = SimpleQueue()
        for _ in range(_STREAMS):
            self._streams.put(torch.cuda.Stream(device) if device.type == "cuda" else None)

    def map(self, run: Callable[[list[int]], list[Tensor]], lengths: Sequence[int]) -> list[Tensor]:
        """`run(indices)` processes those clips on the device. Returns every clip's result, in order, on the CPU."""
        results: dict[int, Tensor] = {}
        workers = _STREAMS
        while batches := self._batches(lengths, results):
            if self._device.type == "cuda":
                torch.cuda.synchronize(self._device)  # the weights were made on the default stream
            with ThreadPoolExecutor(workers) as pool:
                outcomes = list(pool.map(lambda batch: self._attempt(run, batch), batches))
            failed = []
            for batch, outputs in zip(batches, outcomes, strict=True):
                if outputs is None:
                    failed.append(batch)
                else:
                    results.update(zip(batch, outputs, strict=True))
            if any(len(batch) > 1 for batch in failed):
                self.samples_at_once = min(len(b) * lengths[b[0]] for b in failed if len(b) > 1) // 2
            elif failed and workers > 1:
                workers = 1
            elif failed:
                raise SascfError(
                    "One clip alone does not fit in the GPU's memory. Free the GPU, or set the device to cpu."
                )
        return [results[index] for index in range(len(lengths))]

    def _batches(self, lengths: Sequence[int], done: dict[int, Tensor]) -> list[list[int]]:
        by_length = defaultdict(list)
        for index, length in enumerate(lengths):
            if index not in done:
                by_length[length].append(index)
        batches = []
        for length, indices in by_length.items():
            size = max(self.samples_at_once // length, 1)
            batches += [indices[start : start + size] for start in range(0, len(indices), size)]
        return batches

    def _attempt(self, run: Callable[[list[int]], list[Tensor]], batch: list[int]) -> list[Tensor] | None:
        stream = self._streams.get()
        try:
            with torch.cuda.stream(stream), torch.inference_mode():
                return [output.cpu() for output in run(batch)]
        except torch.OutOfMemoryError:
            return None
        finally:
            self._streams.put(stream)

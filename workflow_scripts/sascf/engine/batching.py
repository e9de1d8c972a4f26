"""Sharing clips out into batches that fit a GPU's memory."""

from collections.abc import Callable, Sequence

import torch

from sascf.errors import SascfError

_MOST_CLIPS = 1024  # in one batch


class Batcher:
    """`samples_at_once` bounds a batch, counting every clip as the longest, but a batch always takes one clip.

    With None, all the clips are one batch, in their own order.
    """

    def __init__(self, samples_at_once: int | None) -> None:
        self.samples_at_once = samples_at_once

    @torch.inference_mode()
    def map[Result](self, work: Callable[[list[int]], list[Result]], lengths: Sequence[int]) -> list[Result]:
        """Every clip's result, in order. `work` takes the indices of one batch.

        Clips of like lengths go together, and a batch that runs out of memory is halved.
        """
        if self.samples_at_once is None:
            return work(list(range(len(lengths))))
        waiting = sorted(range(len(lengths)), key=lambda index: -lengths[index])
        results: dict[int, Result] = {}
        while waiting:
            longest = lengths[waiting[0]]
            size = min(max(self.samples_at_once // longest, 1), _MOST_CLIPS)
            batch = waiting[:size]
            try:
                results.update(zip(batch, work(batch), strict=True))
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise SascfError(
                        "One clip alone does not fit in the GPU's memory. Free the GPU, or set the device to cpu."
                    ) from error
                self.samples_at_once = len(batch) // 2 * longest
            else:
                del waiting[:size]
        return [results[index] for index in range(len(lengths))]

"""Drawing as many genuine clips as fakes."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from torch import distributed
from torch.utils.data import Sampler

from sascf.dataset.clips.clips import Clips
from sascf.dataset.conditions import GENUINE, SPOOF
from sascf.errors import SascfError
from sascf.seeding import seeded_number

Positions = NDArray[np.int64]


class BalancedSampler(Sampler[int]):
    """Positions in `Clips`, a genuine and a fake clip in every pair, so that a batch of even size is half genuine.

    Within a class, the groups of `by` share the draws equally. No clip repeats until its group is used up. Each pass is
    a new epoch, with another order and other crops. Under `torch.distributed`, each process gets its own share.

    Args:
        clips: What to draw from. It must hold both classes.
        by: The column that groups each class. By default `condition`, if the clips have it. None makes no groups.
        num_samples: Draws per epoch, over all processes; by default one per clip. It is rounded up to whole pairs.
        seed: With the epoch, it fixes the order. Give every process the same. By default that of `clips`.
        num_replicas: The count of processes, and `rank` this one's number. By default those of `torch.distributed`.

    Example:
        >>> import sascf
        >>> clips = sascf.Clips("results/dataset", split="train")
        >>> sampler = sascf.BalancedSampler(clips, by="codec", num_samples=100)
        >>> sum(clips[position]["label"] for position in sampler)
        50
    """

    def __init__(
        self,
        clips: Clips,
        *,
        by: str | None = "condition",
        num_samples: int | None = None,
        seed: int | None = None,
        num_replicas: int | None = None,
        rank: int | None = None,
    ) -> None:
        if not isinstance(clips, Clips):
            raise SascfError(f"BalancedSampler needs Clips, not a {type(clips).__name__}. For a part, use clips.only.")
        is_distributed = distributed.is_available() and distributed.is_initialized()
        if num_replicas is None:
            num_replicas = distributed.get_world_size() if is_distributed else 1
        if rank is None:
            rank = distributed.get_rank() if is_distributed else 0 if num_replicas == 1 else None
        if rank is None or not 0 <= rank < num_replicas:
            raise SascfError(f"rank is {rank}. Give this process's number, from 0 to num_replicas - 1.")
        if num_samples is not None and num_samples < 1:
            raise SascfError(f"num_samples is {num_samples}. Give 1 or more, or None.")
        self._clips, self._replicas, self._rank = clips, num_replicas, rank
        self._seed = clips.seed if seed is None else seed
        self._own_pairs = -(-(num_samples or len(clips)) // (2 * num_replicas))  # rounded up
        self._classes = [_groups(clips, label, by) for label in (GENUINE, SPOOF)]
        self._next_epoch = 0

    def set_epoch(self, epoch: int) -> None:
        """The epoch of the next pass. Only a run that resumes needs this."""
        self._next_epoch = epoch

    def __len__(self) -> int:
        return 2 * self._own_pairs

    def __iter__(self) -> Iterator[int]:
        # A generator, so that the iterators that a DataLoader makes and drops unused start no epoch.
        epoch = self._next_epoch
        self._next_epoch += 1
        self._clips.set_epoch(epoch)
        random = np.random.default_rng(seeded_number(self._seed, "sampler", epoch))
        draws = [_drawn(groups, self._own_pairs * self._replicas, random) for groups in self._classes]
        pairs = random.permuted(np.column_stack(draws), axis=1)
        yield from map(int, pairs[self._rank :: self._replicas].ravel())


def _groups(clips: Clips, label: int, by: str | None) -> list[Positions]:
    positions = np.flatnonzero(clips.rows["label"] == label)
    if not len(positions):
        raise SascfError(f"The clips hold no {'genuine clip' if label else 'fake'}, so they cannot be balanced.")
    if by is None or (by == "condition" and by not in clips.rows):
        return [positions]
    group_numbers, _ = clips.column(by).iloc[positions].factorize(use_na_sentinel=False)
    return np.split(positions[np.argsort(group_numbers, kind="stable")], np.cumsum(np.bincount(group_numbers))[:-1])


def _drawn(groups: list[Positions], count: int, random: np.random.Generator) -> Positions:
    """In random order. The groups' shares differ by one at most, and so do the uses of a group's clips."""
    share, spare = divmod(count, len(groups))
    shares = share + (random.permutation(len(groups)) < spare)
    draws = [np.resize(random.permutation(group), own) for group, own in zip(groups, shares, strict=True)]
    return random.permutation(np.concatenate(draws))

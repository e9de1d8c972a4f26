"""Sharing out and ordering things, the same way on every machine."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping
from fractions import Fraction


def share_out(count: int, weights: Mapping[str, float]) -> dict[str, int]:
    """Whole shares of `count` by largest remainder, with at least one each."""
    exact = {name: Fraction(str(weight)) for name, weight in weights.items()}
    due = {name: count * weight / sum(exact.values()) for name, weight in exact.items()}
    shares = {name: max(int(amount), 1) for name, amount in due.items()}
    while sum(shares.values()) < count:
        shares[max(shares, key=lambda name: due[name] - shares[name])] += 1
    while sum(shares.values()) > count:
        shares[max(shares, key=lambda name: (shares[name] > 1, shares[name] - due[name]))] -= 1
    return shares


def seeded_number(*values: object) -> int:
    """A random 64-bit number that depends only on these values. A library's generator could change with its version."""
    return int.from_bytes(hashlib.blake2b("\0".join(map(str, values)).encode(), digest_size=8).digest())


def shuffled(names: Iterable[str], *seed: object) -> list[str]:
    return sorted(names, key=lambda name: seeded_number(*seed, name))


def grouped[Item](pairs: Iterable[tuple[str, Item]]) -> dict[str, list[Item]]:
    """The items under each name, all in the order in which they came."""
    groups = defaultdict(list)
    for name, item in pairs:
        groups[name].append(item)
    return dict(groups)

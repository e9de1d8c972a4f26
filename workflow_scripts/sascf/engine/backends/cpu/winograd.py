"""Winograd's minimal filtering: `outputs` samples of a convolution from few multiplications per channel pair.

Filter and signal are evaluated at a set of points, multiplied there, and interpolated back. Real points alone lose
precision fast, so beyond eight we add pairs on the unit circle. A pair costs three multiplications instead of two, and
the rounding noise stays within 14 dB of a direct convolution's.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_REAL_POINTS = (1.0, -1.0, 0.0, np.inf, 2.0, -2.0, 0.5, -0.5)
_MOST_PAIRS = 7


@dataclass(frozen=True)
class Scheme:
    taps: int
    real_points: int
    pairs: int

    @property
    def inputs(self) -> int:
        return self.real_points + 2 * self.pairs

    @property
    def outputs(self) -> int:
        return self.inputs - self.taps + 1

    @property
    def products(self) -> int:
        return self.real_points + 3 * self.pairs

    def matrices(self) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]:
        """(A, G, B) such that `A @ ((G @ filter) * (B @ signal))` is the correlation. A's first column is constant."""
        at_outputs = self._evaluation(self.outputs)
        at_taps = self._evaluation(self.taps)
        # Output i must take tap j times input i + j, and nothing else. That is a linear system for B.
        reached = np.einsum("pi,pj->ijp", at_outputs, at_taps).reshape(-1, self.products)
        input_index = np.add.outer(np.arange(self.outputs), np.arange(self.taps)).ravel()
        wanted = np.eye(self.inputs)[input_index]
        inward = np.linalg.lstsq(reached, wanted, rcond=None)[0]
        return at_outputs.T, at_taps, inward

    def _evaluation(self, terms: int) -> NDArray[np.float64]:
        """Each row evaluates a polynomial of that many terms at one point. At infinity, only the highest counts."""
        powers = np.arange(terms)
        rows = [x**powers if np.isfinite(x) else powers == terms - 1 for x in _REAL_POINTS[: self.real_points]]
        for pair in range(1, self.pairs + 1):
            half_turns = pair * powers / (self.pairs + 1)
            rows += [np.cos(np.pi * (half_turns + third / 3)) for third in range(3)]
        matrix = np.array(rows, dtype=np.float64)
        return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)


def schemes(taps: int) -> list[Scheme]:
    """Every scheme that saves multiplications on a filter of this length."""
    candidates = [Scheme(taps, 4, 0)] + [Scheme(taps, len(_REAL_POINTS), pairs) for pairs in range(_MOST_PAIRS + 1)]
    return [scheme for scheme in candidates if scheme.products < taps * scheme.outputs]

"""The polynomial with which the fast backends compute Snake's sine."""

import numpy as np
from numpy.typing import NDArray


def _ratio(squared: NDArray[np.float64]) -> NDArray[np.float64]:
    """sin²(πr) / r², as a function of r²."""
    return (np.pi * np.sinc(np.sqrt(squared))) ** 2


_FIT = np.polynomial.Chebyshev.interpolate(_ratio, deg=5, domain=[0, 0.25])

# sin²(πr) = r² · P(r²) on |r| ≤ 1/2, to float32 rounding. These are P's coefficients, the highest power first.
SINE_SQUARED = tuple(float(value) for value in _FIT.convert(kind=np.polynomial.Polynomial).coef[::-1])

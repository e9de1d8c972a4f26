"""DET and ROC curves, and the style that all figures share."""

import io
from collections.abc import Iterable, Mapping
from itertools import cycle, product
from typing import Any, Literal, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from sascf.evaluation.breakdown import CurvePoint
from sascf.evaluation.clips import POOLED
from sascf.evaluation.metrics import Floats
from sascf.seeding import grouped

_POOLED_COLOUR = "#1b1f24"
_COLOURS = ("#d6604d", "#2166ac", "#1a9850", "#998ec3", "#e08214", "#35978f")
_DASHES = ("-", "--", ":", "-.")
_DET_TICKS = (0.001, 0.01, 0.05, 0.2, 0.5, 0.8)
_DET_RANGE = (-3.4, 1.3)  # in standard deviations: 0.03 to 90 %
_LEAST_RATE = 5e-4  # a DET curve's axes never reach 0, so lower rates are drawn here
_MOST_NAMES_INSIDE = 8  # a longer legend would cover the curves
_LONGEST_NAME = 40

matplotlib.rcParams.update(
    {
        "svg.hashsalt": "sascf",
        "svg.fonttype": "none",
        "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
        "text.parse_math": False,
        "font.size": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "grid.color": "#e4e7eb",
        "axes.axisbelow": True,
    }
)


class Rates(NamedTuple):
    """A curve's points, as fractions."""

    false_alarms: Floats
    misses: Floats


def rates_of(points: Iterable[CurvePoint]) -> dict[str, Rates]:
    """A curve per condition."""
    pairs = grouped((point.condition, (point.false_alarm_rate, point.miss_rate)) for point in points)
    return {condition: Rates(*np.transpose(own)) for condition, own in pairs.items()}


def new_axes(**labels: Any) -> Axes:
    """On a figure of its own, as wide as a paper's column."""
    return Figure((4.4, 3.6), layout="constrained").add_subplot(**labels)


def rendered(axes: Axes, form: Literal["pdf", "svg"]) -> bytes:
    """The file's content. It holds no date, so equal figures give equal bytes."""
    buffer = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(buffer, format=form, metadata={"CreationDate" if form == "pdf" else "Date": None})
    return buffer.getvalue()


def draw_det(curves: Mapping[str, Rates]) -> Axes:
    axes = new_axes(
        xlabel="Genuine called fake (%)", ylabel="Fake called genuine (%)", xlim=_DET_RANGE, ylim=_DET_RANGE
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ndtri(_DET_TICKS), [f"{100 * tick:g}" for tick in _DET_TICKS])
    _plot(axes, {name: ndtri(np.clip(rates, _LEAST_RATE, 1 - _LEAST_RATE)) for name, rates in curves.items()})
    return axes


def draw_roc(curves: Mapping[str, Rates]) -> Axes:
    axes = new_axes(xlabel="Genuine called fake (%)", ylabel="Fake called fake (%)")
    _plot(axes, {name: 100 * np.array([alarms, 1 - misses]) for name, (alarms, misses) in curves.items()})
    return axes


def _plot(axes: Axes, curves: Mapping[str, Floats]) -> None:
    """Each curve is `[2, points]`: x and y."""
    styles = cycle(product(_DASHES, _COLOURS))
    for name, (x, y) in curves.items():
        dashes, colour = ("-", _POOLED_COLOUR) if name == POOLED else next(styles)
        axes.plot(x, y, color=colour, linestyle=dashes, linewidth=2.2 if name == POOLED else 1.2)
    axes.grid()
    names = [name if len(name) <= _LONGEST_NAME else f"…{name[-_LONGEST_NAME:]}" for name in curves]
    beside = {"loc": "upper left", "bbox_to_anchor": (1, 1), "fontsize": 6}
    placing: dict[str, Any] = beside if len(names) > _MOST_NAMES_INSIDE else {"fontsize": 8}
    axes.legend(axes.get_lines(), names, frameon=False, **placing)

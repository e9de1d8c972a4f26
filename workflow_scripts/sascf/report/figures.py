"""The report's pictures, each as a data URI."""

from __future__ import annotations

import base64
import io
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import imsave

from sascf.audio.signal import Audio
from sascf.audio.spectra import stft
from sascf.evaluation.breakdown import CurvePoint
from sascf.evaluation.clips import POOLED
from sascf.evaluation.metrics import Floats
from sascf.study.structure import Component, Correlation, Point

GENUINE_COLOUR, FAKE_COLOUR = "#2166ac", "#d6604d"
_LINE_COLOURS = ("#1b1f24", "#d6604d", "#2166ac", "#1a9850", "#998ec3", "#e08214")
_DET_TICKS = (0.001, 0.01, 0.05, 0.2, 0.5, 0.8)
_RANGE_DB = 80
_SHOWN_CORRELATIONS = 15

matplotlib.rcParams.update(
    {
        "svg.hashsalt": "sascf",
        "svg.fonttype": "none",
        "text.parse_math": False,
        "font.size": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "grid.color": "#e4e7eb",
        "axes.axisbelow": True,
    }
)


def data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def spectrogram(audio: Audio) -> str:
    magnitude = np.abs(stft(audio, 512, 256)).T[::-1]  # high frequencies at the top
    decibels = 20 * np.log10(magnitude + 1e-9)
    buffer = io.BytesIO()
    imsave(buffer, decibels, vmin=decibels.max() - _RANGE_DB, vmax=decibels.max(), cmap="magma", format="jpeg")
    return data_uri("image/jpeg", buffer.getvalue())


def _axes(**labels: Any) -> Axes:
    return Figure((4.4, 3.6), layout="constrained").add_subplot(**labels)


def _svg(axes: Axes) -> str:
    buffer = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(buffer, format="svg", metadata={"Date": None})
    return data_uri("image/svg+xml", buffer.getvalue())


def _curves(axes: Axes, points: Sequence[CurvePoint], place: Callable[[Floats, Floats], tuple[Floats, Floats]]) -> str:
    """`place` turns false-alarm and miss rates into x and y."""
    conditions = dict.fromkeys(point.condition for point in points)
    for condition, colour in zip(conditions, _LINE_COLOURS, strict=False):
        own = [point for point in points if point.condition == condition]
        x, y = place(np.array([point.false_alarm_rate for point in own]), np.array([point.miss_rate for point in own]))
        axes.plot(x, y, color=colour, label=condition, linewidth=2.2 if condition == POOLED else 1.2)
    axes.grid()
    axes.legend(fontsize=8, frameon=False)
    return _svg(axes)


def _probit(rates: Floats) -> Floats:
    return np.array([NormalDist().inv_cdf(rate) for rate in rates.clip(5e-4, 1 - 5e-4)])


def det(points: Sequence[CurvePoint]) -> str:
    axes = _axes(xlabel="Genuine called fake (%)", ylabel="Fake called genuine (%)", xlim=(-3.4, 1.3), ylim=(-3.4, 1.3))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(_probit(np.array(_DET_TICKS)), [f"{100 * tick:g}" for tick in _DET_TICKS])
    return _curves(axes, points, lambda alarms, misses: (_probit(alarms), _probit(misses)))


def roc(points: Sequence[CurvePoint]) -> str:
    axes = _axes(xlabel="Genuine called fake", ylabel="Fake called fake")
    return _curves(axes, points, lambda alarms, misses: (alarms, 1 - misses))


def correlations(rows: Sequence[Correlation]) -> str:
    axes = _axes(xlabel="Pearson correlation with fake")
    shown = rows[:_SHOWN_CORRELATIONS][::-1]  # bars are drawn from the bottom up
    colours = [FAKE_COLOUR if row.pcc > 0 else GENUINE_COLOUR for row in shown]
    axes.barh([row.feature for row in shown], [row.pcc for row in shown], color=colours)
    axes.locator_params("x", nbins=5)
    return _svg(axes)


def pca(points: Sequence[Point], components: Sequence[Component]) -> str:
    labels = (f"Component {each.component} ({each.variance_share:.0%} of the variance)" for each in components)
    axes = _axes(**dict(zip(("xlabel", "ylabel"), labels, strict=False)))
    for label, name, colour in ((1, "genuine", GENUINE_COLOUR), (0, "fake", FAKE_COLOUR)):
        own = [point for point in points if point.label == label]
        x, y = [point.x for point in own], [point.y for point in own]
        axes.plot(x, y, ".", color=colour, alpha=0.45, markersize=4, markeredgewidth=0, label=name)
    axes.legend(frameon=False, markerscale=2.5)
    return _svg(axes)

"""The report's pictures, each as a data URI."""

from __future__ import annotations

import base64
import io
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import imsave

from sascf.audio.signal import Audio
from sascf.audio.spectra import stft

Rows = Sequence[Mapping[str, Any]]
GENUINE_COLOUR, FAKE_COLOUR = "#2166ac", "#d6604d"
_LINE_COLOURS = ("#1b1f24", "#d6604d", "#2166ac", "#1a9850", "#998ec3", "#e08214")
_DET_TICKS = (0.001, 0.01, 0.05, 0.2, 0.5, 0.8)
_RANGE_DB = 80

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
    decibels = 20 * np.log10(np.abs(stft(audio, 512, 256)).T[::-1] + 1e-9)
    buffer = io.BytesIO()
    imsave(buffer, decibels, decibels.max() - _RANGE_DB, decibels.max(), "magma", "jpeg")
    return data_uri("image/jpeg", buffer.getvalue())


def _axes(**labels: Any) -> Axes:
    return Figure((4.4, 3.6), layout="constrained").add_subplot(**labels)


def _svg(axes: Axes) -> str:
    buffer = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(buffer, format="svg", metadata={"Date": None})
    return data_uri("image/svg+xml", buffer.getvalue())


def _curves(axes: Axes, rows: Rows, place: Any) -> str:
    for condition, colour in zip(dict.fromkeys(row["condition"] for row in rows), _LINE_COLOURS, strict=False):
        points = np.array(
            [(row["false_alarm_rate"], row["miss_rate"]) for row in rows if row["condition"] == condition]
        )
        axes.plot(*place(*points.T), color=colour, label=condition, linewidth=2.2 if condition == "pooled" else 1.2)
    axes.grid()
    axes.legend(fontsize=8, frameon=False)
    return _svg(axes)


def det(rows: Rows) -> str:
    probit = np.vectorize(lambda rate: NormalDist().inv_cdf(min(max(rate, 5e-4), 1 - 5e-4)))
    axes = _axes(xlabel="Genuine called fake (%)", ylabel="Fake called genuine (%)", xlim=(-3.4, 1.3), ylim=(-3.4, 1.3))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(probit(_DET_TICKS), [f"{100 * tick:g}" for tick in _DET_TICKS])
    return _curves(axes, rows, lambda alarms, misses: (probit(alarms), probit(misses)))


def roc(rows: Rows) -> str:
    axes = _axes(xlabel="Genuine called fake", ylabel="Fake called fake")
    return _curves(axes, rows, lambda alarms, misses: (alarms, 1 - misses))


def correlations(rows: Rows) -> str:
    axes = _axes(xlabel="Pearson correlation with fake")
    values = [row["pcc"] for row in rows[:15]][::-1]
    colours = [FAKE_COLOUR if value > 0 else GENUINE_COLOUR for value in values]
    axes.barh([row["feature"] for row in rows[:15]][::-1], values, color=colours)
    axes.locator_params("x", nbins=5)
    return _svg(axes)


def pca(points: Rows, components: Rows) -> str:
    labels = (f"Component {row['component']} ({row['variance_share']:.0%} of the variance)" for row in components)
    axes = _axes(**dict(zip(("xlabel", "ylabel"), labels, strict=False)))
    for label, name, colour in ((1, "genuine", GENUINE_COLOUR), (0, "fake", FAKE_COLOUR)):
        own = np.array([(point["x"], point["y"]) for point in points if point["label"] == label]).reshape(-1, 2)
        axes.plot(*own.T, ".", color=colour, alpha=0.45, markersize=4, markeredgewidth=0, label=name)
    axes.legend(frameon=False, markerscale=2.5)
    return _svg(axes)

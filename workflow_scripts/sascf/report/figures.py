"""The report's pictures. Each plot is drawn once, and then rendered for the page and as a PDF file."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import imsave

from sascf.audio.signal import Audio
from sascf.audio.spectra import stft
from sascf.evaluation.drawing import draw_det, draw_roc, new_axes, rates_of, rendered
from sascf.report import files
from sascf.study.attribution import Attribution
from sascf.study.structure import Component, Correlation, Point
from sascf.study.summary import Summary

GENUINE_COLOUR, FAKE_COLOUR = "#2166ac", "#d6604d"
_RANGE_DB = 80
_SHOWN_CORRELATIONS = 15
_CELL_INCHES, _LABEL_INCHES = 0.38, 1.9


def data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def svg_uri(axes: Axes) -> str:
    return data_uri("image/svg+xml", rendered(axes, "svg"))


def spectrogram(audio: Audio) -> str:
    """As a data URI."""
    magnitude = np.abs(stft(audio, 512, 256)).T[::-1]  # high frequencies at the top
    decibels = 20 * np.log10(magnitude + 1e-9)
    buffer = io.BytesIO()
    imsave(buffer, decibels, vmin=decibels.max() - _RANGE_DB, vmax=decibels.max(), cmap="magma", format="jpeg")
    return data_uri("image/jpeg", buffer.getvalue())


def plots_of(summary: Summary) -> dict[str, Axes]:
    """Those that every study has, by kind."""
    curves = rates_of(summary.curves)
    return {
        files.DET: draw_det(curves),
        files.ROC: draw_roc(curves),
        files.CORRELATIONS: _correlations(summary.correlation),
        files.PCA: _pca(summary.pca_points, summary.pca),
    }


def _correlations(rows: Sequence[Correlation]) -> Axes:
    axes = new_axes(xlabel="Pearson correlation with fake")
    shown = rows[:_SHOWN_CORRELATIONS][::-1]  # bars are drawn from the bottom up
    colours = [FAKE_COLOUR if row.pcc > 0 else GENUINE_COLOUR for row in shown]
    axes.barh([row.feature for row in shown], [row.pcc for row in shown], color=colours)
    axes.locator_params("x", nbins=5)
    return axes


def _pca(points: Sequence[Point], components: Sequence[Component]) -> Axes:
    labels = (f"Component {each.component} ({100 * each.variance_share:.0f} % of the variance)" for each in components)
    axes = new_axes(**dict(zip(("xlabel", "ylabel"), labels, strict=False)))
    for label, name, colour in ((1, "genuine", GENUINE_COLOUR), (0, "fake", FAKE_COLOUR)):
        own = [point for point in points if point.label == label]
        x, y = [point.x for point in own], [point.y for point in own]
        axes.plot(x, y, ".", color=colour, alpha=0.45, markersize=4, markeredgewidth=0, label=name)
    axes.legend(frameon=False, markerscale=2.5)
    return axes


def shares_of(matrix: Attribution) -> list[list[float | None]]:
    """Each count as a share of its row. A kind that the test split lacks has none."""
    return [[count / sum(row) if any(row) else None for count in row] for row in matrix.counts]


def confusion_matrices(matrices: Sequence[Attribution]) -> Axes:
    """Side by side in one figure, whose first axes are returned."""
    if not matrices:
        empty = new_axes(title="This dataset has nothing to attribute")
        empty.set_axis_off()
        return empty
    widths = [_CELL_INCHES * len(matrix.named) + _LABEL_INCHES for matrix in matrices]
    height = _CELL_INCHES * max(len(matrix.actual) for matrix in matrices) + _LABEL_INCHES
    figure = Figure((sum(widths), height), layout="constrained")
    panels = figure.subplots(1, len(matrices), width_ratios=[len(matrix.named) for matrix in matrices], squeeze=False)
    for axes, matrix in zip(panels[0], matrices, strict=True):
        _draw_confusion(axes, matrix)
    return figure.axes[0]


def _draw_confusion(axes: Axes, matrix: Attribution) -> None:
    percentages = 100 * np.array(shares_of(matrix), float)
    axes.pcolormesh(percentages, cmap="Blues", vmin=0, vmax=100)
    axes.set(xlabel="Named as (% of the row)", ylabel="Truth", aspect="equal", anchor="N")
    axes.set_title(matrix.title, fontsize=10)
    axes.set_xticks(np.arange(len(matrix.named)) + 0.5, matrix.named, rotation=45, ha="right", rotation_mode="anchor")
    axes.set_yticks(np.arange(len(matrix.actual)) + 0.5, matrix.actual)
    axes.invert_yaxis()
    for (row, column), value in np.ndenumerate(percentages):
        if value >= 0.5:
            colour = "white" if value > 60 else "black"
            axes.text(column + 0.5, row + 0.5, f"{value:.0f}", ha="center", va="center", color=colour, fontsize=8)

# mypy: disable-error-code="no-untyped-def"
"""The Triton kernels. Their arguments are Triton's values, which have no Python types.

Each program works on one tile of one clip, and a tile past its clip's end returns at once. Rows past the end are never
read, so they may hold anything. Padding is only a calculation of indices. There are no atomics, so results repeat.

No kernel lets an infinity vanish in a saturating function: an overflow of float16 must reach the network's output,
where the backend looks for it.
"""

import math
from typing import NamedTuple

import triton
import triton.language as tl

from sascf.engine.sine import SINE_SQUARED

_SINE_SQUARED = tl.constexpr(SINE_SQUARED)
_PER_HALF_TURN = tl.constexpr(1 / math.pi)


class Places(NamedTuple):
    """Where a tile's values belong in a step's output."""

    clip: tl.tensor
    row_tile: tl.tensor
    time: tl.tensor  # [rows, 1], or [rows, columns]
    within_row: tl.tensor  # bin · channels + channel
    column: tl.tensor  # [columns]
    channel: tl.tensor  # [columns]
    real_columns: tl.tensor  # [columns]
    real: tl.tensor  # [rows, columns]


class Window(NamedTuple):
    """Where each of a tile's rows reads its clip."""

    start: tl.tensor  # a pointer to the clip
    row_stride: tl.tensor
    length: tl.tensor
    mirror: tl.tensor  # the last row, about which the clip's end is reflected
    bins: tl.tensor
    dilation: tl.tensor
    first_time: tl.tensor  # [rows, 1]: what the first tap reads
    first_bin: tl.tensor  # [rows, 1]


@triton.jit
def _sigmoid(x):
    return 1 / (1 + tl.exp(-x))


@triton.jit
def _tanh(x):
    # Near zero the closed form cancels, which quiet audio would show, so a Taylor series takes over.
    square = x * x
    series = x + x * square * (-1 / 3 + square * (2 / 15))
    return tl.where(square < 0.005, series, 1 - 2 / (tl.exp(2 * x) + 1))


@triton.jit
def _snake(x, alpha):
    # A polynomial, because the exact range reduction of `tl.sin` costs more than a narrow convolution.
    angle = x * (alpha * _PER_HALF_TURN)
    distance = angle - tl.floor(angle + 0.5)
    square = distance * distance
    series = _SINE_SQUARED[0] * square + _SINE_SQUARED[1]
    for index in tl.static_range(2, 6):
        series = series * square + _SINE_SQUARED[index]
    return x + series * square * (1 / (alpha + 1e-9))


@triton.jit
def _nan_if_infinite(x):
    return x * 0.0


@triton.jit
def _address(view, places):
    clip_start = view.data + places.clip * view.clip_stride
    return clip_start + (places.time.to(tl.int64) * view.row_stride + places.within_row)


@triton.jit
def _finish(y, places, ending, activation: tl.constexpr):
    """Add the residuals and scale. Then store the result, its moments and its activation, as far as they are wanted."""
    if ending.first_residual is not None:
        y += tl.load(_address(ending.first_residual, places), places.real, other=0.0)
    if ending.second_residual is not None:
        y += tl.load(_address(ending.second_residual, places), places.real, other=0.0)
    y *= ending.scale
    if ending.plain is not None:
        tl.store(_address(ending.plain, places), y, places.real)
    if ending.moments is not None:
        moments = ending.moments
        sums = moments.data + places.clip * moments.clip_stride + places.row_tile * moments.row_stride + places.column
        counted = tl.where(places.real, y, 0.0)
        tl.store(sums, tl.sum(counted, 0), places.real_columns)
        tl.store(sums + moments.row_stride // 2, tl.sum(counted * counted, 0), places.real_columns)
    if ending.activated is not None:
        if activation == "LeakyRelu":
            y = tl.where(y > 0, y, y * ending.slope)
        elif activation == "Elu":
            y = tl.where(y > 0, y, tl.exp(y) - 1 + _nan_if_infinite(y))
        elif activation == "Snake":
            y = _snake(y, tl.load(ending.alpha + places.channel, places.real_columns, other=1.0)[None, :])
        else:
            tl.static_assert(activation == "Tanh")
            y = _tanh(y) + _nan_if_infinite(y)
        tl.store(_address(ending.activated, places), y, places.real)


@triton.jit
def _reflected(index, last):
    return last - tl.abs(last - tl.abs(index))


@triton.jit
def _read_taps(window, tap, channel, wanted, shape: tl.constexpr):
    """The inputs that each row meets at these taps and channels, or what the padding puts there."""
    time = window.first_time + tap // shape.bin_taps * window.dilation
    if shape.reflect:
        time = _reflected(time, window.mirror)
    inside = wanted & (time >= 0) & (time < window.length)
    offset = time.to(tl.int64) * window.row_stride
    if shape.planar:
        frequency = window.first_bin + tap % shape.bin_taps
        if shape.reflect:
            frequency = _reflected(frequency, window.bins - 1)
        inside = inside & (frequency >= 0) & (frequency < window.bins)
        offset += frequency * shape.inputs
    return tl.load(window.start + (offset + channel), inside, other=0.0)


@triton.jit
def _multiply(window, weights, taps, column, shape: tl.constexpr, tile: tl.constexpr):
    """The tile of the implicit matrix product. `weights` is `[(tap, bin tap, input), column]`."""
    total = tl.zeros((tl.constexpr(tile.rows), tl.constexpr(tile.columns)), tl.float32)
    real_columns = (column < shape.columns)[None, :]
    weight_rows = taps * shape.bin_taps * shape.inputs
    lane = tl.arange(0, tile.depth)
    for part in range(tl.cdiv(weight_rows, tile.depth)):
        start = part * tile.depth
        weight_row = start + lane
        weight_pointers = weights + (weight_row[:, None] * shape.columns + column[None, :])
        if shape.inputs % tile.depth == 0:  # a part lies within one tap, so each row reads a contiguous run
            parts_per_tap: tl.constexpr = shape.inputs // tile.depth
            channel = part % parts_per_tap * tile.depth + lane
            x = _read_taps(window, part // parts_per_tap, channel[None, :], True, shape)
            w = tl.load(weight_pointers, real_columns, other=0.0)
        else:  # so few channels that several taps lie side by side
            wanted = weight_row < weight_rows
            tap = weight_row // shape.inputs
            channel = weight_row % shape.inputs
            x = _read_taps(window, tap[None, :], channel[None, :], wanted[None, :], shape)
            w = tl.load(weight_pointers, wanted[:, None] & real_columns, other=0.0)
        total = tl.dot(x.to(w.dtype), w, total, input_precision=shape.dot_precision)
    return total


@triton.jit(do_not_specialize=["taps", "stride", "dilation", "before", "after", "input_bins", "bins"])
def convolve(
    source,
    lengths,
    weights,
    bias,
    taps,
    stride,
    dilation,
    before,
    after,
    input_bins,
    bins,
    ending,
    activation: tl.constexpr,
    shape: tl.constexpr,
    tile: tl.constexpr,
):
    """Any convolution. The grid is (tiles of rows × tiles of columns, clips), and a row is one (time, bin)."""
    column_tiles: tl.constexpr = (shape.columns + tile.columns - 1) // tile.columns
    row_tile = tl.program_id(0) // column_tiles
    clip = tl.program_id(1).to(tl.int64)

    length = tl.load(lengths + clip)
    extra = (stride - length % stride) % stride
    if shape.complete == "before":
        before += extra
    if shape.complete == "after":
        after += extra
    span = (taps - 1) * dilation + 1
    rows = ((before + length + after - span) // stride + 1) * bins
    if row_tile * tile.rows >= rows:
        return

    row = (row_tile * tile.rows + tl.arange(0, tile.rows))[:, None]
    column = tl.program_id(0) % column_tiles * tile.columns + tl.arange(0, tile.columns)
    if shape.planar:
        time, frequency = row // bins, row % bins
    else:
        time, frequency = row, 0
    window = Window(
        start=source.data + clip * source.clip_stride,
        row_stride=source.row_stride,
        length=length,
        mirror=tl.maximum(length - 1, tl.maximum(before, after)),  # a clip too short to mirror is zero-extended
        bins=input_bins,
        dilation=dilation,
        first_time=time * stride - before,
        first_bin=frequency * shape.bin_stride - shape.bins_before,
    )
    y = _multiply(window, weights, taps, column, shape, tile)

    real_columns = column < shape.columns
    y += tl.load(bias + column, real_columns, other=0.0)[None, :]
    if shape.planar:
        per_phase: tl.constexpr = shape.bin_phases * shape.outputs
        output_time = time * shape.phases + (column // per_phase)[None, :]
        within_row = frequency * per_phase + (column % per_phase)[None, :]
    else:  # the phases are consecutive rows, so columns simply run on into them
        output_time = time * shape.phases
        within_row = column[None, :]
    places = Places(
        clip=clip,
        row_tile=row_tile,
        time=output_time,
        within_row=within_row,
        column=column,
        channel=column % shape.outputs,
        real_columns=real_columns,
        real=(row < rows) & real_columns[None, :],
    )
    _finish(y, places, ending, activation)


@triton.jit(do_not_specialize=["bins"])
def rescale(
    source,
    lengths,
    bins,
    statistics,
    gain,
    offset,
    ending,
    activation: tl.constexpr,
    channels: tl.constexpr,
    groups: tl.constexpr,
    tile: tl.constexpr,
):
    """Standardise by `statistics` if there are any, then apply `gain` and `offset` if there are any."""
    column_tiles: tl.constexpr = (channels + tile.columns - 1) // tile.columns
    row_tile = tl.program_id(0) // column_tiles
    clip = tl.program_id(1).to(tl.int64)
    rows = tl.load(lengths + clip) * bins
    if row_tile * tile.rows >= rows:
        return

    row = (row_tile * tile.rows + tl.arange(0, tile.rows))[:, None]
    channel = tl.program_id(0) % column_tiles * tile.columns + tl.arange(0, tile.columns)
    real_columns = channel < channels
    places = Places(
        clip=clip,
        row_tile=row_tile,
        time=row // bins,
        within_row=row % bins * channels + channel[None, :],
        column=channel,
        channel=channel,
        real_columns=real_columns,
        real=(row < rows) & real_columns[None, :],
    )
    y = tl.load(_address(source, places), places.real, other=0.0)
    if statistics is not None:
        own = statistics + 2 * (clip * groups + channel // (channels // groups))
        mean = tl.load(own, real_columns, other=0.0)
        inverse_spread = tl.load(own + 1, real_columns, other=0.0)
        y = (y - mean[None, :]) * inverse_spread[None, :]
    if gain is not None:
        y *= tl.load(gain + channel, real_columns, other=0.0)[None, :]
        y += tl.load(offset + channel, real_columns, other=0.0)[None, :]
    _finish(y, places, ending, activation)


@triton.jit
def sum_moments(
    moments,
    rows_of_clips,
    statistics,
    epsilon,
    rows_per_tile: tl.constexpr,
    columns: tl.constexpr,
    channels: tl.constexpr,
    groups: tl.constexpr,
    block: tl.constexpr,
):
    """From the tiles' moments to each group's mean and inverse spread. The grid is (groups, clips).

    It adds only the clip's own tiles, in a fixed order. A sum over the padded batch would round by the batch's length.
    """
    group = tl.program_id(0)
    clip = tl.program_id(1).to(tl.int64)
    group_channels: tl.constexpr = channels // groups
    group_columns: tl.constexpr = columns // groups  # those channels, in every phase
    rows = tl.load(rows_of_clips + clip)
    terms = tl.cdiv(rows, rows_per_tile) * group_columns

    sums = tl.zeros((block,), tl.float64)
    squares = tl.zeros((block,), tl.float64)
    for start in range(0, terms, block):
        term = start + tl.arange(0, block)
        row_tile, member = term // group_columns, term % group_columns
        column = member // group_channels * channels + group * group_channels + member % group_channels
        pointers = moments.data + clip * moments.clip_stride + row_tile * moments.row_stride + column
        sums += tl.load(pointers, term < terms, other=0.0).to(tl.float64)
        squares += tl.load(pointers + columns, term < terms, other=0.0).to(tl.float64)

    count = rows.to(tl.float64) * group_columns
    mean = tl.sum(sums, 0) / count
    variance = (tl.sum(squares, 0) / count - mean * mean).to(tl.float32)
    variance = tl.where(variance < 0, 0.0, variance)  # unlike `maximum`, this keeps a NaN
    own = statistics + 2 * (clip * groups + group)
    tl.store(own, mean.to(tl.float32))
    tl.store(own + 1, 1 / tl.sqrt(variance + epsilon))


@triton.jit(do_not_specialize=["clips", "step"])
def lstm_step(
    gates,
    lengths,
    clips,
    step,
    weights,
    previous,
    following,
    skip,
    output,
    width: tl.constexpr,
    dot_precision: tl.constexpr,
    tile: tl.constexpr,
):
    """One time step of every clip that is still running. The grid is (tiles of units, tiles of clips, directions).

    `weights` is `[direction, unit, (gate, unit)]`. The second direction starts from each clip's own end.
    """
    unit = (tl.program_id(0) * tile.columns + tl.arange(0, tile.columns))[None, :]
    clip = (tl.program_id(1) * tile.rows + tl.arange(0, tile.rows))[:, None].to(tl.int64)
    direction = tl.program_id(2)
    length = tl.load(lengths + clip, clip < clips, other=0)
    running = step < length
    real = running & (unit < width)
    time = tl.where(direction == 0, step, length - 1 - step).to(tl.int64)
    state_row = (direction * clips + clip) * width

    given = gates.data + clip * gates.clip_stride + time * gates.row_stride + direction * 4 * width + unit
    entering = tl.load(given, real, other=0.0)
    forgetting = tl.load(given + width, real, other=0.0)
    candidate = tl.load(given + 2 * width, real, other=0.0)
    leaving = tl.load(given + 3 * width, real, other=0.0)
    for start in range(0, width, tile.depth):
        lane = start + tl.arange(0, tile.depth)
        hidden = tl.load(previous.hidden + state_row + lane[None, :], running & (lane < width)[None, :], other=0.0)
        own = weights + (direction * width + lane[:, None]) * (4 * width) + unit
        exists = (lane < width)[:, None] & (unit < width)
        entering = tl.dot(hidden, tl.load(own, exists, other=0.0), entering, dot_precision)
        forgetting = tl.dot(hidden, tl.load(own + width, exists, other=0.0), forgetting, dot_precision)
        candidate = tl.dot(hidden, tl.load(own + 2 * width, exists, other=0.0), candidate, dot_precision)
        leaving = tl.dot(hidden, tl.load(own + 3 * width, exists, other=0.0), leaving, dot_precision)

    cell = tl.load(previous.cell + state_row + unit, real, other=0.0)
    cell = _sigmoid(forgetting) * cell + _sigmoid(entering) * _tanh(candidate)
    y = _sigmoid(leaving) * _tanh(cell) + _nan_if_infinite(candidate)
    tl.store(following.cell + state_row + unit, cell, real)
    tl.store(following.hidden + state_row + unit, y, real)
    if skip is not None:
        y += tl.load(skip.data + clip * skip.clip_stride + time * skip.row_stride + unit, real, other=0.0)
    tl.store(output.data + clip * output.clip_stride + time * output.row_stride + direction * width + unit, y, real)

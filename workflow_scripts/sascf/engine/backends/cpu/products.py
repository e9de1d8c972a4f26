# mypy: disable-error-code="no-untyped-def, call-arg, arg-type"
"""Matrix products in vector registers: the only code that works on raw addresses.

`convolve` and `convolve_by_points` check their arrays' sizes, and nothing else here may be called from outside. Every
sum is taken in one fixed order, so a row's result does not depend on which other rows are computed with it.

Packed weights are `[chunk, panel, tap, bin tap, input, lane]`, the order in which they are read. A panel is `LANES`
neighbouring output columns, and a chunk is as many inputs as keep a panel in the first-level cache.
"""

from typing import NamedTuple

from llvmlite import binding, ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, register_model

from sascf.compiling import compiled, inlined

# Six rows of two registers each keep the multipliers busy, and leave registers for the operands.
ROWS = 6
LANES = 32 if binding.get_host_cpu_features().get("avx512f") else 16
_BYTES = 4  # of a value
_ROWS_PER_PASS = 96  # over the weights: enough to hide fetching them, and few enough to stay in the cache


class _Matrix(NamedTuple):
    address: int
    stride: int  # values from one row to the next


class _Reach(NamedTuple):
    """The inputs that one output reads: a run of `depth` values at every tap. Strides count values."""

    depth: int
    taps: int
    tap_stride: int
    bin_taps: int
    bin_stride: int


class _Vector(types.Type):
    """`LANES` values. LLVM splits it into the processor's own registers."""


_VECTOR = _Vector("Vector")
_FLOAT, _INT = ir.FloatType(), ir.IntType(32)
_FLOATS = ir.VectorType(_FLOAT, LANES)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager, kind):
        super().__init__(manager, kind, _FLOATS)


@intrinsic
def _load(_, address):
    def emit(context, builder, signature, values):
        return builder.load(builder.inttoptr(values[0], _FLOATS.as_pointer()), align=_BYTES)

    return _VECTOR(types.int64), emit


@intrinsic
def _store(_, address, vector):
    def emit(context, builder, signature, values):
        builder.store(values[1], builder.inttoptr(values[0], _FLOATS.as_pointer()), align=_BYTES)

    return types.void(types.int64, _VECTOR), emit


@intrinsic
def _add_product(_, total, address, index, vector):
    """`total` plus `vector` times the one value at `address[index]`."""

    def emit(context, builder, signature, values):
        total, address, index, vector = values
        value = builder.load(builder.gep(builder.inttoptr(address, _FLOAT.as_pointer()), [index]))
        in_first_lane = builder.insert_element(_FLOATS(None), value, _INT(0))
        in_every_lane = builder.shuffle_vector(in_first_lane, in_first_lane, ir.VectorType(_INT, LANES)(None))
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
        multiply_add = get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32")
        return builder.call(multiply_add, [in_every_lane, vector, total])

    return _VECTOR(_VECTOR, types.int64, types.int64, _VECTOR), emit


@intrinsic
def _prefetch(_, address):
    """Ask for an address to be brought into the second-level cache. Any address is harmless."""

    def emit(context, builder, signature, values):
        kind = ir.FunctionType(ir.VoidType(), [_FLOAT.as_pointer(), _INT, _INT, _INT])
        reading, second_level, data = _INT(0), _INT(2), _INT(1)
        pointer = builder.inttoptr(values[0], _FLOAT.as_pointer())
        prefetch = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(prefetch, [pointer, reading, second_level, data])

    return types.void(types.int64), emit


@inlined
def _matrix(array, stride):
    return _Matrix(types.int64(array.ctypes.data), stride)


@inlined
def _moved(matrix, rows, columns):
    return _Matrix(matrix.address + _BYTES * (rows * matrix.stride + columns), matrix.stride)


@inlined
def _six_rows(matrix, first, last):
    """Their addresses. Where fewer are left, the last row is simply computed again."""
    return (
        _moved(matrix, first, 0).address,
        _moved(matrix, min(first + 1, last), 0).address,
        _moved(matrix, min(first + 2, last), 0).address,
        _moved(matrix, min(first + 3, last), 0).address,
        _moved(matrix, min(first + 4, last), 0).address,
        _moved(matrix, min(first + 5, last), 0).address,
    )


@inlined
def _panel_product(out, start, left, right, rows, reach, fetch_next):
    """`out = start + left @ right`, for one panel of columns. Meanwhile it can fetch the panel after `right`."""
    upcoming = _moved(right, reach.taps * reach.bin_taps * reach.depth, 0).address
    fetch_step = _BYTES * LANES * ROWS // max(rows, ROWS)
    for first in range(0, rows, ROWS):
        starts = _six_rows(start, first, rows - 1)
        a, b, c = _load(starts[0]), _load(starts[1]), _load(starts[2])
        d, e, f = _load(starts[3]), _load(starts[4]), _load(starts[5])
        inputs = _six_rows(left, first, rows - 1)
        address = right.address
        for tap in range(reach.taps):
            for bin_tap in range(reach.bin_taps):
                run = tap * reach.tap_stride + bin_tap * reach.bin_stride
                for index in range(run, run + reach.depth):
                    weights = _load(address)
                    address += _BYTES * right.stride
                    if fetch_next:
                        _prefetch(upcoming)
                        upcoming += fetch_step
                    a = _add_product(a, inputs[0], index, weights)
                    b = _add_product(b, inputs[1], index, weights)
                    c = _add_product(c, inputs[2], index, weights)
                    d = _add_product(d, inputs[3], index, weights)
                    e = _add_product(e, inputs[4], index, weights)
                    f = _add_product(f, inputs[5], index, weights)
        outputs = _six_rows(out, first, rows - 1)
        _store(outputs[0], a)
        _store(outputs[1], b)
        _store(outputs[2], c)
        _store(outputs[3], d)
        _store(outputs[4], e)
        _store(outputs[5], f)


@inlined
def _row_product(out, start, left, right, depth):
    """The same for one row and four panels, so that a lone clip's LSTM does not compute its row six times."""
    a, b = _load(_moved(start, 0, 0).address), _load(_moved(start, 0, LANES).address)
    c, d = _load(_moved(start, 0, 2 * LANES).address), _load(_moved(start, 0, 3 * LANES).address)
    for index in range(depth):
        a = _add_product(a, left.address, index, _load(_moved(right, index, 0).address))
        b = _add_product(b, left.address, index, _load(_moved(right, depth + index, 0).address))
        c = _add_product(c, left.address, index, _load(_moved(right, 2 * depth + index, 0).address))
        d = _add_product(d, left.address, index, _load(_moved(right, 3 * depth + index, 0).address))
    _store(_moved(out, 0, 0).address, a)
    _store(_moved(out, 0, LANES).address, b)
    _store(_moved(out, 0, 2 * LANES).address, c)
    _store(_moved(out, 0, 3 * LANES).address, d)


@compiled
def _product(out, bias, left, right, rows, reach, chunks, first_inputs):
    """`out = bias + left @ right`, for packed weights. Each panel reads the inputs from its own first one on."""
    by_rows = rows < ROWS // 2 and reach.taps * reach.bin_taps == 1 and len(first_inputs) % 4 == 0
    by_rows = by_rows and not first_inputs.any()
    for chunk in range(chunks):
        start = out if chunk else bias
        if by_rows:
            for column in range(0, len(first_inputs) * LANES, 4 * LANES):
                for row in range(rows):
                    inputs = _moved(left, row, chunk * reach.depth)
                    _row_product(_moved(out, row, column), _moved(start, row, column), inputs, right, reach.depth)
                right = _moved(right, 4 * reach.depth, 0)
            continue
        for panel in range(len(first_inputs)):
            inputs = _moved(left, 0, first_inputs[panel] + chunk * reach.depth)
            column = panel * LANES
            _panel_product(_moved(out, 0, column), _moved(start, 0, column), inputs, right, rows, reach, True)
            right = _moved(right, reach.taps * reach.bin_taps * reach.depth, 0)


@compiled
def _transform(out, bias, matrix, vectors, columns):
    """`out = bias + matrix @ vectors`, for a small matrix and vectors that are not packed."""
    rows, depth = matrix.shape
    left, reach = _matrix(matrix, depth), _Reach(depth, 1, 0, 1, 0)
    for column in range(0, columns, LANES):
        right = _moved(vectors, 0, column)
        _panel_product(_moved(out, 0, column), _moved(bias, 0, column), left, right, rows, reach, False)


@inlined
def _require(condition):
    if not condition:
        raise ValueError("The arrays of a product do not fit each other.")


@compiled
def convolve(out, window, weights, first_inputs, bias, stride, dilation, bin_stride):
    """An unpadded convolution, directly. `window` is `[time, bin, input]`, and `out` is `[time, bin, column]`."""
    times, bins, columns = out.shape
    window_times, window_bins, inputs = window.shape
    chunks, panels, taps, bin_taps, depth, lanes = weights.shape
    _require(weights.flags.c_contiguous and lanes == LANES and panels == len(first_inputs) == columns / LANES)
    _require(first_inputs.min() >= 0 and first_inputs.max() + chunks * depth <= inputs)
    _require(out.flags.c_contiguous and window.flags.c_contiguous and bias.flags.c_contiguous and len(bias) == columns)
    _require(min(stride, dilation, bin_stride) > 0)
    _require((times - 1) * stride + (taps - 1) * dilation < window_times)
    _require((bins - 1) * bin_stride + bin_taps <= window_bins)

    reach = _Reach(depth, taps, dilation * window_bins * inputs, bin_taps, inputs)
    # A product's rows run along the longer axis, and the other axis is a loop.
    along_time = (times, _matrix(out, bins * columns), _matrix(window, stride * window_bins * inputs))
    along_bins = (bins, _matrix(out, columns), _matrix(window, bin_stride * inputs))
    rows, outputs, sources = along_bins if bins > times else along_time
    lines, output_lines, source_lines = along_time if bins > times else along_bins
    if stride == bin_stride == 1 and bins == window_bins:  # the two axes run on into one
        rows, outputs, sources = times * bins, along_bins[1], along_bins[2]
        lines = 1
    passes = (rows + _ROWS_PER_PASS // 2) // _ROWS_PER_PASS
    rows_at_once = (rows // (max(passes, 1) * ROWS) + 1) * ROWS  # in passes of equal size
    for line in range(lines):
        for first in range(0, rows, rows_at_once):
            target = _moved(outputs, first, line * output_lines.stride)
            left = _moved(sources, first, line * source_lines.stride)
            count = min(rows_at_once, rows - first)
            _product(target, _matrix(bias, 0), left, _matrix(weights, LANES), count, reach, chunks, first_inputs)


@compiled
def convolve_by_points(out, window, weights, first_inputs, bias, zeros, inward, outward, points, products, bin_stride):
    """An unpadded convolution by Winograd's method along time, and directly along the bins.

    `window` is `[time, step within the stride, bin, input]` and `out` is `[time, bin, column]`. `weights` holds packed
    weights for each point. `bias` is repeated for each bin. `points` and `products` are scratch space,
    `[point, values]`, and their size decides how many blocks are done at a time.
    """
    times, bins, columns = out.shape
    window_times, stride, window_bins, inputs = window.shape
    sources, outputs = _matrix(window, stride * window_bins * inputs), _matrix(out, bins * columns)
    block_outputs, point_count = outward.shape
    blocks = times // block_outputs
    blocks_at_once = min(points.shape[1] // sources.stride, products.shape[1] // outputs.stride)
    _require(out.flags.c_contiguous and window.flags.c_contiguous)
    _require(points.flags.c_contiguous and products.flags.c_contiguous)
    _require(inward.flags.c_contiguous and outward.flags.c_contiguous)
    _require(bias.flags.c_contiguous and len(bias) == outputs.stride)
    _require(zeros.flags.c_contiguous and len(zeros) >= max(sources.stride, columns))
    _require(len(weights) == len(inward) == len(points) == len(products) == point_count)
    _require(sources.stride % LANES == 0 and columns % LANES == 0)
    _require(times % block_outputs == 0 and blocks_at_once > 0)
    _require((blocks - 1) * block_outputs + inward.shape[1] <= window_times)

    at_points, multiplied = _matrix(points, points.shape[1]), _matrix(products, products.shape[1])
    for first in range(0, blocks, blocks_at_once):
        count = min(blocks_at_once, blocks - first)
        for block in range(count):
            target = _moved(at_points, 0, block * sources.stride)
            source = _moved(sources, (first + block) * block_outputs, 0)
            _transform(target, _matrix(zeros, 0), inward, source, sources.stride)
        for point in range(point_count):
            at_point = points[point, : count * sources.stride].reshape(count * stride, window_bins, inputs)
            product = products[point, : count * outputs.stride].reshape(count, bins, columns)
            convolve(product, at_point, weights[point], first_inputs, zeros[:columns], stride, 1, bin_stride)
        for block in range(count):
            target = _moved(outputs, (first + block) * block_outputs, 0)
            source = _moved(multiplied, 0, block * outputs.stride)
            _transform(target, _matrix(bias, 0), outward, source, outputs.stride)

import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from sascf.engine.backends.cpu import products, stages
from sascf.engine.backends.cpu.backend import CpuBackend
from sascf.engine.backends.reference import ReferenceBackend
from sascf.engine.layers import ELU, Conv, ConvTranspose, Padding
from tests.engine.networks import Case, Maker, cases
from tests.signals import snr_db

ROOT = Path(__file__).parents[2]
WIDTHS = st.sampled_from([1, 3, 32, 96, 256])


def random(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(sum(shape)))


@settings(max_examples=60)
@given(
    WIDTHS,
    WIDTHS,
    st.sampled_from([1, 3, 7, 11]),
    st.sampled_from([(1, 1), (1, 3), (1, 9), (2, 1), (3, 1)]),
    st.integers(100, 9000),
    st.booleans(),
)
def test_the_fast_convolution_is_pytorchs(inputs, outputs, size, steps, length, reflect):
    (stride, dilation), size = steps, max(size, steps[0])
    x, weight, bias = random(inputs, length), random(outputs, inputs, size), random(outputs)
    expected = F.conv1d(F.pad(x, (size, 2), "reflect" if reflect else "constant"), weight, bias, stride, 0, dilation)
    conv = Conv(weight, bias, Padding(size, 2, reflect), stride, dilation)
    assert snr_db(expected, CpuBackend().run(conv, [x])[0]) > 100


@given(WIDTHS, WIDTHS, st.sampled_from([(2, 4), (5, 11), (8, 16), (10, 16)]), st.integers(1, 2000))
def test_the_fast_transposed_convolution_is_pytorchs(inputs, outputs, shape, length):
    x, weight, bias = random(inputs, length), random(inputs, outputs, shape[1]), random(outputs)
    expected = F.conv_transpose1d(x, weight, bias, shape[0])
    assert snr_db(expected, CpuBackend().run(ConvTranspose(weight, bias, shape[0]), [x])[0]) > 100


def check(case):
    expected = ReferenceBackend(torch.device("cpu")).compute(case.network, case.clips, sides=case.sides)
    outputs = CpuBackend().compute(case.network, case.clips, sides=case.sides)
    for wanted, output in zip(expected, outputs, strict=True):
        assert snr_db(wanted, output) > 100
    return outputs


@settings(max_examples=60)
@given(
    inputs=st.sampled_from([8, 32, 64]),
    outputs=st.sampled_from([8, 48, 128]),
    groups=st.sampled_from([1, 2, 8]),
    in_time=st.sampled_from([(1, 1, 1), (3, 1, 1), (3, 1, 3), (4, 2, 1), (7, 1, 1)]),
    in_bins=st.sampled_from([(1, 1), (3, 1), (8, 4)]),
    bins=st.integers(6, 70),
    length=st.integers(1, 90),
    reflect=st.booleans(),
)
def test_any_planar_convolution(inputs, outputs, groups, in_time, in_bins, bins, length, reflect):
    (size, stride, dilation), (bin_size, bin_stride), make = in_time, in_bins, Maker("cpu")
    paddings = Padding(size * dilation, 1, reflect), Padding(bin_size // 4, bin_size // 3, reflect)
    steps = {"stride": stride, "dilation": dilation, "bin_stride": bin_stride}
    conv = make.planar(inputs, outputs, (bin_size, size), *paddings, groups, **steps)
    check(make.case([conv], [inputs, bins], [length + 30]))
    check(make.case([make.transposed(inputs, outputs, [8, 4], 2, groups, bin_stride=4)], [inputs, bins // 6], [length]))


@pytest.mark.parametrize("name", list(cases("cpu")))
def test_every_kind_of_layer_is_the_references_whatever_the_tiles_threads_and_neighbours(name, monkeypatch):
    case = cases("cpu")[name]
    outputs = check(case)
    (alone,) = CpuBackend().compute(case.network, case.clips[:1], sides=case.sides[:1])
    assert torch.equal(alone, outputs[0])
    monkeypatch.setattr(stages, "TILE_VALUES", 1)
    for threads in (1, 3):
        monkeypatch.setattr(torch, "get_num_threads", lambda threads=threads: threads)
        assert all(map(torch.equal, check(case), outputs, strict=True))


def test_many_clips_share_an_lstm_among_threads(monkeypatch):
    make = Maker("cpu")
    monkeypatch.setattr(torch, "get_num_threads", lambda: 4)
    check(make.case([make.lstm(32, True)], [32], range(1, 27)))


@pytest.mark.parametrize("scale", [1e-6, 1, 300])
@pytest.mark.parametrize("kind", ["elu", "snake"])
def test_activations_are_precise_at_any_level_and_keep_nan(kind, scale):
    make = Maker("cpu")
    layer, clip = ELU if kind == "elu" else make.snake(24), make.random(24, 99, scale=scale)
    check(Case(layer, [clip], []))
    clip[3, 50] = torch.nan
    assert torch.equal(CpuBackend().run(layer, [clip])[0].isnan(), clip.isnan())


def test_a_long_clip_is_never_held_whole_between_layers():
    make, backend, samples, width = Maker("cpu"), CpuBackend(), 400_000, 32
    case = make.case([make.conv(1, width), make.unit(width), make.conv(width, 1)], [1], [samples])
    backend.run(case.network, [case.clips[0][:, :100]])
    tracemalloc.start()
    backend.run(case.network, case.clips)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 4 * samples * width / 2


@pytest.mark.parametrize(
    "fault",
    [
        {"window": (9, 1, 8)},
        {"window": (10, 1, 7)},
        {"out": (8, 2, products.LANES)},
        {"out": (8, 1, products.LANES - 1)},
        {"bias": (3,)},
        {"weights": (2, 1, 3, 1, 8, products.LANES)},
    ],
)
def test_a_product_refuses_arrays_that_it_would_overrun(fault):
    def convolve(shapes):
        out, window, weights, bias = (np.ones(shape, np.float32) for shape in shapes.values())
        products.convolve(out, window, weights, np.zeros(1, np.int64), bias, 1, 1, 1)
        return out

    lanes = products.LANES
    shapes = {"out": (8, 1, lanes), "window": (10, 1, 8), "weights": (1, 1, 3, 1, 8, lanes), "bias": (lanes,)}
    assert (convolve(shapes) == 25).all()
    with pytest.raises(ValueError, match="do not fit"):
        convolve(shapes | fault)


def test_the_other_vector_width_computes_the_same(tmp_path):
    """A processor with AVX-512 has panels twice as wide as any other. LLVM can run either width anywhere."""
    script = f"""
import numba
from llvmlite import binding
numba.njit(lambda: 0)()  # it reads the processor's true features now
features = binding.get_host_cpu_features
binding.get_host_cpu_features = lambda: {{"avx512f": {products.LANES == 16}}}
from sascf.engine.backends.cpu import products
binding.get_host_cpu_features = features
assert products.LANES != {products.LANES}
from tests.engine.test_cpu_backend import cases, check
for case in cases("cpu").values():
    check(case)
"""
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_OPT": "0"}  # compiles sooner
    done = subprocess.run([sys.executable, "-c", script], env=environment, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

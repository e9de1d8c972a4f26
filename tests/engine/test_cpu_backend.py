import pytest
import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from sascf.engine.backends.cpu.backend import CpuBackend
from sascf.engine.backends.reference import ReferenceBackend
from sascf.engine.layers import Conv, ConvTranspose, Padding
from tests.engine.networks import cases
from tests.signals import snr_db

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


@pytest.mark.parametrize("name", list(cases("cpu")))
def test_every_kind_of_layer_is_the_references(name):
    case = cases("cpu")[name]
    expected = ReferenceBackend(torch.device("cpu")).compute(case.network, case.clips, sides=case.sides)
    for wanted, output in zip(expected, CpuBackend().compute(case.network, case.clips, sides=case.sides), strict=True):
        assert snr_db(wanted, output) > 100

import torch
import torch.nn.functional as F
from hypothesis import given, settings
from hypothesis import strategies as st

from sascf.engine.conv import Conv, ConvTranspose, Padding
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
    assert (
        snr_db(expected, Conv(weight, bias, Padding(size, 2, reflect), stride, dilation).run([x], fast=True)[0]) > 100
    )


@given(WIDTHS, WIDTHS, st.sampled_from([(2, 4), (5, 11), (8, 16), (10, 16)]), st.integers(1, 2000))
def test_the_fast_transposed_convolution_is_pytorchs(inputs, outputs, shape, length):
    x, weight, bias = random(inputs, length), random(inputs, outputs, shape[1]), random(outputs)
    assert (
        snr_db(
            F.conv_transpose1d(x, weight, bias, shape[0]), ConvTranspose(weight, bias, shape[0]).run([x], fast=True)[0]
        )
        > 100
    )

"""The HiFi-GAN residual block, shared by AudioDec, AcademiCodec and RVC."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sascf.engine.activations import Pointwise, leaky_relu
from sascf.engine.checkpoint import Weights
from sascf.engine.conv import Conv, load_conv
from sascf.engine.layers import Chain, Sum, residual

LEAKY = leaky_relu(0.1)
DILATIONS = (1, 3, 5)


def block(conv: Callable[[str, int], Conv], dilations: Sequence[int] = DILATIONS) -> Chain:
    """`conv(name, dilation)` supplies the convolution that a checkpoint keeps under that name."""
    return Chain(
        *(
            residual(LEAKY, conv(f"convs1.{index}", dilation), LEAKY, conv(f"convs2.{index}", 1))
            for index, dilation in enumerate(dilations)
        )
    )


def load_block(weights: Weights, width: int, size: int, dilations: Sequence[int] = DILATIONS) -> Chain:
    return block(lambda name, dilation: load_conv(weights / name, width, width, size, dilation=dilation), dilations)


def divide(count: int) -> Pointwise:
    return Pointwise(lambda x: x / count)


def mean_of_blocks(
    weights: Weights,
    stage: int,
    width: int,
    sizes: Sequence[int] = (3, 7, 11),
    dilations: Sequence[Sequence[int]] = (DILATIONS,) * 3,
) -> Chain:
    """One decoder stage's blocks, which `weights` numbers consecutively over all stages."""
    shapes = enumerate(zip(sizes, dilations, strict=True), stage * len(sizes))
    return Chain(Sum(*(load_block(weights / number, width, *shape) for number, shape in shapes)), divide(len(sizes)))

"""The HiFi-GAN residual block, shared by AudioDec, AcademiCodec and RVC."""

from collections.abc import Callable, Sequence

from sascf.engine.checkpoint import Weights
from sascf.engine.layers import Chain, Conv, Divide, LeakyRelu, Sum, residual
from sascf.engine.loaders import load_conv

LEAKY = LeakyRelu(0.1)
DILATIONS = (1, 3, 5)


def block(conv: Callable[[str, int], Conv], dilations: Sequence[int] = DILATIONS) -> Chain:
    """`conv(name, dilation)` supplies the convolution that a checkpoint keeps under that name."""
    units = []
    for index, dilation in enumerate(dilations):
        dilated = conv(f"convs1.{index}", dilation)
        plain = conv(f"convs2.{index}", 1)
        units.append(residual(LEAKY, dilated, LEAKY, plain))
    return Chain(*units)


def load_block(weights: Weights, width: int, size: int, dilations: Sequence[int] = DILATIONS) -> Chain:
    def conv(name: str, dilation: int) -> Conv:
        return load_conv(weights / name, width, width, size, dilation=dilation)

    return block(conv, dilations)


def mean_of_blocks(
    weights: Weights,
    stage: int,
    width: int,
    sizes: Sequence[int] = (3, 7, 11),
    dilations: Sequence[Sequence[int]] = (DILATIONS,) * 3,
) -> Chain:
    """One decoder stage's blocks, which `weights` numbers consecutively over all stages."""
    first = stage * len(sizes)
    blocks = [load_block(weights / (first + index), width, size, dilations[index]) for index, size in enumerate(sizes)]
    return Chain(Sum(*blocks), Divide(len(blocks)))

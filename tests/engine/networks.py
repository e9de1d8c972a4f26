"""Small seeded networks that between them have every kind of step, and clips to run them on."""

from typing import NamedTuple

import torch
from torch import nn

from sascf.engine.layers import (
    ELU,
    TANH,
    AddSide,
    Chain,
    ChannelAffine,
    Conv,
    ConvTranspose,
    Divide,
    GroupNorm,
    Layer,
    LeakyRelu,
    Padding,
    Reshape,
    SkipLstm,
    Snake,
    Sum,
    Trim,
    residual,
)

LEAKY = LeakyRelu(0.1)
SHARED_BYTES = {80: 166_912, 89: 101_376, 90: 232_448}  # for one program, by compute capability


class Case(NamedTuple):
    network: Layer
    clips: list
    sides: list


class Maker:
    def __init__(self, device, seed=0):
        self.device, self.generator = device, torch.Generator().manual_seed(seed)

    def random(self, *shape, scale=1.0):
        return (scale * torch.randn(shape, generator=self.generator)).to(self.device)

    def conv(self, inputs, outputs, size=3, padding=None, *, dilation=1, bias=True, **options):
        side = (size - 1) * dilation // 2
        weight = self.random(outputs, inputs, size, scale=(inputs * size) ** -0.5)
        offset = self.random(outputs, scale=0.3) if bias else None
        return Conv(weight, offset, padding or Padding(side, side), dilation=dilation, **options)

    def planar(self, inputs, outputs, sizes, padding, bin_padding, groups=1, **options):
        weight = self.random(outputs, inputs // groups, *sizes, scale=(inputs / groups * sizes[0] * sizes[1]) ** -0.5)
        return Conv(weight, self.random(outputs), padding, groups=groups, bin_padding=bin_padding, **options)

    def transposed(self, inputs, outputs, sizes, stride, groups=1, **options):
        weight = self.random(inputs, outputs // groups, *sizes, scale=inputs**-0.5)
        return ConvTranspose(weight, self.random(outputs), stride, groups, **options)

    def norm(self, channels, groups):
        return GroupNorm(1 + self.random(channels, scale=0.2), self.random(channels), groups, 1e-5)

    def snake(self, channels):
        return Snake(self.random(channels, scale=3).abs() + 0.05)

    def lstm(self, width, bidirectional):
        module = nn.LSTM(width, width, 2, bidirectional=bidirectional, device=self.device).requires_grad_(False)
        for parameter in module.parameters():
            parameter.copy_(self.random(*parameter.shape, scale=width**-0.5))
        return SkipLstm(module)

    def unit(self, width, size=3, dilation=1):
        return residual(LEAKY, self.conv(width, width, size, dilation=dilation), LEAKY, self.conv(width, width, 1))

    def case(self, layers, shape, lengths=(150, 1, 2, 37), side_stride=0):
        clips = [self.random(*shape, length) for length in lengths]
        sides = [self.random(1, side_stride * length) for length in lengths] if side_stride else []
        return Case(Chain(*layers), clips, sides)


def cases(device):
    make = Maker(device)
    mirrored, late = Padding(1, 1, reflect=True), Padding(3, 2, reflect=True, complete="after")
    early = Padding(1, 1, reflect=True, complete="before")
    return {
        "waveform in and out": make.case([make.conv(1, 16, 7), ELU, make.conv(16, 1, 7, bias=False), TANH], [1]),
        "odd widths": make.case([make.conv(3, 24), make.conv(24, 200, 1), LEAKY, make.conv(200, 5, 1)], [3], (20, 1)),
        "wide": make.case([make.conv(128, 256), make.conv(256, 192, 1)], [128], (130, 3)),
        "causal and strided": make.case(
            [make.conv(16, 32, 6, Padding(5, 0), stride=3), make.conv(32, 16, 3, Padding(18, 0), dilation=9)], [16]
        ),
        "mirrored": make.case(
            [make.conv(16, 16, 7, Padding(6, 0, reflect=True)), ELU, make.conv(16, 8, 10, late, stride=5)], [16]
        ),
        "snake unit": make.case(
            [residual(make.snake(32), make.conv(32, 32, 7, dilation=3), make.snake(32), make.conv(32, 32, 1))], [32]
        ),
        "upsampling": make.case(
            [make.transposed(32, 16, [11], 5), Trim(3, 3), make.snake(16), make.conv(16, 16)], [32], (40, 1, 2)
        ),
        "mean of blocks": make.case(
            [make.conv(16, 16), Sum(*(make.unit(16, size) for size in (3, 5, 1))), Divide(3), LeakyRelu(0.01)],
            [16],
            (140, 1),
        ),
        "side signal": make.case(
            [make.transposed(16, 16, [4], 2), Trim(1, 1), AddSide(make.conv(1, 16, 4, Padding(1, 1), stride=2)), ELU],
            [16],
            (70, 1, 9),
            side_stride=4,
        ),
        "running norms": make.case(
            [Sum(Chain(make.unit(32), make.norm(32, 2)), make.unit(32)), make.norm(32, 2), Divide(3)], [32], (300, 1)
        ),
        "norm of phases": make.case(
            [
                make.transposed(16, 8, [8], 4),
                make.norm(8, 2),
                Trim(2, 2),
                make.transposed(8, 8, [5], 2),
                make.norm(8, 1),
            ],
            [16],
            (33, 1),
        ),
        "affine": make.case([ChannelAffine(make.random(24), make.random(24)), make.conv(24, 16)], [24]),
        "lstm": make.case([make.conv(16, 24), make.lstm(24, False), ELU], [16], (4, 1, 9)),
        "two-way lstm": make.case([make.lstm(32, True), make.conv(64, 16)], [32], (3, 7, 1)),
        "spectrogram down": make.case(
            [
                make.planar(3, 16, (3, 3), mirrored, mirrored),
                make.norm(16, 1),
                ELU,
                make.planar(16, 32, (8, 4), early, Padding(2, 2, reflect=True), groups=4, stride=2, bin_stride=4),
                Reshape(),
                make.conv(32, 16),
            ],
            [3, 5],
            (31, 1, 4),
        ),
        "spectrogram up": make.case(
            [
                Reshape(),
                make.transposed(16, 8, [8, 4], 2, groups=2, bin_stride=4),
                make.norm(8, 1),
                Trim(1, 1, slice(2, -1)),
                Sum(Chain(ELU, make.planar(8, 8, (3, 1), Padding(), Padding(1, 1))), Chain()),
            ],
            [16],
            (15, 1),
        ),
        "work that cannot be fused": make.case(
            [
                make.conv(16, 16),
                Sum(Chain(ELU, TANH), Chain(LEAKY, Divide(2)), Divide(4), Chain(), Chain()),
                Trim(0, 1),
                Trim(1, 0),
                make.norm(16, 1),
            ],
            [16],
            (20, 3),
        ),
    }

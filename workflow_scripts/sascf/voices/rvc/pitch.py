"""RMVPE, RVC's pitch tracker: a U-Net over a mel spectrogram, then a GRU."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from sascf.audio.signal import Audio
from sascf.audio.spectra import mel_filters, stft
from sascf.engine.checkpoint import Weights
from sascf.voices.base import HOP, RATE, Floats

_FFT_SIZE, _MELS, _BINS = 1024, 128, 360
_WIDTHS, _BLOCKS = (16, 32, 64, 128, 256), 4
_LOWEST_CENTS, _CENTS_PER_BIN, _PEAK_REACH = 1997.3794084376191, 20, 4
_VOICING_THRESHOLD = 0.03

Step = Callable[[Tensor], Tensor]


class Rmvpe:
    def __init__(self, weights: Weights) -> None:
        self._device, unet = weights.device, weights / "unet"
        self._gain, self._offset = _batch_norm(unet / "encoder.bn", 1)
        narrower = (1, *_WIDTHS[:-1])
        self._down = [_level(unet / "encoder.layers" / i / "conv", narrower[i], w) for i, w in enumerate(_WIDTHS)]
        self._middle = [_level(unet / "intermediate.layers" / i / "conv", 512 if i else 256, 512) for i in range(4)]
        self._up = [
            (
                _upsample(unet / "decoder.layers" / i / "conv1", w),
                _level(unet / "decoder.layers" / i / "conv2", 2 * w, w),
            )
            for i, w in enumerate(reversed(_WIDTHS))
        ]
        self._last = weights.tensor("cnn.weight", 3, _WIDTHS[0], 3, 3), weights.tensor("cnn.bias", 3)
        self._gru = nn.GRU(3 * _MELS, 256, batch_first=True, bidirectional=True, device="meta")
        (weights / "fc.0.gru").fill(self._gru)
        self._gru.flatten_parameters()
        self._output = weights.tensor("fc.1.weight", _BINS, 512), weights.tensor("fc.1.bias", _BINS)

    def track(self, audio: Audio) -> Floats:
        """Hz for every 10 ms of 16 kHz audio, or 0 where it is unvoiced."""
        return pitch_of(self.salience(log_mel(audio)))

    def salience(self, mel: Floats) -> Floats:
        """`[frames, 128]` to `[frames, 360]`."""
        x = F.pad(torch.tensor(mel, device=self._device), (0, 0, 0, -len(mel) % 32))[None, None]
        x, skips = x * self._gain + self._offset, []
        for level in self._down:
            skips.append(level(x))
            x = F.avg_pool2d(skips[-1], 2)
        x = _in_sequence(self._middle, x)
        for upsample, level in self._up:
            x = level(torch.cat([upsample(x), skips.pop()], dim=1))
        steps = F.conv2d(x, *self._last, padding=1).transpose(1, 2).flatten(2)
        return F.linear(self._gru(steps)[0][0, : len(mel)], *self._output).sigmoid().cpu().numpy()


def log_mel(audio: Audio) -> Floats:
    magnitude = np.abs(stft(audio, _FFT_SIZE, HOP, reflect=True))
    return np.log(np.maximum(magnitude @ mel_filters(RATE, _FFT_SIZE, _MELS, 30, 8000, htk=True).T, 1e-5))


def pitch_of(salience: Floats) -> Floats:
    near = salience * (np.abs(np.arange(_BINS) - salience.argmax(1)[:, None]) <= _PEAK_REACH)
    cents = _LOWEST_CENTS + _CENTS_PER_BIN * (near @ np.arange(_BINS)) / np.maximum(near.sum(1), 1e-20)
    return np.where(salience.max(1) > _VOICING_THRESHOLD, 10 * 2 ** (cents / 1200), 0).astype(np.float32)


def _in_sequence(steps: list[Step], x: Tensor) -> Tensor:
    return reduce(lambda value, step: step(value), steps, x)


def _batch_norm(weights: Weights, width: int) -> tuple[Tensor, Tensor]:
    gain = weights.tensor("weight", width) * (weights.tensor("running_var", width) + 1e-5).rsqrt()
    return gain, weights.tensor("bias", width) - gain * weights.tensor("running_mean", width)


def _normalised_conv(weights: Weights, index: int, inputs: int, outputs: int) -> Step:
    """A convolution with the batch normalisation after it folded in."""
    gain, offset = _batch_norm(weights / (index + 1), outputs)
    weight = (weights / index).tensor("weight", outputs, inputs, 3, 3) * gain[:, None, None, None]
    weight = weight.contiguous(memory_format=torch.channels_last)
    return lambda x: F.conv2d(x, weight, offset, padding=1).relu_()


def _block(weights: Weights, inputs: int, outputs: int) -> Step:
    first, second = (
        _normalised_conv(weights / "conv", 0, inputs, outputs),
        _normalised_conv(weights / "conv", 3, outputs, outputs),
    )
    if inputs == outputs:
        return lambda x: second(first(x)).add_(x)
    shortcut = weights.tensor("shortcut.weight", outputs, inputs, 1, 1), weights.tensor("shortcut.bias", outputs)
    return lambda x: second(first(x)).add_(F.conv2d(x, *shortcut))


def _level(weights: Weights, inputs: int, outputs: int) -> Step:
    return partial(_in_sequence, [_block(weights / i, outputs if i else inputs, outputs) for i in range(_BLOCKS)])


def _upsample(weights: Weights, outputs: int) -> Step:
    gain, offset = _batch_norm(weights / 1, outputs)
    weight = (weights / 0).tensor("weight", 2 * outputs, outputs, 3, 3) * gain[:, None, None]
    return lambda x: F.conv_transpose2d(x, weight, offset, stride=2, padding=1, output_padding=1).relu_()

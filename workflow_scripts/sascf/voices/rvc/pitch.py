"""RMVPE, RVC's pitch tracker: a U-Net over a mel spectrogram, then a GRU."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from sascf.audio.signal import Audio
from sascf.audio.spectra import mel_filters, stft
from sascf.engine.checkpoint import Weights
from sascf.voices.base import HOP, RATE, Floats

_FFT_SIZE, _MELS, _BINS = 1024, 128, 360
_WIDTHS, _MIDDLE_WIDTH, _GRU_WIDTH = (16, 32, 64, 128, 256), 512, 256
_BLOCKS, _MIDDLE_LEVELS = 4, 4
_FRAME_MULTIPLE = 2 ** len(_WIDTHS)  # each level halves the frames
_LOWEST_CENTS, _CENTS_PER_BIN, _PEAK_REACH = 1997.3794084376191, 20, 4
_VOICING_THRESHOLD = 0.03


class _Ends:
    """Where each clip of a padded batch ends. Past it a convolution must read zeros, as it would for the clip alone."""

    def __init__(self, frames: list[int], device: torch.device) -> None:
        self.frames = frames
        self.differ = len(set(frames)) > 1
        self._past = torch.arange(max(frames), device=device) >= torch.tensor(frames, device=device)[:, None]

    def clear(self, x: Tensor) -> Tensor:
        """`x` is `[clips, channels, time, mel]`, at any level of the U-Net."""
        if not self.differ:
            return x
        frames_per_step = max(self.frames) // x.shape[2]
        return x.masked_fill_(self._past[:, None, ::frames_per_step, None], 0)


def _batch_norm(weights: Weights, width: int) -> tuple[Tensor, Tensor]:
    """The gain and offset that a batch normalisation comes to."""
    gain = weights.tensor("weight", width) * (weights.tensor("running_var", width) + 1e-5).rsqrt()
    offset = weights.tensor("bias", width) - gain * weights.tensor("running_mean", width)
    return gain, offset


class _NormalisedConv:
    """A convolution with the batch normalisation after it folded in, and a ReLU."""

    def __init__(self, weights: Weights, index: int, inputs: int, outputs: int) -> None:
        gain, self._offset = _batch_norm(weights / (index + 1), outputs)
        weight = (weights / index).tensor("weight", outputs, inputs, 3, 3) * gain[:, None, None, None]
        self._weight = weight.contiguous(memory_format=torch.channels_last)

    def __call__(self, x: Tensor) -> Tensor:
        return F.conv2d(x, self._weight, self._offset, padding=1).relu_()


class _Block:
    """Two convolutions, plus their input."""

    def __init__(self, weights: Weights, inputs: int, outputs: int) -> None:
        self._first = _NormalisedConv(weights / "conv", 0, inputs, outputs)
        self._second = _NormalisedConv(weights / "conv", 3, outputs, outputs)
        self._shortcut = None
        if inputs != outputs:
            own = weights / "shortcut"
            self._shortcut = own.tensor("weight", outputs, inputs, 1, 1), own.tensor("bias", outputs)

    def __call__(self, x: Tensor, ends: _Ends) -> Tensor:
        change = self._second(ends.clear(self._first(x)))
        skipped = x if self._shortcut is None else F.conv2d(x, *self._shortcut)
        return ends.clear(change.add_(skipped))


class _Level:
    def __init__(self, weights: Weights, inputs: int, outputs: int) -> None:
        self._blocks = [_Block(weights / 0, inputs, outputs)]
        self._blocks += [_Block(weights / index, outputs, outputs) for index in range(1, _BLOCKS)]

    def __call__(self, x: Tensor, ends: _Ends) -> Tensor:
        for block in self._blocks:
            x = block(x, ends)
        return x


class _UpLevel:
    """Doubles both axes, and joins the result with what the way down left at that size."""

    def __init__(self, weights: Weights, outputs: int) -> None:
        gain, self._offset = _batch_norm(weights / "conv1.1", outputs)
        self._weight = weights.tensor("conv1.0.weight", 2 * outputs, outputs, 3, 3) * gain[:, None, None]
        self._level = _Level(weights / "conv2", 2 * outputs, outputs)

    def __call__(self, x: Tensor, skipped: Tensor, ends: _Ends) -> Tensor:
        larger = F.conv_transpose2d(x, self._weight, self._offset, stride=2, padding=1, output_padding=1).relu_()
        return self._level(torch.cat([ends.clear(larger), skipped], dim=1), ends)


class Rmvpe:
    def __init__(self, weights: Weights) -> None:
        self._device, unet = weights.device, weights / "unet"
        self._gain, self._offset = _batch_norm(unet / "encoder.bn", 1)
        self._down, self._middle = [], []
        inputs = 1
        for index, width in enumerate(_WIDTHS):
            self._down.append(_Level(unet / "encoder.layers" / index / "conv", inputs, width))
            inputs = width
        for index in range(_MIDDLE_LEVELS):
            self._middle.append(_Level(unet / "intermediate.layers" / index / "conv", inputs, _MIDDLE_WIDTH))
            inputs = _MIDDLE_WIDTH
        self._up = [_UpLevel(unet / "decoder.layers" / index, width) for index, width in enumerate(reversed(_WIDTHS))]
        self._last = weights.tensor("cnn.weight", 3, _WIDTHS[0], 3, 3), weights.tensor("cnn.bias", 3)
        self._gru = nn.GRU(3 * _MELS, _GRU_WIDTH, batch_first=True, bidirectional=True, device="meta")
        (weights / "fc.0.gru").fill(self._gru)
        self._gru.flatten_parameters()
        self._output = weights.tensor("fc.1.weight", _BINS, 2 * _GRU_WIDTH), weights.tensor("fc.1.bias", _BINS)

    def salience(self, mels: Sequence[Floats]) -> list[Floats]:
        """Each `[frames, 128]` to `[frames, 360]`. The clips may differ in length."""
        ends = _Ends([len(mel) + -len(mel) % _FRAME_MULTIPLE for mel in mels], self._device)
        padded = np.stack([np.pad(mel, ((0, max(ends.frames) - len(mel)), (0, 0))) for mel in mels])
        x = torch.tensor(padded, device=self._device)[:, None]
        x = self._unet(ends.clear(x * self._gain + self._offset), ends)
        steps = F.conv2d(x, *self._last, padding=1).transpose(1, 2).flatten(2)
        hidden = self._recur(steps, ends)
        logits = [F.linear(hidden[index, : len(mel)], *self._output) for index, mel in enumerate(mels)]
        return [each.sigmoid().cpu().numpy() for each in logits]

    def _unet(self, x: Tensor, ends: _Ends) -> Tensor:
        skipped = []
        for level in self._down:
            skipped.append(level(x, ends))
            x = F.avg_pool2d(skipped[-1], 2)
        for level in self._middle:
            x = level(x, ends)
        for up_level in self._up:
            x = up_level(x, skipped.pop(), ends)
        return x

    def _recur(self, steps: Tensor, ends: _Ends) -> Tensor:
        if not ends.differ:
            return self._gru(steps)[0]
        packed = pack_padded_sequence(steps, ends.frames, batch_first=True, enforce_sorted=False)
        return pad_packed_sequence(self._gru(packed)[0], batch_first=True)[0]


def log_mel(audio: Audio) -> Floats:
    """`[frames, 128]`, a frame for every 10 ms of 16 kHz audio."""
    magnitude = np.abs(stft(audio, _FFT_SIZE, HOP, reflect=True))
    filters = mel_filters(RATE, _FFT_SIZE, _MELS, 30, 8000, htk=True)
    return np.log(np.maximum(magnitude @ filters.T, 1e-5))


def pitch_of(salience: Floats) -> Floats:
    """Hz for each frame, from the centre of mass around its highest bin, or 0 where it is unvoiced."""
    bins = np.arange(_BINS)
    near_the_peak = np.abs(bins - salience.argmax(1)[:, None]) <= _PEAK_REACH
    mass = salience * near_the_peak
    cents = _LOWEST_CENTS + _CENTS_PER_BIN * (mass @ bins) / np.maximum(mass.sum(1), 1e-20)
    voiced = salience.max(1) > _VOICING_THRESHOLD
    return np.where(voiced, 10 * 2 ** (cents / 1200), 0).astype(np.float32)

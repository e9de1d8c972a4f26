"""The CUDA backend's decibels from float32 for whole models, with Triton's interpreter in place of a card."""

import argparse
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

os.environ["TRITON_INTERPRET"] = "1"  # Triton reads it on import

import torch
from triton import next_power_of_2

from benchmarks.common import ensure_standins, header, row
from sascf.codecs.registry import CODECS, load_codec
from sascf.engine.backends.cuda.backend import CudaBackend
from sascf.engine.backends.cuda.tiling import LEAST_SIDE, Card, Tile
from sascf.engine.backends.reference import ReferenceBackend
from sascf.engine.precision import snr_db
from sascf.voices.catalogue import ConversionSettings, locate_voice
from sascf.voices.rvc.converter import RvcConverter

VOICE = "rvc-v2-40k"


@dataclass(frozen=True)
class LargeTiles(Card):
    """The interpreter's time goes on each operation, whatever its size. Tiles change only the order of sums."""

    def conv_tile(self, *, inputs: int, columns: int, taps: int, value_bytes: int) -> Tile:
        width = min(max(next_power_of_2(columns), LEAST_SIDE), 1024)
        depth = next(size for size in (512, 256, 128, 64, 32, 16) if inputs % size == 0 or size == LEAST_SIDE)
        return Tile(rows=min(max(2**16 // max(width, depth), 64), 1024), columns=width, depth=depth)

    def lstm_tile(self, *, width: int, value_bytes: int) -> Tile:
        return Tile(rows=LEAST_SIDE, columns=next_power_of_2(width), depth=256)

    def pointwise_tile(self, channels: int) -> Tile:
        return Tile(rows=2**16 // next_power_of_2(channels), columns=next_power_of_2(channels))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=[*(name for name in CODECS if CODECS[name].uses_engine), VOICE])
    parser.add_argument("--weights", type=Path, default=Path(tempfile.gettempdir(), "sascf-standins"))
    parser.add_argument("--seconds", type=float, default=0.1, help="of the loud probe")
    parser.add_argument("--precision", default="float16", choices=CudaBackend.precisions)
    options = parser.parse_args()
    cpu = torch.device("cpu")
    header("Model", "Latent, loud", "Latent, quiet", "Output, loud", "Output, quiet")
    for name in options.models:
        weights = ensure_standins(options.weights, [name])
        if name in CODECS:
            model = load_codec(name, weights, "cpu")
        else:
            model = RvcConverter.load(locate_voice(weights / name), ConversionSettings(), None, "cpu")
        backend = CudaBackend(cpu, LargeTiles(shared_bytes=0), free_bytes=2**32)
        backend.set_precision(options.precision)
        probe = model.probe(options.seconds)
        with torch.inference_mode():
            pairs = zip(probe(ReferenceBackend(cpu)), probe(backend), strict=True)
        decibels = [f"{snr_db(expected, actual):.1f}" for expected, actual in pairs]
        widened = "" if backend.widest_used == options.precision else f" (overflowed, so {backend.widest_used})"
        row(name + widened, *[""] * (4 - len(decibels)), *decibels)


if __name__ == "__main__":
    main()

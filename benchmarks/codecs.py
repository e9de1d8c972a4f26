"""Each codec beside its baseline: `encodec` for E, `DacModel` for B, and otherwise our network on stock operators."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import torch

from benchmarks.common import ensure_standins, header, row, seconds
from sascf.codecs.neural import NeuralCodec
from sascf.codecs.peers import HAVE_PEERS, load_peer
from sascf.codecs.registry import CODECS, load_codec
from sascf.engine.backends.reference import ReferenceBackend
from tests.signals import voice

# The publishers' code: GFLOP per second of audio, and the share of the matrix-multiply rate that it reaches.
PUBLISHERS = {"A": (21.1, 0.40), "C": (54.4, 0.46), "D1": (55.8, 0.64), "D2": (83.8, 0.66), "D3": (55.8, 0.64)}
PUBLISHERS |= {"F1": (1.0, 0.06), "F2": (3.9, 0.42), "F3": (4.4, 0.39), "F4": (8.5, 0.38)}
PUBLISHERS |= {"F5": (4.4, 0.39), "F6": (8.5, 0.38)}
FULL_BUILD_HOURS = 100  # of audio through each codec


def matmul_gflops() -> float:
    matrix = torch.rand(1536, 1536)
    return 2 * 1536**3 / 1e9 / seconds(lambda: matrix @ matrix, 5)


def baseline_seconds(name: str, codec: NeuralCodec, clips: list[np.ndarray], weights: Path) -> float:
    """One clip at a time, as the publishers' scripts do, after a warm-up."""
    peer = load_peer(name, weights, codec.torch_device) if name in HAVE_PEERS else None
    codec = codec.on(ReferenceBackend(codec.torch_device))

    @torch.inference_mode()
    def run(audio: np.ndarray) -> object:
        clip = torch.tensor(audio, device=codec.torch_device)
        if peer:
            return peer.decode(peer.quantize(peer.encode(clip))).cpu()
        return codec.decode(codec.quantize(codec.encode([clip])), [clip])[0].cpu()

    run(clips[0][: codec.sample_rate])
    return seconds(lambda: [run(clip) for clip in clips])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("codecs", nargs="*", default=[name for name, spec in CODECS.items() if spec.uses_engine])
    parser.add_argument("--weights", type=Path, default=Path(tempfile.gettempdir(), "sascf-standins"))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--speech", action="store_true", help="clips of 2 to 6 s instead of 10 s")
    parser.add_argument("--seconds", type=float, default=80, help="of audio for the cheap codecs")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    rate_gflops, totals = matmul_gflops(), np.zeros(2)
    print(f"{options.device}, {options.threads} threads, matrix products at {rate_gflops:.0f} GFLOP/s")
    header("Codec", "Baseline, s per s", "Ours, s per s", "Speed-up", "Core-hours of a full build")
    for name in options.codecs:
        codec = load_codec(name, ensure_standins(options.weights, [name]), options.device)
        assert isinstance(codec, NeuralCodec)
        wanted_s = options.seconds / (8 if name[0] in "BCD" and options.device == "cpu" else 1)
        lengths = np.random.default_rng(1).uniform(*((2, 6) if options.speech else (10, 10)), 10_000)
        lengths = lengths[: np.searchsorted(lengths.cumsum(), wanted_s) + 1]
        clips = [voice(length, codec.sample_rate, seed=seed) for seed, length in enumerate(lengths)]
        clips = [np.resize(clip, codec.input_length(len(clip))) for clip in clips]
        codec.transmit(clips[: 1 + 2 * options.speech])  # packs the weights, which a job of 1,000 clips does once
        ours = seconds(lambda codec=codec, clips=clips: codec.transmit(clips)) / lengths.sum()
        few = len(clips) if len(clips) < 8 else len(clips) // 4
        theirs = baseline_seconds(name, codec, clips[:few], options.weights) / lengths[:few].sum()
        if name in PUBLISHERS and options.device == "cpu":  # a baseline may not be slower than the publisher's code
            theirs = min(theirs, PUBLISHERS[name][0] / (PUBLISHERS[name][1] * rate_gflops))
        totals += (theirs, ours)
        row(name, theirs, ours, f"{theirs / ours:.2f}×", round(ours * options.threads * FULL_BUILD_HOURS))
    row("All", *totals, f"{totals[0] / totals[1]:.2f}×", round(totals[1] * options.threads * FULL_BUILD_HOURS))


if __name__ == "__main__":
    main()

"""Every voice converts every other speaker: our branch beside pair-by-pair conversion on stock operators."""

import argparse
import tempfile
from itertools import permutations
from pathlib import Path

import numpy as np
import torch

from benchmarks.common import ensure_standins, header, row, seconds
from sascf.audio.signal import resample
from sascf.engine.backends.reference import ReferenceBackend
from sascf.voices.base import RATE, Request
from sascf.voices.catalogue import ConversionSettings, locate_voice
from sascf.voices.rvc.analyser import CONTEXT_SAMPLES, RvcAnalyser
from sascf.voices.rvc.converter import RvcConverter, pitch_bins
from tests.signals import voice

VOICES = ("rvc-v2-40k", "rvc-v2-48k", "rvc-v1-32k", "rvc-v2-40k-nof0")


@torch.inference_mode()
def as_the_webui_does(analyser: RvcAnalyser, converter: RvcConverter, source: np.ndarray) -> np.ndarray:
    """It analyses the source for every pair, and synthesises the padding too."""
    analysis, networks, hop = analyser.analyse(source), converter.synthesizer, converter.sample_rate // 100
    features = torch.tensor(converter.features(analysis), device=converter.device)
    bins = torch.tensor(pitch_bins(analysis["padded_pitch_hz"][: len(features)]), device=converter.device)
    stock = ReferenceBackend(features.device)
    (prior,) = networks.prior([features], [bins], stock)
    sine = 0.1 * torch.randn(len(features) * hop, device=converter.device)
    (audio,) = networks.decoder(networks.flow([prior.mean], stock), [sine], stock)
    padding = CONTEXT_SAMPLES * converter.sample_rate // RATE
    return resample(audio[padding:-padding].cpu().numpy(), converter.sample_rate, RATE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", type=Path, default=Path(tempfile.gettempdir(), "sascf-standins"))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    weights = ensure_standins(options.weights, (*VOICES, "rmvpe", "rvc-pipeline")).resolve()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "RVC").mkdir()
        for target in (weights / "rmvpe/rmvpe.pt", weights / "rvc-pipeline/hubert_base"):
            Path(folder, "RVC", target.name).symlink_to(target)
        analyser = RvcAnalyser.load(Path(folder), options.device)
    converters = [
        RvcConverter.load(locate_voice(weights / name), ConversionSettings(), None, options.device) for name in VOICES
    ]
    pairs, warm_up = list(permutations(range(len(VOICES)), 2)), analyser.analyse(voice(1, RATE))
    for converter in converters:
        converter.convert(warm_up, None, 0)
    header("Clips", "Conversions", "Pair by pair, s per s", "Ours, s per s", "Speed-up")
    for name, lengths in {"2 to 6 s": (2.2, 3.4, 4.5, 5.9), "10 s": (10,) * 4}.items():
        sources = [voice(length, RATE, seed=seed) for seed, length in enumerate(lengths)]

        def shared(sources: list[np.ndarray] = sources) -> object:
            analyses = list(analyser.analyse_many(sources))
            fakes = []
            for voice_number, converter in enumerate(converters):
                requests = [Request(analyses[source], None, 0) for source, target in pairs if target == voice_number]
                fakes += converter.convert_many(requests)
            return fakes

        audio_s = sum(lengths[source] for source, _ in pairs)
        ours = seconds(shared) / audio_s
        theirs = (
            seconds(lambda s=sources: [as_the_webui_does(analyser, converters[t], s[n]) for n, t in pairs]) / audio_s
        )
        row(name, len(pairs), theirs, ours, f"{theirs / ours:.2f}×")


if __name__ == "__main__":
    main()

"""A base model that is small enough to try every speaker id in a test, and speech that it spoke itself."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from sascf.checkup.standins import InventedWeights
from sascf.voices.base import Analyser
from sascf.voices.catalogue import ConversionSettings, Member
from sascf.voices.rvc.analyser import loudness
from sascf.voices.rvc.converter import RvcConverter
from sascf.voices.rvc.synthesizer import Synthesizer
from sascf.voices.rvc.voice_file import Design, Voice, read_voice

SPEAKERS = 13
DESIGN = Design(
    version="v2",
    pitched=True,
    latent=16,
    hidden=16,
    filters=16,
    heads=2,
    layers=1,
    filter_size=3,
    width=64,
    strides=(10, 10, 2, 2),
    stride_sizes=(16, 16, 4, 4),
    block_sizes=(3,),
    dilations=((1, 3, 5),),
)


def write_base(weights: Path) -> Path:
    """As a training checkpoint, where the published one would be."""
    asked = {}

    @dataclass(frozen=True)
    class Recorded(InventedWeights):
        def tensor(self, name, *shape):
            asked[f"{self.prefix}{name}"] = super().tensor(name, *shape)
            return asked[f"{self.prefix}{name}"]

    Synthesizer(DESIGN, Recorded.read(Path("base"), torch.device("cpu")), 0)
    asked["emb_g.weight"] = 60 * asked["emb_g.weight"][:SPEAKERS]  # far apart, as trained speakers are
    path = weights / "RVC/f0G40k.pth"
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save({"model": asked | {"enc_q.pre.weight": torch.zeros(16, 1025, 1)}, "iteration": 7}, path)
    return path


class SteadyAnalyser(Analyser):
    """It hears one pitch in everything, and content that follows from the length alone."""

    def analyse(self, audio, before=0, after=0):
        samples = len(audio) - before - after
        frames = (samples + 32000) // 160
        pitch_hz = np.full(frames + 1, 150, np.float32)
        content = 0.1 * np.random.default_rng(samples).standard_normal((frames // 2 - 1, 768), np.float32)
        return {
            "samples": np.array(samples),
            "pitch_hz": pitch_hz[100:-100],
            "padded_pitch_hz": pitch_hz,
            "loudness": loudness(audio, 16000),
            "v1": content[:, :256],
            "v2": content,
        }


def spoken_by(model, speaker_id, seconds, seed=99):
    voice = read_voice(Member(model), torch.device("cpu"))
    converter = RvcConverter(Voice(voice.design, voice.weights, speaker_id), None, ConversionSettings(), None)
    return converter.convert(SteadyAnalyser().analyse(np.full(round(seconds * 16000), 0.05, np.float32)), None, seed)

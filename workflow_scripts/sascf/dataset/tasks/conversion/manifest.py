"""What the conversion task's manifest holds, and its part of the card."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from sascf.dataset import markdown
from sascf.dataset.rows import WeightFile
from sascf.dataset.tasks.base import Manifest, Stored, weights_table
from sascf.dataset.tasks.conversion.task import ConversionTask
from sascf.voices.registry import CONVERTERS

if TYPE_CHECKING:
    from sascf.dataset.tasks.conversion.plan import Plan


class PairCounts(Stored):
    pairs: int
    possible_pairs: int
    fewest_per_pair: int
    most_per_pair: int


class VoiceFacts(Stored):
    clips: int
    genuine: bool  # whether the dataset also holds this voice's real speaker


class Cast(Stored):
    plan: PairCounts
    voices: dict[str, VoiceFacts]

    @classmethod
    def of(cls, plan: Plan) -> Cast:
        pairs = Counter((clip.labels.speaker, clip.labels.target) for clip in plan.fakes)
        counts = PairCounts(
            pairs=len(pairs),
            possible_pairs=sum(source != target for source in plan.sources for target in plan.targets),
            fewest_per_pair=min(pairs.values()),
            most_per_pair=max(pairs.values()),
        )
        fakes = Counter(clip.labels.target for clip in plan.fakes)
        speakers = {clip.labels.speaker for clip in plan.genuine}
        voices = {name: VoiceFacts(clips=fakes[name], genuine=name in speakers) for name in plan.targets}
        return cls(plan=counts, voices=voices)


class ConversionManifest(Cast, Manifest):
    task = ConversionTask

    weights: list[tuple[str, WeightFile]]  # each with its model or voice

    def describe(self, condition: str) -> tuple[str, str]:
        return "speech, and conversions", "1 and 0"

    def is_mixed(self, condition: str) -> bool:
        return self.has_fixed_length()

    def has_fixed_length(self) -> bool:
        return self.settings["rvc"]["mix_scenes"]

    def card_section(self) -> str:
        plan, method = self.plan, CONVERTERS[self.settings["rvc"]["converter"]].method
        text = (
            f"## Voice conversion\n\nThe `rvc` config's fakes were made by {method}. They cover {plan.pairs} of "
            f"{plan.possible_pairs} pairs of source and target, with {plan.fewest_per_pair} to {plan.most_per_pair} "
            "clips each. Splits are disjoint by source speaker. These rows imitate real people: share them only with "
            "their consent.\n\n"
        )
        flag = markdown.Markup("**none: this timbre is only ever fake**")
        rows = [(name, voice.clips, "yes" if voice.genuine else flag) for name, voice in self.voices.items()]
        return text + markdown.table(["voice", "fakes", "genuine speech"], rows) + weights_table(self.weights)

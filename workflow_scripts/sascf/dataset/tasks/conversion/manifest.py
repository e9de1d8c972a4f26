"""What the conversion task's manifest holds, and its part of the card."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from sascf.dataset import markdown
from sascf.dataset.rows import WeightFile
from sascf.dataset.tasks.base import Manifest, Stored, weights_table
from sascf.dataset.tasks.conversion.task import ConversionTask
from sascf.errors import SascfError
from sascf.voices.catalogue import Match
from sascf.voices.registry import find_converter

if TYPE_CHECKING:
    from sascf.dataset.tasks.conversion.plan import Plan


class PairCounts(Stored):
    pairs: int
    possible_pairs: int
    fewest_per_pair: int
    most_per_pair: int
    speakers: dict[str, int] = Field(default_factory=dict)  # the sources, by split
    only_fake_in_train: int = 0  # voices


class VoiceFacts(Stored):
    clips: int
    genuine: bool  # whether the dataset also holds this voice's real speaker
    splits: tuple[str, ...] = ()  # those that hold its fakes


class Cast(Stored):
    plan: PairCounts
    voices: dict[str, VoiceFacts]  # in the order of their slots

    @classmethod
    def of(cls, plan: Plan) -> Cast:
        split_of = {clip.labels.speaker: clip.split for clip in plan.genuine}
        voices = {}
        for name in plan.targets:
            splits = Counter(clip.split for clip in plan.fakes_of.get(name, ()))
            voices[name] = VoiceFacts(clips=splits.total(), genuine=name in split_of, splits=tuple(splits))
        pairs = Counter((clip.labels.speaker, clip.labels.target) for clip in plan.fakes)
        trained_on = [name for name, voice in voices.items() if "train" in voice.splits]
        counts = PairCounts(
            pairs=len(pairs),
            possible_pairs=sum(source != target for source in split_of for target in plan.targets),
            fewest_per_pair=min(pairs.values()),
            most_per_pair=max(pairs.values()),
            speakers=Counter(split_of.values()),
            only_fake_in_train=sum(split_of.get(name) != "train" for name in trained_on),
        )
        return cls(plan=counts, voices=voices)


class VoiceHealth(Stored):
    voice: str
    score: float | None  # None if the plan gives it nothing to convert
    pass_mark: float

    @property
    def passed(self) -> bool:
        return self.score is None or self.score >= self.pass_mark

    def require_passed(self, audio_folder: Path) -> None:
        if not self.passed:
            raise SascfError(
                f"The voice {self.voice} failed its health check: its conversions resemble their sources by "
                f"{self.score:.2f}, and a working voice reaches {self.pass_mark}. Listen to the audio in "
                f"{audio_folder}, and replace the voice or the shared weights. For stand-in weights, set "
                "health_check: false."
            )

    def __str__(self) -> str:
        return "unused" if self.score is None else f"{self.score:.3f}, {'passed' if self.passed else 'FAILED'}"


class BaseFacts(Stored):
    """Which voices of a base model speak the targets."""

    corpus: str  # the one that the model was trained on
    is_its_corpus: bool  # whether the targets are that corpus's speakers
    matches: dict[str, Match]  # by target

    @property
    def text(self) -> str:
        corpus = self.corpus.upper()
        kinship = (
            f"The model was trained on {corpus}, so it has heard these speakers, and may have heard any utterance."
            if self.is_its_corpus
            else f"**The corpus is not {corpus}**, whose voices the model speaks, so a voice only resembles its target."
        )
        return (
            "The voices are speaker ids of the converter's base model. Each target has the id whose resynthesis of "
            "its own speech is closest, and no two share one. The margin is how much farther the best other id is: "
            f"near 0 the choice is uncertain, and below 0 a closer id went to another target. {kinship}"
        )


class ConversionManifest(Cast, Manifest):
    task = ConversionTask

    weights: list[tuple[str, WeightFile]]  # each with its model or voice
    method: str | None = None  # earlier manifests name only the converter
    base: BaseFacts | None = None
    health: dict[str, VoiceHealth] = Field(default_factory=dict)

    def describe(self, condition: str) -> tuple[str, str]:
        return "speech, and conversions", "1 and 0"

    def is_mixed(self, condition: str) -> bool:
        return self.has_fixed_length()

    def has_fixed_length(self) -> bool:
        return self.settings["rvc"]["mix_scenes"]

    def card_section(self) -> str:
        paragraphs = [self._overview(), self._splits_text(), self.base.text if self.base else "", self._health_text()]
        text = "".join(f"{paragraph}\n\n" for paragraph in paragraphs if paragraph)
        rows = [self._cells(name, voice) for name, voice in self.voices.items()]
        table = markdown.table(list(rows[0]), (row.values() for row in rows))
        return f"## Voice conversion\n\n{text}{table}{weights_table(self.weights)}"

    def _overview(self) -> str:
        plan, method = self.plan, self.method or find_converter(self.settings["rvc"]["converter"]).method
        return (
            f"The `rvc` config's fakes were made by {method}. They cover {plan.pairs} of {plan.possible_pairs} pairs "
            f"of source and target, with {plan.fewest_per_pair} to {plan.most_per_pair} clips each. These rows "
            "imitate real people: share them only with their consent."
        )

    def _splits_text(self) -> str:
        plan = self.plan
        if not plan.speakers:  # an earlier version planned it
            return "Splits are disjoint by source speaker."
        counts = ", ".join(f"{count} in `{split}`" for split, count in plan.speakers.items())
        text = f"Splits are disjoint by source speaker: {counts}. sascf taught no voice with a test utterance."
        if not plan.only_fake_in_train:
            return f"{text} Every voice that `train` holds as fake, it also holds as genuine."
        return (
            f"{text} **`train` holds {plan.only_fake_in_train} of the voices only as fake**, so a detector could learn "
            "their timbres. To avoid that, train only on rows whose `target` is null or a speaker of `train`."
        )

    def _health_text(self) -> str:
        if not self.health:
            return ""
        pass_mark = next(iter(self.health.values())).pass_mark
        text = f"Health is how well a voice's conversions keep what their sources say. The pass mark is {pass_mark}."
        if self.settings["health_check"]:
            return text
        return f"{text} **The health check was switched off**, as it is for stand-in weights: the fakes may be noise."

    def _cells(self, name: str, voice: VoiceFacts) -> dict[str, object]:
        never_genuine = markdown.Markup("**none: this timbre is only ever fake**")
        cells = {"voice": name, "fakes": voice.clips, "genuine speech": "yes" if voice.genuine else never_genuine}
        if self.plan.speakers:
            cells["fakes in"] = ", ".join(voice.splits)
        if self.base:
            match = self.base.matches.get(name)
            values = (match.speaker_id, f"{match.distance_db:.2f}", f"{match.margin_db:.2f}") if match else ("",) * 3
            cells |= dict(zip(("speaker id", "distance (dB)", "margin (dB)"), values, strict=True))
        if self.health:
            cells["health"] = self.health[name]
        return cells

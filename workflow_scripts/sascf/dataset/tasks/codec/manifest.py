"""What the codec task's manifest holds, and its part of the card."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from sascf.dataset import markdown
from sascf.dataset.conditions import CONDITIONS
from sascf.dataset.rows import WeightFile
from sascf.dataset.settings import SnrRange
from sascf.dataset.tasks.base import Manifest, Stored, weights_table
from sascf.dataset.tasks.codec.task import CodecTask
from sascf.errors import SascfError

if TYPE_CHECKING:
    from sascf.dataset.tasks.codec.plan import Clip


class Health(Stored):
    score: float
    pass_mark: float
    delay_ms: float | None = None  # of a custom codec, as measured or stated. Its fakes are shifted back by it

    @property
    def passed(self) -> bool:
        return self.score >= self.pass_mark

    def require_passed(self, codec: str, results: Path) -> None:
        if not self.passed:
            raise SascfError(
                f"Codec {codec} failed its health check: its output resembles the input by {self.score:.2f}, and a "
                f"working codec reaches {self.pass_mark}. Listen to the audio in {results / 'health' / codec}, and "
                "mend the codec or replace its weights. For stand-in weights, set health_check: false."
            )


class CodecFacts(Stored):
    name: str
    licence: str
    options: dict[str, float] = Field(default_factory=dict)
    devices: list[str]  # each with its precision
    weights: tuple[WeightFile, ...]
    health: Health | None

    @property
    def health_text(self) -> str:
        if self.health is None:
            return "no weights to check"
        verdict = "passed" if self.health.passed else "FAILED"
        delay = "" if self.health.delay_ms is None else f"; delay removed: {self.health.delay_ms:.1f} ms"
        return f"{self.health.score:.3f}, {verdict} (pass mark {self.health.pass_mark}){delay}"

    @property
    def title(self) -> str:
        """Its name with its options, which tell its variants apart."""
        return ", ".join([self.name, *(f"{option} {value:g}" for option, value in self.options.items())])


class PlanCounts(Stored):
    clips: int
    speakers: int
    locations: int
    repeated_scenes: int
    repeated_utterances: int

    @classmethod
    def of(cls, plan: Sequence[Clip]) -> PlanCounts:
        scenes = [clip.scene for clip in plan if clip.scene]
        return cls(
            clips=len(plan),
            speakers=len({clip.labels.speaker for clip in plan}),
            locations=len({clip.labels.location for clip in plan if clip.scene}),
            repeated_scenes=len(scenes) - len(set(scenes)),
            repeated_utterances=len(plan) - len({clip.speech for clip in plan}),
        )


class CodecManifest(Manifest):
    task = CodecTask

    plan: PlanCounts
    codecs: dict[str, CodecFacts]

    def describe(self, condition: str) -> tuple[str, str]:
        return CONDITIONS[condition].formula, str(CONDITIONS[condition].label)

    def is_mixed(self, condition: str) -> bool:
        return CONDITIONS[condition].is_mixed

    def card_section(self) -> str:
        text = self._plan_text() + self._snr_text() + "\n"
        if not self.codecs:
            return text
        rows = [
            (name, codec.title, codec.licence, ", ".join(codec.devices), codec.health_text)
            for name, codec in self.codecs.items()
        ]
        text += "\n## Codecs\n\n" + markdown.table(["ID", "codec", "licence", "device and precision", "health"], rows)
        if not self.settings["health_check"]:
            text += "\n**The health check was off.** If the weights are stand-ins, the fakes are noise.\n"
        files = ((name.partition("@")[0], file) for name, codec in self.codecs.items() for file in codec.weights)
        return text + weights_table(dict.fromkeys(files))  # a codec's bitrates share their files

    def _plan_text(self) -> str:
        plan = self.plan
        scenes = f" and {plan.locations} locations. Repeated scenes: {plan.repeated_scenes:,}" if plan.locations else ""
        return (
            f"The plan has {plan.clips:,} clips from {plan.speakers} speakers{scenes}. "
            f"Repeated utterances: {plan.repeated_utterances:,}."
        )

    def _snr_text(self) -> str:
        if not any(self.is_mixed(shard.condition) for shard in self.shards.values()):
            return ""
        snrs = self.mix.snrs
        if isinstance(snrs, SnrRange):
            values = f"spread evenly from {snrs.min:g} to {snrs.max:g}"
        else:
            values = " or ".join(f"{value:g}" for value in snrs)
        return f" The speech's level above the scene's, `snr_db`, is {values} dB."

"""Where everything lies in a results folder. Methods take `"{wildcards}"` as well as values."""

from collections.abc import Sequence
from pathlib import Path

from sascf.codecs.registry import HEALTH_UTTERANCES
from sascf.corpora.settings import Corpus
from sascf.dataset.manifest import CARD_FILE, LICENCE_FILE, SETTINGS_FILE, manifest_file
from sascf.dataset.sharding import shard_file
from sascf.dataset.tasks.base import Task
from sascf.pipeline.stages import STAGES
from sascf.study.files import STUDY_FILES


class Layout:
    def __init__(self, results: Path) -> None:
        self.results = results
        self.dataset = results / "dataset"
        self.card = self.dataset / CARD_FILE
        self.licence = self.dataset / LICENCE_FILE
        self.settings = results / SETTINGS_FILE
        self.references = results / "rvc_references.csv"
        self.features = results / "features"
        self.detectors = results / "detectors"
        self.transfer = self.detectors / "transfer.csv"
        self.report = results / "report.html"
        self.figures = results / "figures"
        self.quality = results / "quality.csv"
        self.logs = results / "logs"
        self.timings = results / "timings"
        self.retired = results / "retired"
        self.work = results / "work"
        self.lock = self.work / "run.lock"
        self.gpu_locks = self.work / "gpus"
        self.backbone = self.work / "weights" / "backbone-files.json"
        self.speaker_ids = self.work / "rvc" / "speaker-ids.json"
        self.journal = results / "records" / "run.jsonl"
        self.owned = results / "records" / "owned.json"
        self._memos = results / "records" / "memos"

    # Each job's own files

    def log(self, rule: str, job: str = "all") -> Path:
        return self.logs / rule / f"{job}.log"

    def timing(self, rule: str, job: str = "all") -> Path:
        return self.timings / rule / f"{job}.tsv"

    # Corpora, weights and voices. A role is a corpus's place in the config: speech, scenes or rvc_speech.

    def fetched_marker(self, folder_name: str) -> Path:
        return self.results / "corpora" / folder_name / ".complete"

    def corpus_folder(self, corpus: Corpus) -> Path:
        return corpus.path or self.fetched_marker(corpus.fetched_name).parent

    def recordings(self, role: str) -> Path:
        return self.work / "corpora" / f"{role}.json"

    def corpus_root(self, role: str) -> Path:
        """It holds the way from the configured folder to the one that recordings are named from."""
        return self.work / "corpora" / f"{role}-root.json"

    def unusable(self, role: str) -> Path:
        return self.results / "unusable" / f"{role}.csv"

    def checksums(self, subject: str) -> Path:
        return self._memos / f"{subject}-checksums.json"

    def findings(self, role: str) -> Path:
        return self._memos / f"{role}-findings-{STAGES['scan'].version}.json"

    def weights(self, model: str) -> Path:
        return self.work / "weights" / f"{model}.json"

    @property
    def voice_names(self) -> Path:
        return self.work / "rvc" / "voices.json"

    def voice(self, slot: int | str) -> Path:
        return self.work / "rvc" / f"voice-{slot}.json"

    # Plans and passes. `name` is a portion's, such as train-00000.

    def plan(self, task: Task) -> Path:
        return self.results / task.plan_file

    def plan_summary(self, task: Task) -> Path:
        return self.work / "plans" / task.name / "summary.json"

    def planned(self, task: Task, what: str, name: int | str) -> Path:
        """The slice of a plan that one job needs."""
        return self.work / "plans" / task.name / what / f"{name}.json"

    def health(self, codec: str) -> Path:
        return self.work / "health" / f"{codec}.json"

    def health_audio(self, codec: str, label: str) -> list[Path]:
        return [self.results / "health" / codec / f"{number}-{label}.wav" for number in range(HEALTH_UTTERANCES)]

    def codec_pass(self, codec: str, part: str, name: str) -> Path:
        return self.work / "passes" / codec / f"{part}-{name}.zip"

    def repeats(self, codec: str, part: str, split: str) -> Path:
        return self.work / "passes" / codec / f"{part}-{split}-repeats.zip"

    def gpu_marker(self, codec: str, lane: int | str) -> Path:
        """It says that one card's share of a codec's passes is staged."""
        return self.work / "passes" / codec / ".gpu" / f"{lane}.done"

    # The conversion task. A slot numbers a source or a target.

    def analysis(self, slot: int | str) -> Path:
        return self.work / "rvc" / f"analysis-{slot}.zip"

    def id_distances(self, slot: int | str) -> Path:
        return self.work / "rvc" / f"distances-{slot}.json"

    def voice_health(self, slot: int | str) -> Path:
        return self.work / "rvc" / f"health-{slot}.json"

    def voice_health_folder(self, slot: int | str) -> Path:
        return self.results / "health" / "voices" / str(slot)

    def voice_health_audio(self, slot: int | str, label: str) -> Path:
        return self.voice_health_folder(slot) / f"{label}.wav"

    def conversion(self, slot: int | str) -> Path:
        return self.work / "rvc" / f"conversion-{slot}.zip"

    # The dataset, and what is learned from it

    def shard(self, condition: str, codec: str, name: str) -> Path:
        return self.dataset / shard_file(condition, codec, name)

    def manifest(self, task: Task) -> Path:
        return manifest_file(self.dataset, task.name)

    def feature_table(self, table: str, condition: str, codec: str, name: str) -> Path:
        return self.features / table / shard_file(condition, codec, name)

    def study_work(self, task: str, without: str | None = None) -> Path:
        """A study's intermediate files. `without` names the codec that a repeat of the study holds out."""
        folder = self.work / "study" / task
        return folder / f"without-{without}" if without else folder

    def sample(self, task: str, feature_set: str) -> Path:
        return self.study_work(task) / f"{feature_set}.zip"

    def trial(self, task: str, feature_set: str, model: str, without: str | None = None) -> Path:
        return self.study_work(task, without) / f"{feature_set}-{model}.json"

    def study_files(self, task: str, names: Sequence[str] = STUDY_FILES) -> list[Path]:
        return [self.detectors / task / name for name in names]

    def figure(self, name: str) -> Path:
        return self.figures / f"{name}.pdf"


def queue_of(gpu_marker: Path) -> Path:
    """The commands of the passes that are due on that card. The run writes it as it starts."""
    return gpu_marker.with_suffix(".json")


def staged(codec_pass: Path) -> Path:
    return codec_pass.parent / ".gpu" / codec_pass.name

"""What each job's output depends on, beyond its input files. The workflow reruns a job when its recipe changes."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import Any

from sascf.codecs.registry import CODECS
from sascf.corpora.registry import list_corpus
from sascf.dataset.conditions import REAL
from sascf.errors import SascfError
from sascf.features.catalog import AUGMENTED, FEATURE_VERSIONS
from sascf.pipeline.build import Build, Shard
from sascf.pipeline.digests import Digests
from sascf.storage.files import read_json
from sascf.voices.catalogue import SHARED_FILES, SHARED_FOLDER, ConversionSettings, VoiceFiles, choose_voices

# Raise a stage's version when its output changes. Codecs and feature sets have their own, in their tables.
VERSIONS = {
    "scan": 1,
    "plan": 1,
    "health": 1,
    "pass": 1,
    "shard": 1,
    "card": 1,
    "rvc_plan": 1,
    "analysis": 1,
    "conversion": 1,
    "study": 2,
    "report": 1,
}
Recipe = dict[str, Any]


class Recipes:
    def __init__(self, build: Build) -> None:
        self.build, self.config = build, build.config
        self.digests = Digests(build.work / "weights")
        self._values = build.config.model_dump(mode="json")
        self._codecs: dict[str, Recipe] = {}

    def _recipe(self, stage: str, *keys: str, **others: object) -> Recipe:
        return {stage: VERSIONS[stage], **{key: self._values[key] for key in keys}, **others}

    def _rvc(self, *keys: str) -> Recipe:
        return {key: self._values["rvc"][key] for key in keys}

    def scan(self, role: str) -> Recipe:
        corpus, fingerprint = self.build.corpus(role), None
        if corpus.path and corpus.path.is_dir():
            with suppress(SascfError):  # the scan itself reports it
                fingerprint = list_corpus(corpus, corpus.path, role).fingerprint()
        elif corpus.path and self.build.recordings(role).exists():  # an unmounted corpus outdates nothing
            fingerprint = read_json(self.build.recordings(role))["fingerprint"]
        return self._recipe("scan", corpus=corpus.model_dump(exclude={"path"}), files=fingerprint)

    def plan(self) -> Recipe:
        return self._recipe("plan", "seed", "clips", "splits")

    def codec(self, codec: str) -> Recipe:
        if codec not in self._codecs and codec != REAL:
            spec = CODECS[codec]
            weights = self.digests.identities(spec.files, self.config.weights / codec)
            self._codecs[codec] = {"codec": spec.version, "options": self.config.options_of(codec), "weights": weights}
        return self._codecs.get(codec, {})

    def health(self, codec: str) -> Recipe:
        return self._recipe("health", **self.codec(codec))

    def codec_pass(self, codec: str, part: str) -> Recipe:
        mix = self._values["mix"] if part == "mixture" else self.config.mix.sample_rate
        return self._recipe("pass", "shard_size", mix=mix, **self.codec(codec))

    def shard(self, condition: str) -> Recipe:
        if condition == "env_fake":
            return self._recipe("shard", "shard_size", samples=self.config.mix.samples)
        if condition == "rvc" and not self.config.rvc.mix_scenes:
            return self._recipe("shard", "shard_size", rate=self.config.mix.sample_rate)
        return self._recipe("shard", "shard_size", "mix")

    def shard_identity(self, shard: Shard) -> Recipe:
        """What a shard says of itself, so that the card can refuse one from other settings."""
        options = self.config.options_of(shard.codec) if shard.codec in CODECS else {}
        return self.shard(shard.condition) | {"file": shard.file, "seed": self.config.seed, "options": options}

    def settings(self, task: str) -> Recipe:
        """What the card states. It holds no path."""
        values = {key: self._values[key] for key in ("seed", "splits", "shard_size", "mix")}
        roles = self.build.roles(task)
        values |= {role: self.build.corpus(role).model_dump(exclude={"path"}) for role in roles}
        if task == "rvc":
            return values | {"rvc": self.config.rvc.model_dump(mode="json", exclude={"voices", "speech", "enabled"})}
        options = {codec: chosen for codec in self.build.codecs if (chosen := self.config.options_of(codec))}
        values |= {key: self._values[key] for key in ("clips", "codecs", "conditions", "health_check")}
        return values | {"codec_options": options}

    def card(self, task: str) -> Recipe:
        return self._recipe("card", "max_unusable_share", settings=self.settings(task), tasks=self.build.tasks)

    @cached_property
    def voices(self) -> list[VoiceFiles]:
        rvc = self.config.rvc
        return choose_voices(rvc.voices, rvc.targets, self.config.seed) if rvc.voices else []

    @cached_property
    def _reachable_voices(self) -> list[VoiceFiles]:
        with suppress(SascfError):  # a dry run needs no voices, and a real run reports this as it starts
            return self.voices
        return []

    def rvc_plan(self) -> Recipe:
        chosen = self._rvc("converter", "targets", "clips", "mix_scenes")
        names = [voice.name for voice in self._reachable_voices]
        return self._recipe("rvc_plan", "seed", "splits", **chosen, voices=names, seconds=self.build.rvc_seconds)

    def analysis(self) -> Recipe:
        shared = SHARED_FILES if self.config.rvc.voices else ()
        return self._recipe("analysis", weights=self.digests.identities(shared, self.config.weights / SHARED_FOLDER))

    def conversion(self, target: int) -> Recipe:
        files = [self.digests.of(file) for voice in self._reachable_voices[target:][:1] for file in voice.files]
        return self._recipe("conversion", **self._rvc(*ConversionSettings.model_fields), voice=files)

    def features(self, feature_set: str) -> Recipe:
        name = feature_set.removesuffix(AUGMENTED)
        degraded = {"augment": self.config.detection.augment, "seed": self.config.seed} if name != feature_set else {}
        return {name: FEATURE_VERSIONS[name], **degraded}

    def study(self, *keys: str, model: str | None = None) -> Recipe:
        settings = self._values["detection"]
        search = {"search": settings["search"][model]} if model else {}
        return self._recipe("study", "seed", **{key: settings[key] for key in keys}, **search)

    def detector(self) -> Recipe:
        return self.study("folds", "resamples") | {"health_check": self.config.health_check}

    def report(self) -> Recipe:
        return self._recipe("report")

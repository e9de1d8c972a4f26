"""Attribution on generated features, in which each codec leaves its own mark on the parts that it met."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sascf.dataset.conditions import CONDITIONS, DEFAULT_CONDITIONS
from sascf.study.attribution import attribute
from sascf.study.sample import Sample

CODECS = ("A", "E@1.5", "L")
SPLITS = ["train"] * 12 + ["validation"] * 3 + ["test"] * 5


def sample_of(conditions, mark=20):
    """A clip has a loud block of speech, then a quiet one of its scene alone."""
    clips, blocks = [], []
    for name in conditions:
        condition = CONDITIONS[name]
        for codec in CODECS if condition.coded else ["real"]:
            marks = mark * (np.array(CODECS) == codec)
            for split in SPLITS:
                clips.append({"condition": name, "codec": codec, "label": condition.label, "split": split})
                blocks += [marks * bool({part, "mixture"} & set(condition.coded)) for part in ("speech", "scenes")]
    values = np.random.default_rng(0).normal(blocks).astype(np.float32)
    weights = np.tile([1e-4, 1e-8], len(clips))
    return Sample(pd.DataFrame(clips), CODECS, values, np.arange(len(clips)).repeat(2), weights > 0, weights)


def matrices_of(sample):
    return {each.question: each for each in attribute(sample, [sample.only(sample.split("test"))], "fine")}


def test_marks_are_traced_to_their_codec_and_part():
    codec, part = matrices_of(sample_of(DEFAULT_CONDITIONS)).values()
    assert codec.actual == codec.named == ["real", *CODECS]
    assert codec.counts == np.diag([5, 15, 15, 15]).tolist()  # M_ff, M_fr and m_f, but neither M_rf nor env_fake
    assert part.actual == ["neither", "speech", "scene", "both", "mixture"]
    assert part.counts == [*np.diag([5, 15, 15, 15]).tolist(), [0, 0, 0, 15]]
    assert (codec.accuracy, part.accuracy, part.chance) == (1, 1, 0.25)


def test_accuracy_weighs_kinds_equally_and_is_near_chance_without_marks():
    codec = matrices_of(sample_of(DEFAULT_CONDITIONS, mark=0))["codec"]
    counts = np.array(codec.counts)
    assert np.isclose(codec.accuracy, np.mean(counts.diagonal() / counts.sum(axis=1))) and codec.accuracy < 0.45


def test_m_f_and_the_test_split_inform_nothing():
    sample = sample_of(DEFAULT_CONDITIONS, mark=1)
    hidden = ((sample.clips["condition"] == "m_f").to_numpy() | sample.split("test"))[sample.clip_of]
    spoiled = replace(sample, values=np.where(hidden[:, None], np.float32(1e6), sample.values))
    test = [sample.only(sample.split("test"))]
    assert attribute(spoiled, test, "fine") == attribute(sample, test, "fine")


def test_speech_alone_has_no_parts_and_a_silent_clip_is_not_named():
    sample = sample_of(["speech_real", "speech_fake"])
    sample.weights[-2:] = 0
    matrices = matrices_of(sample)
    assert list(matrices) == ["codec"] and matrices["codec"].counts == np.diag([5, 5, 5, 4]).tolist()

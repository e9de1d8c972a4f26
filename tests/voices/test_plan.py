"""Who is converted into whom, and what a voice may learn from."""

import csv
import io
import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sascf import SascfError
from sascf.corpora.recordings import Recording
from sascf.pipeline.config import load_config
from sascf.pipeline.planning.base import Scanned
from sascf.pipeline.planning.conversion import rvc_plan_documents


def corpus(speakers, utterances, split_of=lambda number: ""):
    return [
        Recording(f"p{speaker}/{take}.wav", f"p{speaker}", "", 48000 + 100 * take, 16000, "sum", split_of(speaker))
        for speaker in range(speakers)
        for take in range(utterances)
    ]


class Planned:
    """The plan's tables, as a user reads them."""

    def __init__(self, recordings, rvc, voices=None, seed=0):
        config = load_config({"rvc": rvc})
        self.documents = rvc_plan_documents(
            Scanned(recordings, Path(), None),
            None,
            voices,
            sources=config.rvc.sources,
            targets=config.rvc.targets,
            seed=seed,
            splits=config.splits,
            split_sizes=config.conversion_task.split_sizes,
            shard_size=config.shard_size,
            seconds=10,
        )
        self.rows, self.references = (
            list(csv.DictReader(io.StringIO(self.documents[name][0]))) for name in ("table", "references")
        )
        self.fakes = [row for row in self.rows if row["target"]]

    def names(self, column, split):
        return {row[column] for row in self.rows if row["split"] == split} - {""}

    def check_protocol(self):
        splits = ("train", "validation", "test")
        assert sum(len(self.names("speaker", split)) for split in splits) == len({row["speaker"] for row in self.rows})
        assert all(row["speaker"] != row["target"] for row in self.fakes)
        assert Counter(row["split"] for row in self.rows) == Counter(row["split"] for row in 2 * self.fakes)
        assert not {row["speech_file"] for row in self.references} & self.names("speech_file", "test")
        assert all(row["speech_file"].startswith(f"{row['target']}/") for row in self.references)


def test_all_of_a_corpus_like_vctk_is_converted_into_targets_of_its_own_split():
    plan = Planned(corpus(110, 30), {"sources": "all", "targets": 50, "clips": 1100})
    plan.check_protocol()
    for split, speakers, targets in (("train", 77, 35), ("validation", 11, 5), ("test", 22, 10)):
        assert (len(plan.names("speaker", split)), len(plan.names("target", split))) == (speakers, targets)
        assert plan.names("target", split) <= plan.names("speaker", split)
        fakes = Counter(row["target"] for row in plan.fakes if row["split"] == split)
        assert min(fakes.values()) >= 0.75 * max(fakes.values())
    assert {row["target"] for row in plan.references} == {row["target"] for row in plan.fakes}


def test_ten_voices_that_convert_each_other_make_ninety_even_pairs():
    plan = Planned(corpus(14, 140), {"targets": 10, "clips": 900})
    plan.check_protocol()
    pairs = Counter((row["speaker"], row["target"]) for row in plan.fakes)
    assert len(pairs) == 90 and set(pairs.values()) == {10}
    assert json.loads(plan.documents["summary"][0])["plan"]["only_fake_in_train"] == 3


@given(st.integers(4, 30), st.integers(2, 6), st.integers(3, 30), st.integers(6, 90), st.integers(0, 9), st.booleans())
def test_any_plan_keeps_the_protocol(speakers, utterances, targets, clips, seed, everyone):
    rvc = {"sources": "all" if everyone else "targets", "targets": min(targets, speakers), "clips": clips}
    plan = Planned(corpus(speakers, utterances), rvc, seed=seed)
    plan.check_protocol()
    assert {row["target"] for row in plan.fakes} <= {row["target"] for row in plan.references}
    if everyone:
        assert plan.names("target", "train") <= plan.names("speaker", "train")


def test_ten_voices_of_ones_own_give_the_test_five_and_strangers_stay_out_of_training():
    voices = [f"P{number}" for number in range(8)] + ["yan", "zed"]
    plan = Planned(corpus(60, 6), {"sources": "all", "targets": 10, "clips": 300}, voices)
    plan.check_protocol()
    assert plan.names("target", "train") <= plan.names("speaker", "train")
    assert len(plan.names("target", "test")) == 5
    assert not plan.names("target", "test") & (plan.names("target", "train") | plan.names("target", "validation"))


@pytest.mark.parametrize("sources", ["all", "targets"])
def test_official_splits_are_kept(sources):
    official = ["train"] * 8 + ["validation"] * 2 + ["test"] * 2
    plan = Planned(corpus(12, 4, official.__getitem__), {"sources": sources, "targets": 4, "clips": 24})
    plan.check_protocol()
    assert all(row["split"] == official[int(row["speaker"][1:])] for row in plan.rows)


@pytest.mark.parametrize(
    ("targets", "message"),
    [("p0, p1, nobody", "has no speaker nobody"), ("p0, P0, p1", "two voices are named after"), (6, "has 5 speakers")],
)
def test_impossible_targets_are_named(targets, message):
    with pytest.raises(SascfError, match=message):
        Planned(corpus(5, 3), {"targets": targets})


@pytest.mark.parametrize("sources", ["all", "targets"])
def test_a_plan_made_before_the_voices_are_trained_still_holds_with_them(sources):
    names = ["p7", "p2", "p11", "p5", "p3"]
    rvc = {"sources": sources, "targets": names, "clips": 60}
    before, after = Planned(corpus(14, 8), rvc), Planned(corpus(14, 8), rvc, voices=sorted(names))
    assert before.rows == after.rows


@pytest.mark.parametrize("targets", [2, 3, 4, 5, ["p1", "p4", "p6"]])
def test_with_few_targets_training_still_hears_each_of_its_voices_as_genuine(targets):
    """A lone voice in train cannot convert its own speaker, who was then given the other splits' voices."""
    plan = Planned(corpus(20, 4), {"sources": "all", "targets": targets, "clips": 30})
    plan.check_protocol()
    assert plan.names("target", "train") <= plan.names("speaker", "train")

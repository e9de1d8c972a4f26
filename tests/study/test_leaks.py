"""A table of noise must never look good, and a table with a strong feature must."""

import numpy as np
import pandas as pd
import pytest

from sascf import SascfError
from sascf.study.foreign.table import Options, read_foreign_table
from sascf.study.settings import DetectionSettings
from sascf.study.trials import run_trial

ROWS = 600
NUMBER = np.arange(ROWS)
FAKE = NUMBER >= 250  # sorted by label, and not balanced
FEATURES = tuple(f"f{n}" for n in range(8))


def random():
    return np.random.default_rng(0)


def noise():
    values = np.random.default_rng(1).normal(size=(ROWS, len(FEATURES)))
    return pd.DataFrame(values, columns=FEATURES).assign(label=np.where(FAKE, "fake", "real"))


def shuffled(table):
    return table.sample(frac=1, random_state=0)


@pytest.fixture(params=["csv", "parquet"])
def read(tmp_path, request):
    def run(table, **options):
        path = tmp_path / f"table.{request.param}"
        getattr(table, f"to_{request.param}")(path, index=False)
        return read_foreign_table(path, Options(**options), folds=5, seed=0)

    return run


def eer_of(table):
    """Nearest neighbours learn any leak by heart."""
    settings = DetectionSettings(trials=1, search={"knn": {"n_neighbors": 3}})
    return run_trial(table.sample, table.folding, features="table", model="knn", settings=settings, seed=0).eer


LEAKS = {
    "a copy of the label": FAKE.astype(int),
    "as true and false": FAKE,
    "scaled": np.where(FAKE, -0.37, 12.5),
    "with a few mistakes": (FAKE ^ (NUMBER % 60 == 0)).astype(int),
    "the attack": np.where(FAKE, 1 + NUMBER % 6, 0),
    "a sample rate": np.where(FAKE, np.array([22050, 24000])[NUMBER % 2], np.array([16000, 44100])[NUMBER % 2]),
    "a running number": NUMBER,
    "in steps of ten": 10 * NUMBER + 10**12,
    "with gaps": np.sort(random().choice(3 * ROWS, ROWS, replace=False)),
    "from another start in each class": NUMBER + 100_000 * FAKE,
    "from 0 in each class": NUMBER - 250 * FAKE,
    "scaled and running": NUMBER / 7,
    "running, with a few repeats": NUMBER - (NUMBER % 50 == 1),
    "filled in for fakes only": FAKE * random().uniform(1, 9, ROWS),
    "a file's number": NUMBER // 5,
    "a speaker's number": random().permutation(60)[NUMBER // 10],
    "speakers of different sizes": np.sort(random().integers(0, 25, ROWS) + 25 * FAKE),
}


@pytest.mark.parametrize("order", [pd.DataFrame.copy, shuffled])
@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_is_left_out_whatever_its_name(read, name, order):
    table = read(order(noise().assign(x9=LEAKS[name])))
    assert table.sample.columns == FEATURES and "x9 (" in table.notes[0]


def test_the_time_of_measuring_is_left_out(read):
    assert read(noise().assign(x9=1.7e9 + random().exponential(size=ROWS).cumsum())).sample.columns == FEATURES


STRONG = {
    "it overlaps": random().normal(size=ROWS) + 3 * FAKE,
    "it separates": random().normal(size=ROWS) + 20 * FAKE,
    "rounded": (random().normal(size=ROWS) + 20 * FAKE).round(1),
    "whole hertz": (random().normal(120, 8, ROWS) + 100 * FAKE).round(),
    "whole and wide": (random().normal(4000, 300, ROWS) + 3000 * FAKE).round(),
    "a count": random().poisson(np.where(FAKE, 12, 2)),
    "skewed": random().exponential(size=ROWS) + 9 * FAKE,
}


@pytest.mark.parametrize("name", STRONG)
def test_a_strong_feature_is_kept(read, name):
    table = read(noise().assign(speaker_similarity=STRONG[name]))
    assert table.sample.columns == (*FEATURES, "speaker_similarity") and eer_of(table) < 0.2


def test_a_feature_that_the_table_is_sorted_by_is_kept(read):
    assert "x9" in read(noise().assign(x9=STRONG["it overlaps"]).sort_values("x9")).sample.columns


def test_the_user_has_the_last_word(read):
    assert read(noise().assign(x9=FAKE, id=NUMBER), keep=["x9", "ID"]).sample.columns == (*FEATURES, "x9", "id")


@pytest.mark.parametrize("name", ["speaker_id", "Speaker ID", "spk"])
def test_a_speakers_id_is_the_speaker(read, name):
    table = read(noise().assign(**{name: NUMBER % 30}))
    assert table.sample.columns == FEATURES and table.sample.clips.groupby("speaker")["split"].nunique().eq(1).all()
    assert table.sample.clips["speaker"].nunique() == 30


def copies(times, jitter=0.0, columns=FEATURES):
    table = pd.concat([noise()] * times, ignore_index=True)
    table[list(columns)] += np.random.default_rng(2).normal(0, jitter, (len(table), len(columns)))
    return table


COPIES = {
    "three times": lambda: copies(3),
    "each with its own number": lambda: copies(3).assign(x9=np.arange(3 * ROWS)),
    "rounded differently": lambda: pd.concat([noise().round(digits) for digits in (2, 4, 6)]),
    "jittered": lambda: shuffled(copies(3, 0.05)),
    "jittered in one column": lambda: copies(4, 0.1, ["f0"]),
    "with one column drawn again": lambda: copies(4, 3, ["f0"]),
    "twenty times": lambda: copies(20, 0.01).groupby(np.arange(20 * ROWS) % ROWS % 3).get_group(0),
    "under other speakers": lambda: copies(3).assign(speaker=np.arange(3 * ROWS) // 20),
    "far apart, with a file's name": lambda: copies(3, 0.3).assign(path=[f"{n % ROWS}.wav" for n in range(3 * ROWS)]),
}


@pytest.mark.parametrize("name", COPIES)
def test_copies_of_a_row_stay_on_one_side(read, name):
    table = read(COPIES[name]())
    assert table.sample.columns == FEATURES and eer_of(table) > 0.4


def test_a_value_that_repeats_for_a_recording_keeps_its_rows_together(read):
    table = read(noise().assign(duration=random().uniform(3, 9, 60)[NUMBER // 10]))
    assert table.folding.description == "disjoint in duration"
    assert table.sample.clips.groupby(NUMBER // 10)[["split", "fold"]].nunique().eq(1).all(axis=None)


def test_few_speakers_of_one_class_each_fill_every_split(read):
    table = read(noise().assign(speaker=NUMBER % 4 + 4 * FAKE))
    assert table.sample.clips.groupby("split")["label"].nunique().eq(2).all() and len(table.folding.folds) == 2


def test_too_few_different_rows_are_refused(read):
    with pytest.raises(SascfError, match="2 different rows"):
        read(noise().iloc[[0, -1] * 50], keep=FEATURES)


def test_deep_voice_keeps_its_features_and_its_accuracy(real_data):
    table = read_foreign_table(real_data / "deep-voice/DATASET-balanced.csv", Options(), folds=3, seed=0)
    assert table.sample.values.shape == (11_778, 26) and eer_of(table) < 0.015


def test_two_speakers_are_too_few_unless_their_column_is_ignored(read):
    with pytest.raises(SascfError, match="2 different values of spk"):
        read(noise().assign(spk=NUMBER % 2))
    assert read(noise().assign(spk=NUMBER % 2), ignore=["spk"]).sample.columns == FEATURES


def test_an_index_without_a_name_is_called_by_its_place(tmp_path):
    pd.concat([noise()] * 3).to_csv(tmp_path / "table.csv")
    table = read_foreign_table(tmp_path / "table.csv", Options(), folds=5, seed=0)
    assert table.folding.description == "disjoint in column 1"

"""A built dataset in its users' hands: loaded, verified, exported and scored."""

import io
import shutil

import datasets
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import soundfile

from sascf.dataset.conditions import DEFAULT_CONDITIONS
from tests.builds import rows_of, run_jobs, small_config

SHARD = "M_ff/GL/train-00000.parquet"


def load(dataset, name, cache, **options):
    return datasets.load_dataset(str(dataset), name, cache_dir=str(cache), **options)


def undecoded(rows):
    return list(rows.cast_column("audio", datasets.Audio(decode=False)))


@pytest.mark.parametrize("name", [*DEFAULT_CONDITIONS, "rvc"])
def test_every_config_loads_and_streams(built, tmp_path, name):
    loaded = load(built.dataset, name, tmp_path, split={"all": "all"})["all"]
    streamed = load(built.dataset, name, tmp_path, split="all", streaming=True)
    stored = {row["key"]: row["audio"] for row in rows_of(built.dataset, name)}
    for rows in (loaded, streamed):
        assert {row["key"]: row["audio"]["bytes"] for row in undecoded(rows)} == stored
    assert loaded.column_names[:5] == ["audio", "scene", "codec", "label", "condition"]
    assert loaded.features["label"].dtype == "int8"


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="datasets decodes through FFmpeg's libraries")
def test_the_documented_snippet_decodes(built, tmp_path):
    row = load(built.dataset, "M_ff", tmp_path, split={"all": "all"})["all"][0]
    assert np.array_equal(
        row["audio"]["array"], soundfile.read(io.BytesIO(rows_of(built.dataset, "M_ff")[0]["audio"]))[0]
    )


def test_a_rebuild_loads_the_new_rows_and_no_old_shard(tmp_path, command):
    values = small_config(tmp_path, conditions=["M_rr"], shard_size=4, rvc={"enabled": False})
    loaded = []
    for change in ({"clips": 20}, {"clips": 5}, {"clips": 5, "mix": {"seconds": 2, "peak": 0.5}}):
        dataset = run_jobs(values | change).dataset
        loaded.append(
            [row["audio"]["bytes"] for row in undecoded(load(dataset, "M_rr", tmp_path / "cache", split="all"))]
        )
    assert [len(rows) for rows in loaded] == [20, 5, 5] and set(loaded[1]).isdisjoint(loaded[2])
    assert command("verify", dataset)[0] == 0 and list(tmp_path.glob("results/retired/M_rr/real/*"))


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def relabel(path):
    table = pq.read_table(path)
    pq.write_table(table.set_column(3, "label", [np.ones(len(table), np.int8)]), path)


@pytest.mark.parametrize(
    ("damage", "word"),
    [
        (lambda path: path.unlink(), "missing"),
        (lambda path: path.write_bytes(path.read_bytes()[:9999]), "truncated"),
        (flip_a_byte, "altered"),
        (relabel, SHARD),
        (lambda path: shutil.copy(path.with_name("test-00000.parquet"), path), "stale"),
        (lambda path: shutil.copy(path, path.with_name("train-00009.parquet")), "train-00009.parquet is stale"),
        (lambda path: (path.parents[2] / "README.md").unlink(), "README.md, is missing"),
    ],
)
def test_verify_finds_a_fault(built, tmp_path, command, damage, word):
    dataset = shutil.copytree(built.dataset, tmp_path / "dataset")
    shutil.copy(built.layout.settings, tmp_path)
    assert command("verify", dataset)[0] == 0
    damage(dataset / SHARD)
    status, output = command("verify", dataset)
    assert status == 1 and word in output
    assert f"sascf run dataset --cores all --configfile {tmp_path}/settings.yaml --config results=" in output


def test_export_and_score(built, tmp_path, command):
    assert command("export", built.dataset, "--out", tmp_path)[0] == 0
    parts = {
        name: pd.read_csv(tmp_path / f"{name}.protocol.txt", sep=" ", header=None) for name in ("train", "dev", "eval")
    }
    assert [table[3].str.startswith("m_f.").any() for table in parts.values()] == [False, False, True]
    assert {path.stem for path in tmp_path.glob("train/flac/*")} == set(parts["train"][1])
    keys = pd.read_csv(tmp_path / "eval.keys.tsv", sep="\t")
    perfect = [f"{key} - {label} {9 if label == 'bonafide' else -9}" for key, label in keys.to_numpy()]

    def score(lines, *options):
        (tmp_path / "scores.txt").write_text("\n".join(lines))
        return command("score", tmp_path / "scores.txt", "--dataset", built.dataset, *options)

    assert score(perfect, "--out", tmp_path / "tables")[0] == 0
    table = pd.read_csv(tmp_path / "tables/conditions.csv", index_col="condition")
    assert table.loc["m_f", "eer"] == table.loc["pooled", "min_dcf"] == table.loc["M_rf", "false_alarm_rate"] == 0
    assert "missing" in score(perfect[1:])[1] and "second score" in score(perfect * 2)[1]
    assert "no key nobody" in score([*perfect, "nobody 1"])[1]
    assert command("export", built.dataset, "--out", tmp_path, "--conditions", "rvc")[0] == 1


def test_an_export_of_some_codecs_says_what_each_key_is(built, tmp_path, command):
    assert command("export", built.dataset, "--out", tmp_path, "--codecs", "gl")[0] == 0
    table = pd.read_csv(tmp_path / "metadata.csv", index_col="key")
    assert set(table["codec"]) == {"real", "GL"} and table.index.is_monotonic_increasing
    assert sorted(table["path"]) == sorted(str(path.relative_to(tmp_path)) for path in tmp_path.glob("*/flac/*"))
    for row in rows_of(built.dataset, "M_rf", "GL"):
        listed = table.loc[row["key"]]
        assert list(listed[["label", "condition", "codec", "split"]]) == [1, "M_rf", "GL", row["split"]]
        assert listed["speech_end"] == pytest.approx(row["speech_end"])
        assert (tmp_path / listed["path"]).read_bytes() == row["audio"]
    assert command("export", built.dataset, "--out", tmp_path, "--codecs", "GL")[0] == 0
    assert "holds other files" in command("export", built.dataset, "--out", tmp_path)[1]
    assert "no codec E. Choose from" in command("export", built.dataset, "--out", tmp_path, "--codecs", "E")[1]


def test_score_gives_the_workflows_own_tables(built, tmp_path, command):
    folder = built.detectors("codec")
    assert command("score", folder / "test_scores.tsv", "--dataset", built.dataset, "--out", tmp_path)[0] == 0
    for name in ("conditions", "codecs", "scenes"):
        pd.testing.assert_frame_equal(
            pd.read_csv(tmp_path / f"{name}.csv"), pd.read_csv(folder / f"{name}.csv"), atol=1e-4
        )


def test_the_report_is_one_page_with_its_caveat(built):
    page = built.report.read_text()
    conditions, source_and_codecs, worst_errors = 8, 3, page.count("with the score")
    assert page.count("<audio") == conditions + source_and_codecs + worst_errors and worst_errors >= 4
    assert page.count("data:image/svg") == 8 and "too small to support" in page
    assert 'src="http' not in page and "<script" not in page

import numpy as np
import pandas as pd
import pytest
import yaml

import sascf
from sascf.study.files import TABLE_STUDY_FILES
from tests.detectors.examples import two_classes


@pytest.fixture
def table():
    values, genuine = two_classes(200)
    return pd.DataFrame(values.round(3), columns=list("abcde")).assign(LABEL=np.where(genuine, "REAL", "FAKE"))


@pytest.fixture
def study(tmp_path, command):
    (tmp_path / "quick.yaml").write_text(yaml.safe_dump({"detection": {"models": "svm, ridge", "trials": 1}}))

    def run(content, *options, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        status, output = command(
            "study", tmp_path / name, "--out", tmp_path / "out", "--configfile", tmp_path / "quick.yaml", *options
        )
        return output if status else pd.read_csv(tmp_path / "out/leaderboard.csv").drop(columns="ms_per_block")

    return run


def test_a_study_of_any_table(table, study, tmp_path):
    board = study(table.to_csv(index=False))
    assert list(board.columns[:9]) == [
        "model",
        "features",
        "accuracy",
        "precision",
        "recall",
        "f1",
        "mcc",
        "roc_auc",
        "eer",
    ]
    assert list(board["model"]) == ["svm", "ridge"] and board["accuracy"][0] > 0.85
    strongest = pd.read_csv(tmp_path / "out/correlation.csv").iloc[0]
    assert strongest["feature"] == "a" and strongest["pcc"] == pytest.approx(
        table["a"].corr(table["LABEL"] == "FAKE"), abs=0.05
    )
    with pytest.raises(sascf.SascfError, match="cannot compute from audio"):
        sascf.load_detector(tmp_path / "out/best.detector").score(np.ones(20_000), 16000)


def test_tables_as_people_save_them(table, study):
    clean = study(table.to_csv(index=False))
    spreadsheet = "\ufeffMy table;;\r\n\r\n" + table.to_csv(sep=";", decimal=",", lineterminator="\r\n") + ";;;\r\n"
    renamed = table.replace({"REAL": "BonaFide ", "FAKE": "spoof"}).rename(columns={"LABEL": "Class"}).assign(note="x")
    numbered = table.replace({"REAL": 0, "FAKE": 1}).to_csv(index=False)
    assert "--genuine" in study(numbered)
    for board in (
        study(spreadsheet),
        study(renamed.to_csv(sep="\t")),
        study(numbered, "--genuine", "0"),
        study(table.to_parquet(), name="t.parquet"),
    ):
        pd.testing.assert_frame_equal(board, clean)


def test_faults_in_a_table_are_placed(table, study):
    lines = table.to_csv(index=False).splitlines()
    assert "no column named label" in study(table.drop(columns="LABEL").to_csv())
    assert "line 3: b is 'oops'" in study("\n".join([*lines[:2], "1,oops,1,1,1,REAL", *lines[2:]]))
    assert "line 3: LABEL is 'maybe'" in study("\n".join([*lines[:2], "1,1,1,1,1,maybe", *lines[2:]]))
    assert "line 2: b is '1.234,5'" in study(table.assign(b="1.234,5").to_csv(sep=";"))
    assert "200 rows genuine and 0 fake" in study(table.assign(LABEL="real").to_csv())


def test_a_speaker_column_keeps_a_fingerprint_from_flattering(study):
    random = np.random.default_rng(0)
    speaker = np.arange(600) % 60
    prints = pd.DataFrame(random.normal(size=(60, 6))[speaker] + random.normal(0, 0.02, (600, 6))).add_prefix("f")
    prints["label"] = np.where(speaker % 2, "real", "fake")
    prints.iloc[:, :6] += random.normal(0, 0.3, (600, 6))  # too far apart to be taken for copies
    assert study(prints.to_csv())["accuracy"].max() > 0.85
    assert study(prints.assign(speaker=speaker).to_csv())["accuracy"].max() < 0.75


def test_files_of_the_user_are_kept(table, study, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    for name in ("audit.csv", "scenes.csv", "pca.csv"):
        (out / name).write_text("mine")
    assert "pca.csv is not a file that sascf wrote" in study(table.to_csv())
    assert len(list(out.iterdir())) == 3 and (out / "pca.csv").read_text() == "mine"
    pd.testing.assert_frame_equal(study(table.to_csv(), "--overwrite"), study(table.to_csv()))
    assert (out / "audit.csv").read_text() == (out / "scenes.csv").read_text() == "mine"
    assert all((out / name).exists() for name in TABLE_STUDY_FILES)


def test_the_table_is_never_overwritten(table, study, tmp_path):
    (tmp_path / "out").mkdir()
    assert "would overwrite an input" in study(table.to_csv(), "--overwrite", name="out/codecs.csv")


def test_a_comma_that_could_mark_thousands_is_not_guessed(table, study):
    table["b"] = 1000 + table["b"].abs().round()
    clean = study(table.to_csv(index=False))
    grouped = table.assign(b=table["b"].map("{:,.0f}".format))
    for text in (grouped.to_csv(index=False), grouped[["b", "LABEL"]].to_csv(sep=";")):
        assert f"line 2: b is '{grouped['b'][0]}'" in study(text) and "--decimal" in study(text)
    pd.testing.assert_frame_equal(study(grouped.to_csv(index=False), "--decimal", "."), clean)
    german = grouped.assign(b=grouped["b"].str.replace(",", ".")).to_csv(sep=";", decimal=",")
    assert "--decimal" in study(german)
    pd.testing.assert_frame_equal(study(german, "--decimal", ","), clean)
    assert "line 2: a is '0.5'" in study(table.assign(a=0.5).to_csv(sep=";"), "--decimal", ",")


def test_another_separator(table, study):
    assert "--sep" in study(table.to_csv(sep=" ", index=False))
    pd.testing.assert_frame_equal(study(table.to_csv(sep=" ", index=False), "--sep", " "), study(table.to_csv()))


@pytest.mark.parametrize("odd", ["n/a", "", "?", "2", "-1"])
def test_a_third_label_is_not_taken_for_fake(table, study, odd):
    table["LABEL"] = np.where(table["LABEL"] == "REAL", "1", "0")
    table.loc[5, "LABEL"] = odd
    assert f"line 7: LABEL is '{odd}'" in study(table.to_csv(), "--genuine", "1")


def test_several_fake_labels_can_be_named(table, study):
    attacks = table.assign(LABEL=table["LABEL"].where(table["LABEL"] == "REAL", "A0" + (table.index % 2).astype(str)))
    pd.testing.assert_frame_equal(study(attacks.to_csv(), "--fake", "a00,A01"), study(table.to_csv()))
    assert "LABEL is 'n/a'" in study(table.replace({"FAKE": "n/a"}).to_csv(), "--genuine", "real")


def test_a_long_row_is_placed(table, study):
    lines = table.to_csv(index=False).splitlines()
    assert "line 5: a row has more cells" in study("\n".join(["Title", *lines[:3], "1,1,1,1,1,5,REAL", *lines[3:]]))
    assert "a row has more cells" in study("\n".join([lines[0], "1,1,1,1,1,5,REAL", *lines[1:]]))


def test_a_name_is_no_formula(table, study, tmp_path):
    study(table.rename(columns={"a": "=1+1"}).to_csv())
    assert (tmp_path / "out/correlation.csv").read_text().splitlines()[1].startswith("'=1+1,-0.")

import pandas as pd


def test_score_keeps_the_files_of_the_user(built, tmp_path, command):
    words = ("score", built.detectors("codec") / "test_scores.tsv", "--dataset", built.dataset, "--out", tmp_path)
    (tmp_path / "scenes.csv").write_text("mine")
    status, output = command(*words)
    assert status == 1 and "--overwrite" in output
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    assert command(*words, "--overwrite")[0] == command(*words)[0] == 0
    assert (tmp_path / "scenes.csv").read_text().startswith("scene,genuine,spoof,eer,")


def test_score_never_overwrites_the_scores(built, tmp_path, command):
    scores = tmp_path / "codecs.csv"
    scores.write_bytes((built.detectors("codec") / "test_scores.tsv").read_bytes())
    assert "an input" in command("score", scores, "--dataset", built.dataset, "--out", tmp_path, "--overwrite")[1]


def test_score_says_when_the_sign_seems_reversed(built, tmp_path, command):
    scores = pd.read_csv(built.detectors("codec") / "test_scores.tsv", sep="\t", index_col=0)
    for sign in (1, -1):
        (sign * scores).to_csv(tmp_path / "scores.csv")
        status, output = command("score", tmp_path / "scores.csv", "--dataset", built.dataset)
        assert status == 0 and ("seems reversed" in output) == (sign < 0)

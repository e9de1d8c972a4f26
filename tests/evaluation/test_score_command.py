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

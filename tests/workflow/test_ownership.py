"""The workflow changes only files that it wrote."""

import pytest

from tests.builds import digests_of, run_jobs, small_config, workflow


@pytest.fixture
def values(tmp_path):
    return small_config(
        tmp_path, results=str(tmp_path / "project"), clips=3, conditions=["M_rr"], rvc={"enabled": False}
    )


def write(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"my {name}")
    return digests_of(folder)


@pytest.mark.parametrize(
    "name", ["plan.csv", "settings.yaml", "dataset/README.md", "dataset/LICENSE", "logs/plan/all.log"]
)
def test_a_users_file_in_the_way_stops_the_run_before_any_work(values, tmp_path, capsys, name):
    before = write(tmp_path / "project", name)
    with pytest.raises(SystemExit):
        run_jobs(values)
    assert f"{name} is not a file that sascf wrote" in capsys.readouterr().err
    assert digests_of(tmp_path / "project") == before


def test_a_users_other_files_are_left_alone(values, tmp_path):
    names = (
        "logs/errors/mine.txt",
        "work/.notes.partial",
        "dataset/M_rr/real/mine.parquet",
        "dataset/manifest-rvc.json",
    )
    before = write(tmp_path / "project", *names, "features/study/M_rr/real/mine.parquet", "report.html")
    for seed in (0, 1):
        run_jobs(values | {"seed": seed}, "features")
    assert before.items() <= digests_of(tmp_path / "project").items()


def test_overwrite_lifts_that_but_never_for_an_input(values, tmp_path):
    write(tmp_path / "project", "plan.csv")
    workflow(tmp_path, values, "plan", "--overwrite")
    assert (tmp_path / "project/plan.csv").read_text().startswith("id,split,")
    (tmp_path / "project/settings.yaml").write_text("seed: 0")
    output = workflow(tmp_path, values, "dataset", "--overwrite", last=["project/settings.yaml"], succeeds=False)
    assert "settings.yaml is an input" in output and (tmp_path / "project/settings.yaml").read_text() == "seed: 0"


@pytest.mark.parametrize("words", ["-C clips=9", "--config=clips=9", "--config seed=1 --config clips=9"])
def test_overwrite_keeps_the_other_settings_however_they_are_given(values, tmp_path, words):
    assert "has 9 clips" in workflow(tmp_path, values, "--dry-run", "--overwrite", *words.split())


def test_an_edited_card_stays_and_is_kept_when_it_must_go(values):
    build = run_jobs(values)
    edited = build.card.read_text() + "\nMy notes.\n"
    build.card.write_text(edited)
    assert not run_jobs(values).ran()
    run_jobs(values | {"seed": 1})
    assert "My notes" not in build.card.read_text() and (build.results / "retired/README.md").read_text() == edited

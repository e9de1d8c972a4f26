"""What Snakemake builds again, and what it leaves alone."""

import shlex
import shutil
from collections import Counter

import pytest

from tests.builds import digests_of, dry_run, run_jobs, sascf, small_config, workflow, write_corpora
from tests.signals import noise, save

RESULTS = "my 'résultats' $HOME"
SPEAKERS = ("o'brien", 'a "b", c', "$(touch x)", "{zoë}", "<b>é")


@pytest.fixture(scope="module")
def project(tmp_path_factory, standins):
    """Every path and name in it needs quoting. Tests leave it as they found it."""
    folder = tmp_path_factory.mktemp("project")
    shutil.copytree(standins("F3") / "F3", folder / "weights/F3")
    values = small_config(folder, **write_corpora(folder / "a {b} $c'", SPEAKERS), results=RESULTS, health_check=False)
    values |= {"clips": 5, "codecs": ["F3", "OPUS"], "conditions": ["M_rr", "M_fr", "env_fake"]}
    run_jobs(values, "detectors", "features", folder=folder, each_rule_in_a_shell=True)
    output = workflow(folder, values)
    assert f"Report:    {RESULTS}/report.html" in output and "The build has 37 clips" in output
    return folder, values, folder / RESULTS


def pending(project, *targets, **changes):
    """The jobs of a dry run, as a count per rule and the files that they would write."""
    jobs = dry_run(project[1] | changes, *targets, folder=project[0])
    return Counter(job.rule.name for job in jobs), "\n".join(file for job in jobs for file in job.output)


def times(results):
    return {
        str(p.relative_to(results)): p.stat().st_mtime_ns
        for p in results.rglob("*")
        if p.suffix in (".parquet", ".zip")
    }


def test_names_stay_text(project, command):
    folder, _, results = project
    assert command("verify", results / "dataset")[0] == 0 and not list(folder.rglob("x"))
    assert '"a ""b"", c"' in (results / "plan.csv").read_text()
    assert all("<b>é" not in (results / name).read_text() for name in ("report.html", "dataset/README.md"))


def test_the_device_and_limits_outdate_nothing(project):
    assert not pending(project, device="cuda", check_disk_space=False)[0]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"codecs": ["F3", "OPUS", "GL"]}, {"codec_pass": 6, "mix": 6, "manifest": 1, "card": 1}),
        ({"codec_options": {"OPUS": {"kbps": 8}}}, {"codec_pass": 6, "mix": 6, "manifest": 1, "card": 1}),
        ({"mix": {"seconds": 2, "scene_dbfs": -40}}, {"plan": 1, "mix": 9, "manifest": 1, "card": 1}),
        ({"conditions": ["M_rr", "M_fr", "env_fake", "M_ff"]}, {"mix": 6, "manifest": 1, "card": 1}),
        ({"health_check": True}, {"manifest": 1, "card": 1}),
        ({"rvc": {"targets": 3, "clips": 6, "index_rate": 0.5}}, {"card": 1}),
    ],
)
def test_a_setting_rebuilds_only_what_it_affects(project, change, expected):
    rules, files = pending(project, "dataset", **change)
    assert rules == expected and ("/F3/" not in files or "codec_pass" not in rules)


def test_one_models_search_reruns_only_its_trials(project):
    detection = project[1]["detection"] | {"search": {"logistic_regression": {"C": 5}, "svm": {"C": 5}}}
    assert pending(project, detection=detection)[0] == {"trial": 2, "detector": 2, "transfer": 1, "page": 1}


def test_weights_count_by_content(project):
    file = project[0] / "weights/F3/config.yaml"
    original = file.read_text()
    file.write_text(f"{original}\n")
    rules, files = pending(project, "dataset")
    file.write_text(original)
    assert (rules["health"], rules["codec_pass"], rules["mix"]) == (1, 6, 6) and "OPUS" not in files
    assert not pending(project, "dataset")[0]


def test_a_new_recording_plans_again(project):
    file = save(project[0] / "a {b} $c'/scenes/park/new.wav", noise(1, 8000), 8000)
    rules, _ = pending(project, "dataset")
    file.unlink()
    assert rules["scan"] == rules["plan"] == 1


@pytest.mark.parametrize("way", ["delete", "shards", "passes", "repair"])
def test_regenerating_touches_only_its_own_files(project, command, way):
    folder, values, results = project
    before, stamps = digests_of(results / "dataset"), times(results)
    redone = {name for name in stamps if name.startswith("dataset/M_fr/F3/")}
    if way == "delete":
        shutil.rmtree(results / "dataset/M_fr/F3")
        run_jobs(values, "dataset", folder=folder)
    elif way == "repair":
        redone = {min(redone)}
        (results / min(redone)).write_bytes(b"cut")
        repair = shlex.split(command("verify", results / "dataset")[1].splitlines()[-1])
        assert sascf(*repair[1:], cwd=folder).returncode == 0
        kept = results / "retired" / min(redone).removeprefix("dataset/")  # it might have been the user's edit
        assert kept.read_bytes() == b"cut"
        kept.unlink()
    else:
        forced = {name for name in stamps if name.startswith("work/passes/F3/speech")} if way == "passes" else redone
        workflow(folder, values, "dataset", "--forcerun", *(f"{RESULTS}/{name}" for name in forced))
        redone = redone | forced
    assert {name for name, time in times(results).items() if time != stamps[name]} == redone
    assert digests_of(results / "dataset") == before

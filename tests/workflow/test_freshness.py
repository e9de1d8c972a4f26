"""Whether a file is current follows from the results folder and the config, and content is what counts."""

import json
import os
import shutil
import zipfile

import pandas as pd
import pyarrow.parquet as pq
import pytest

from sascf import SascfError
from tests.builds import digests_of, rows_of, run_jobs, small_config, workflow, write_corpora
from tests.signals import noise, save, voice

WORK = ("genuine_pass", "codec_pass", "mix")


@pytest.fixture
def values(tmp_path):
    return small_config(tmp_path, clips=6, conditions=["M_rr", "M_fr"], rvc={"enabled": False})


def fresh_build(values, folder):
    return digests_of(run_jobs(values | {"results": folder}).dataset)


@pytest.mark.parametrize("change", [{"seed": 1}, {"codec_options": {"OPUS": {"kbps": 6}}, "conditions": "M_fr, M_ff"}])
def test_a_copied_folder_knows_what_it_holds(values, tmp_path, change):
    """Each run here starts in a new working directory, with no `.snakemake`."""
    run_jobs(values)
    values["results"] = tmp_path / "copy"
    for file in sorted((tmp_path / "results").rglob("*"), reverse=True):  # outputs come out older than their inputs
        if file.is_file():
            (copy := values["results"] / file.relative_to(tmp_path / "results")).parent.mkdir(
                parents=True, exist_ok=True
            )
            shutil.copyfile(file, copy)
    assert not run_jobs(values).ran()
    rebuilt = digests_of(run_jobs(values | change).dataset)
    assert fresh_build(values | change, tmp_path / "fresh").items() <= rebuilt.items()


def test_the_same_content_elsewhere_or_later_rebuilds_nothing(values, tmp_path):
    run_jobs(values)
    shutil.copytree(tmp_path / "speech", tmp_path / "moved", copy_function=shutil.copyfile)
    shutil.rmtree(tmp_path / "speech")
    for file in tmp_path.glob("scenes/*/*"):
        file.touch()
    assert not run_jobs(values).ran()  # nor does a corpus that is not mounted
    assert not run_jobs(values | {"speech": {"corpus": "folder", "path": tmp_path / "moved"}}).ran()


def test_other_audio_under_the_same_names_and_sizes_is_noticed(values, tmp_path):
    before = digests_of(run_jobs(values).dataset)
    shutil.copytree(tmp_path / "speech", tmp_path / "other")
    for number, file in enumerate(sorted(tmp_path.glob("other/*/*"))):
        status = file.stat()
        save(file, voice((status.st_size - 44) / 32000, 16000, seed=100 + number), 16000)
        os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
        assert file.stat().st_size == status.st_size
    values["speech"]["path"] = tmp_path / "other"
    build = run_jobs(values)
    assert digests_of(build.dataset) == fresh_build(values, tmp_path / "fresh") != before
    assert not any("scenes" in job for job in build.ran(*WORK))


def test_a_recording_overwritten_in_place_rebuilds_only_what_it_touches(values, tmp_path):
    values |= {"conditions": ["M_rr", "M_fr", "env_fake"], "clips": 12, "shard_size": 3}
    plan = pd.read_csv(run_jobs(values).plan)
    assert list(plan["speech_file"]).count(plan["speech_file"][4]) == 1
    save(tmp_path / "speech" / plan["speech_file"][4], voice(1.2, 16000, seed=99), 16000)
    build = run_jobs(values)
    assert build.ran(*WORK) == [
        "codec_pass OPUS speech train-00001",
        "genuine_pass speech train-00001",
        "mix M_fr OPUS train-00001",
        "mix M_rr real train-00001",
    ]
    assert digests_of(build.dataset) == fresh_build(values, tmp_path / "fresh")


def test_a_repeated_recording_is_renewed_in_every_shard_that_uses_it(values, tmp_path):
    values |= {"conditions": ["M_rr", "m_f"], "clips": 14, "shard_size": 3}
    plan = pd.read_csv(run_jobs(values).plan)
    save(tmp_path / "scenes" / plan["scene_file"].mode()[0], noise(2, 16000, 99), 16000)
    assert digests_of(run_jobs(values).dataset) == fresh_build(values, tmp_path / "fresh")


def test_a_recording_that_no_clip_uses_repeats_no_work(values, tmp_path):
    used = set(pd.read_csv(run_jobs(values).plan)["speech_file"])
    unused = next(file for file in sorted(tmp_path.glob("speech/*/*")) if f"{file.parent.name}/{file.name}" not in used)
    save(unused, voice(1, 16000, seed=99), 16000)
    assert not run_jobs(values).ran(*WORK)


def test_deleting_intermediates_outdates_nothing(values, tmp_path):
    run_jobs(values)
    shutil.rmtree(tmp_path / "results/work")
    assert not run_jobs(values).ran()
    assert not run_jobs(values, "features").ran(*WORK)
    assert len(run_jobs(values | {"codec_options": {"OPUS": {"kbps": 6}}}).ran("codec_pass")) == 3


def test_a_shard_from_another_build_is_replaced(values, tmp_path):
    before = digests_of(run_jobs(values).dataset)
    other, shard = run_jobs(values | {"seed": 1, "results": tmp_path / "other"}), "M_rr/real/test-00000.parquet"
    shutil.copy(other.dataset / shard, tmp_path / "results/dataset" / shard)
    build = run_jobs(values)
    assert build.ran(*WORK) == ["mix M_rr real test-00000"] and digests_of(build.dataset) == before


@pytest.mark.parametrize("change", [{"shard_size": 1000}, {"conditions": ["M_rr"]}])
def test_no_feature_table_outlives_its_split(values, change):
    run_jobs(values | {"shard_size": 2}, "features")
    build = run_jobs(values | {"shard_size": 2, "seed": 1} | change, "features")
    tables = sorted(build.layout.features.rglob("*.parquet"))
    assert tables == sorted(build.feature_files("study", "codec"))
    assert pd.concat(map(pd.read_parquet, tables)).groupby("speaker")["split"].nunique().max() == 1
    assert list(build.results.glob("retired/features/study/M_fr/OPUS/*"))


@pytest.mark.parametrize("end", ["failure", "kill"])
def test_old_tables_go_even_if_the_run_that_replaced_them_did_not_finish(values, monkeypatch, end):
    def fail(*_, **__):
        raise SascfError("broken")

    run_jobs(values | {"shard_size": 2}, "features")
    values["seed"] = 1
    with monkeypatch.context() as patch:
        if end == "kill":
            patch.setattr("sascf.pipeline.run.Run._retire_outdated", lambda *_: [])
            run_jobs(values, "features")
        else:
            patch.setattr("sascf.pipeline.jobs.study.write_sample", fail)
            with pytest.raises(SascfError):
                run_jobs(values, "report")
    build = run_jobs(values, "detectors" if end == "kill" else "features")
    assert sorted(build.layout.features.rglob("*.parquet")) == sorted(build.feature_files("study", "codec"))
    assert not list(build.dataset.rglob("*-00001.parquet"))


def test_deleted_weights_are_fetched_again_only_for_a_job_that_loads_them(values, tmp_path, standins, monkeypatch):
    weights = tmp_path / "weights"

    def fetch(_, folder):
        if not folder.exists():
            shutil.copytree(standins("F3") / "F3", folder)

    monkeypatch.setattr("sascf.codecs.models.fetch_missing", fetch)
    values |= {"clips": 3, "codecs": ["F3"], "weights": weights, "health_check": False}
    run_jobs(values)
    shutil.rmtree(weights)
    assert not run_jobs(values).ran()
    build = run_jobs(values | {"conditions": ["M_fr", "M_ff"]})
    assert build.ran("download_weights") and [job.split()[2] for job in build.ran("codec_pass")] == ["scenes"] * 3


def test_a_corpus_path_that_leads_nowhere_is_named(values, capsys):
    run_jobs(values)
    assert not run_jobs(values | {"speech": {"corpus": "folder", "path": "typo"}}).ran()
    assert "speech.path: typo does not exist" in capsys.readouterr().err


@pytest.mark.parametrize("option", ["--touch", "--no-hooks"])
def test_options_that_evade_the_records_are_refused_before_any_change(values, tmp_path, option):
    before = digests_of(run_jobs(values).results)
    assert f"Error: {option} " in workflow(tmp_path, values | {"seed": 1}, option, succeeds=False)
    assert digests_of(tmp_path / "results") == before


def test_a_repair_never_runs_without_the_builds_settings(values, tmp_path, command):
    build = run_jobs(values)
    (build.dataset / "M_rr/real/test-00000.parquet").unlink()
    for copy in (tmp_path / "downloaded", build.results / "backup"):
        status, output = command("verify", shutil.copytree(build.dataset, copy))
        assert status == 1 and "Copy or download" in output and "sascf run" not in output
    build.dataset.symlink_to(build.dataset.rename(tmp_path / "other disk"))
    assert (
        f"--configfile {build.results}/settings.yaml --forcerun {build.dataset}/" in command("verify", build.dataset)[1]
    )


def test_what_is_deselected_stays_and_comes_back_for_free(values):
    values["rvc"] = {"targets": 3, "clips": 3}
    before = digests_of(run_jobs(values).dataset)
    smaller = run_jobs(values | {"conditions": ["M_rr"], "rvc": values["rvc"] | {"enabled": False}})
    assert "M_fr" not in smaller.card.read_text() and not (smaller.dataset / "manifest-rvc.json").exists()
    again = run_jobs(values)
    assert again.ran() == ["card", "manifest", "rvc_manifest"] and digests_of(again.dataset) == before


def test_the_other_task_stays_on_the_card_only_while_it_is_current(values, command):
    values["rvc"] = {"targets": 3, "clips": 3}
    run_jobs(values, "rvc")
    assert "config_name: rvc" in run_jobs(values, "dataset").card.read_text()
    assert not run_jobs(values, "rvc").ran()
    build = run_jobs(values | {"seed": 1}, "dataset")
    assert (
        "rvc" not in build.card.read_text()
        and not build.ran("rvc_convert")
        and command("verify", build.dataset)[0] == 0
    )


def test_no_card_describes_a_half_rebuilt_dataset(values, monkeypatch):
    build = run_jobs(values)

    def fail(*_, **__):
        raise SascfError("broken")

    monkeypatch.setattr("sascf.codecs.registry.Variant.load", fail)
    with pytest.raises(SascfError):
        run_jobs(values | {"codecs": ["OPUS", "GL"]})
    assert build.card.exists()  # an addition that fails leaves the old dataset whole
    with pytest.raises(SascfError):
        run_jobs(values | {"seed": 1})
    assert not build.card.exists()


def test_the_card_tells_what_was_built_whatever_the_config_says(values, tmp_path):
    build = run_jobs(values)
    values["codec_options"] = {"OPUS": {"kbps": 6}}
    workflow(tmp_path, values, "dataset", "--allowed-rules", "manifest", "card", "dataset", "--forcerun", "manifest")
    assert "kbps: 12" in build.card.read_text()


def test_scores_for_other_audio_are_refused(values, tmp_path, command):
    ours = run_jobs(values)
    theirs = run_jobs(values | {"results": tmp_path / "theirs", "codec_options": {"OPUS": {"kbps": 6}}})
    keys = [
        {name: {row["key"] for row in rows_of(each.dataset, name)} for name in ("M_rr", "M_fr")}
        for each in (ours, theirs)
    ]
    assert keys[0]["M_rr"] == keys[1]["M_rr"] and keys[0]["M_fr"].isdisjoint(keys[1]["M_fr"])
    (tmp_path / "scores").write_text("".join(f"{key} 1\n" for key in keys[0]["M_rr"] | keys[0]["M_fr"]))
    assert command("score", tmp_path / "scores", "--dataset", ours.dataset)[0] == 0
    assert "has no key" in command("score", tmp_path / "scores", "--dataset", theirs.dataset)[1]


def test_each_file_says_how_it_was_made(built):
    def inside(path, name):
        with zipfile.ZipFile(path) as archive:
            return json.loads(archive.read(name))

    def footer(path):
        return json.loads(pq.read_metadata(path).metadata[b"sascf"])

    shard = "M_fr/OPUS/test-00000.parquet"
    provenances = [
        inside(built.layout.codec_pass("OPUS", "speech", "test-00000"), "origin.json")["provenance"],
        footer(built.dataset / shard)["provenance"],
        footer(built.layout.features / "study" / shard)["provenance"],
        inside(built.detectors("codec") / "best.detector", "detector.json")["provenance"],
    ]
    assert [each["recipe"]["stage"] for each in provenances] == ["codec_pass", "mix", "extract", "detector"]
    assert all('"kbps": 12' in json.dumps(each) and str(built.results) not in json.dumps(each) for each in provenances)


def test_results_inside_a_corpus_are_no_part_of_it(tmp_path):
    sources = write_corpora(tmp_path)
    values = small_config(
        tmp_path, **sources, results=tmp_path / "speech/results", conditions=["M_rr"], rvc={"enabled": False}
    )
    run_jobs(values)
    save(tmp_path / "speech/results/health/E/0-E.wav", voice(1, 16000, seed=99), 16000)
    assert not run_jobs(values).ran()

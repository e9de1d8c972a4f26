"""The report of a small build, read as a browser would."""

import base64
import io
import re
import shutil
from html import unescape

import numpy as np
import pandas as pd
import pytest
import soundfile
from pystoi import stoi

from sascf.dataset.manifest import read_manifest
from sascf.dataset.tasks.codec.manifest import Health
from sascf.report.findings import ReportedTask, cautions
from sascf.report.page import Build, Report
from sascf.report.quality import RATE, Pair
from sascf.report.sounds import Sound, embed
from sascf.study.files import AUDIO, NEURAL
from sascf.study.summary import Summary
from tests.builds import SPEAKERS, rows_of, run_jobs, small_config, sound_of, write_corpora
from tests.signals import noise, voice

CODECS = ["GL", "OPUS"]


@pytest.fixture(scope="module")
def values(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    corpora = write_corpora(folder, [f"<i>{name}" for name in SPEAKERS])
    values = small_config(folder, **corpora, codecs=CODECS, conditions=["M_rr", "M_fr", "M_rf"], rvc={"enabled": False})
    values["detection"] |= {"hold_out": ["GL"], "attribute": True, "folds": 2}
    return values | {"clips": 15}


@pytest.fixture(scope="module")
def build(values):
    return run_jobs(values, "report")


@pytest.fixture(scope="module")
def summary(build):
    return Summary.load(build.detectors("codec") / "summary.json")


def section(page, heading):
    return re.search(rf"<h[23][^>]*>{heading}</h[23]>(.*?)(?=<h[23]|$)", page, re.DOTALL)[1]


def text_of(html):
    return " ".join(unescape(re.sub("<[^>]*>", " ", html)).split())


def first_table(html):
    """Each row's cells by their heading, under the row's first cell."""
    rows = re.findall("<tr>(.*?)</tr>", html.partition("</table>")[0], re.DOTALL)
    header, *body = (list(map(text_of, re.findall("<t[hd][^>]*>(.*?)</t[hd]>", row, re.DOTALL))) for row in rows)
    return {cells[0]: dict(zip(header, cells, strict=True)) for cells in body}


def players(html):
    found = re.findall('<figcaption>(.*?)</figcaption>.*?"data:audio/flac;base64,(.*?)"', html, re.DOTALL)
    return [
        (text_of(caption), soundfile.read(io.BytesIO(base64.b64decode(unescape(data))))[0]) for caption, data in found
    ]


def report_on(build, summary, trials=None):
    manifest = read_manifest(build.layout.manifest(build.config.codec_task), "codec")
    if trials:
        manifest = manifest.model_copy(update={"codecs": dict.fromkeys(trials, manifest.codecs["GL"])})
    else:
        trials = {codec: [Pair(voice(1, RATE), voice(1, RATE))] for codec in CODECS}
    task = ReportedTask("codec", "Codec fakes", summary, scores={})
    facts = {"manifests": [manifest], "tasks": [task], "codec_trials": trials, "transfer": [], "timings": []}
    return Report(Build(dataset=build.dataset, **facts)).html()


def test_the_page_needs_nothing_else_and_names_stay_text(build):
    page = build.report.read_text()
    assert all(source.startswith("data:") for source in re.findall('src="(.*?)"', page)) and "<script" not in page
    assert "&lt;i&gt;" in page and "<i>" not in page


def test_each_codec_has_a_row_with_its_measured_quality(build):
    shown, stored = first_table(section(build.report.read_text(), "Codecs")), pd.read_csv(build.layout.quality)
    assert list(shown) == list(stored["codec"]) == CODECS
    for row in stored.itertuples():
        files = zip(*(build.layout.health_audio(row.codec, label) for label in ("source", row.codec)), strict=True)
        scores = {stoi(soundfile.read(source)[0], soundfile.read(fake)[0], 16000) for source, fake in files}
        assert row.stoi == pytest.approx(np.mean(list(scores)), abs=1e-4) and row.utterances == len(scores)
        assert shown[row.codec]["STOI"].startswith(f"{row.stoi:.3f} ±")
        assert shown[row.codec]["mel distance (dB)"].startswith(f"{row.mel_distance_db:.2f} ±")
    phase_kept, phase_made_up = stored.set_index("codec")["si_sdr_db"][["OPUS", "GL"]]
    assert phase_kept > 0 > phase_made_up


def test_one_clip_is_played_through_every_codec_without_loss(build):
    (_, source), *versions = players(section(build.report.read_text(), "The same clip through every codec"))
    assert [caption.split()[0] for caption, _ in versions] == CODECS
    for codec, (_, played) in zip(CODECS, versions, strict=True):
        sources = [soundfile.read(file)[0] for file in build.layout.health_audio(codec, "source")]
        place = next(place for place, each in enumerate(sources) if np.array_equal(each, source))
        assert np.array_equal(played, soundfile.read(build.layout.health_audio(codec, codec)[place])[0])


def test_the_worst_errors_are_the_extremes_of_the_score_file(build):
    scores = pd.read_csv(build.detectors("codec") / "test_scores.tsv", sep="\t", dtype={"filename": str})
    scores = scores.set_index("filename")["cm-score"]
    rows = [row for name in build.config.conditions for row in rows_of(build.dataset, name) if row["split"] == "test"]
    played = players(section(build.report.read_text(), "The worst errors"))
    for label, name, extreme in ((1, "genuine", min), (0, "spoof", max)):
        worst = extreme(scores[row["key"]] for row in rows if row["label"] == label)
        caption, audio = next(each for each in played if each[0].split()[3] == name)
        row = next(row for row in rows if row["key"] in caption)
        assert scores[row["key"]] == worst and np.array_equal(audio, sound_of(row))
        assert ("Wrongly" in caption) == ((worst >= 0) != label)


def test_seen_and_unseen_codecs_have_rows_in_per_cent(build):
    page = build.report.read_text()
    shown = first_table(section(page, "Seen and unseen codecs"))
    stored = pd.read_csv(build.detectors("codec") / "hold_out.csv").set_index("codec")["eer"]
    assert shown["GL"]["unseen"].startswith(f"{100 * stored['GL']:.1f} %") and shown["GL"]["seen"] == "–"
    assert shown["OPUS"]["seen"].startswith(f"{100 * stored['OPUS']:.1f} %") and shown["OPUS"]["unseen"] == "–"
    assert f"{100 * stored['GL']:.1f} % EER on GL, a codec that was never trained on" in text_of(page)


def test_confusion_matrices_show_each_rows_shares(build, summary):
    assert len(summary.attribution) == 2
    for matrix in summary.attribution:
        shown = first_table(section(build.report.read_text(), matrix.title))
        stored = pd.read_csv(build.detectors("codec") / f"attribution_{matrix.question}.csv", index_col="actual")
        for truth, counts in stored.iterrows():
            cells = shown[truth if truth in stored.columns else f"{truth} *"]
            assert [cells[name] for name in stored] == [f"{100 * count / counts.sum():.1f} %" for count in counts]


def test_the_neural_detector_is_shown_even_where_it_lost(build, summary):
    neural = summary.best.model_copy(update={"model": NEURAL, "features": AUDIO, "test_blocks": None})
    page = report_on(build, summary.model_copy(update={"finalists": [summary.best, neural]}))
    assert list(first_table(section(page, "The finalists side by side"))) == [summary.best.name, "the neural detector"]
    assert "by the neural detector" in page


def test_the_headline_has_its_interval_where_there_is_one(build, summary):
    assert "95 % interval:" not in build.report.read_text()  # too few speakers
    rows = [row.model_copy(update={"eer": 0.125, "eer_low": 0.1, "eer_high": 0.16}) for row in summary.conditions]
    best = summary.best.model_copy(update={"conditions": rows})
    page = text_of(report_on(build, summary.model_copy(update={"finalists": [best]})))
    assert re.search(r"12\.5 % pooled EER on codec fakes[^%]* 95 % interval: 10\.0 to 16\.0 %", page)


def test_a_failed_health_check_is_a_caution(build):
    manifest = read_manifest(build.layout.manifest(build.config.codec_task), "codec")
    assert cautions([], [manifest]) == []
    broken = manifest.codecs["GL"].model_copy(update={"health": Health(score=0.1, pass_mark=0.8)})
    (caution,) = cautions([], [manifest.model_copy(update={"codecs": manifest.codecs | {"GL": broken}})])
    assert caution.endswith("may be noise: GL.")


def test_the_figures_are_pdf_files_that_publishers_accept(build):
    files = sorted(build.layout.figures.iterdir())
    assert [file.stem for file in files] == [f"codec-{k}" for k in ("attribution", "correlations", "det", "pca", "roc")]
    for content in (file.read_bytes() for file in files):
        assert content.startswith(b"%PDF") and b"/FontFile2" in content
        assert b"/Type3" not in content and b"CreationDate" not in content


def test_a_new_report_needs_no_pass_and_retires_other_figures(build, values, tmp_path):
    results = shutil.copytree(build.results, tmp_path / "results")
    shutil.rmtree(results / "work/passes")
    detection = values["detection"] | {"attribute": False}
    again = run_jobs(values | {"results": str(results), "detection": detection}, "report")
    assert {job[0] for job in again.jobs} == {"detector", "page"}
    assert not again.layout.figure("codec-attribution").exists() and again.layout.figure("codec-det").exists()


def test_the_page_stays_under_15_mb_with_many_codecs_of_noise(build, summary):
    """Noise does not compress, so these clips alone would take 17 MB."""
    trials = {f"C{n}": [Pair(noise(10, RATE, level=0.2), noise(10, RATE, n, 0.2))] for n in range(40)}
    page = report_on(build, summary, trials)
    assert len(page.encode()) < 15e6 and "(its first" in page
    assert len(players(section(page, "The same clip through every codec"))) == 41


def test_the_full_presets_clips_are_played_whole():
    """Mixtures: six conditions and six errors. Utterances: a conversion, its source, six errors and 16 versions."""
    lengths = [10] * (6 + 6) + [5] * (2 + 6 + 16)
    sounds = [Sound(title="", about="", is_genuine=True, audio=noise(s, RATE, level=0.1), rate=RATE) for s in lengths]
    assert all(each.cut_to_s is None for each in embed(sounds).values())

"""Code that changes a stage's output must raise that stage's version, or finished builds would keep the old output.

After raising it, record the new output with: SASCF_RECORD=1 pytest tests/workflow/test_versions.py
The reference cases pin the codecs on the engine, and RVC, in the same way.
"""

import json
import os
import re
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

import sascf
from sascf.codecs.registry import CODECS
from sascf.features.catalog import FEATURE_VERSIONS
from sascf.features.sets import FEATURE_SETS
from sascf.pipeline.stages import STAGES
from sascf.storage.files import read_json
from sascf.storage.stores import Store
from sascf.study.folds import training_folds
from sascf.study.sample import Sample
from tests.builds import rows_of, run_jobs, small_config, sound_of
from tests.signals import voice

RECORD = Path(__file__).with_name("stage_outputs.json")


def checksum(value):
    return str(zlib.crc32(str(value).encode()))


def sketch(*arrays):
    """A few numbers that follow the audio, and that rounding on another processor barely moves."""
    sound = np.concatenate(arrays, axis=None).astype(float)
    parts = [*np.array_split(sound, 4), *np.array_split(np.abs(np.fft.rfft(sound, norm="ortho")), 4)]
    return [str(len(sound)), *(float(f"{np.sqrt(np.mean(part**2)):.5g}") for part in parts)]


def stored(path):
    with Store([path]) as store:
        return sketch(*(store[name] for name in store.names() if not name.endswith(("samples", "median_hz"))))


def numbers_of(file):
    """Every figure in one of the study's tables, but for timings."""
    table = pd.read_csv(file, sep=None, engine="python").drop(columns="ms_per_block", errors="ignore")
    return [checksum(list(table)), *table.select_dtypes("number").fillna(-1).mean().round(5)]


def outputs(build):
    """Each entry lists the versions that stand for it. A stage downstream of a raised one is rebuilt anyway."""
    layout, results = build.layout, build.results
    rows = rows_of(build.dataset, "M_rr") + rows_of(build.dataset, "rvc", "real")
    labels = [{name: value for name, value in row.items() if name not in ("audio", "key")} for row in rows]
    planned, converted = ["scan", "plan"], ["scan", "rvc_plan", "rvc_analyse"]
    card = re.sub(r"content \w+", "", build.card.read_text())
    sampled = [*planned, "genuine_pass", "codec_pass", "GL", "OPUS", "mix", "extract", "features study", "sample"]
    sample, studied = Sample.load(layout.sample("codec", "study")), build.detectors("codec")
    folds = training_folds(sample.clips, 10, 0).folds
    detector = sascf.load_detector(studied / "best.detector")
    return {
        "scan": (["scan"], [checksum([row[:5] for row in read_json(layout.recordings("speech"))["recordings"]])]),
        "plan": (planned, [checksum(build.plan.read_text())]),
        "rvc_plan": (converted[:2], [checksum((results / "rvc_plan.csv").read_text())]),
        **{
            f"pass {codec}": ([*planned, stage, codec], stored(layout.codec_pass(codec, "speech", "train-00000")))
            for codec, stage in {"real": "genuine_pass", "GL": "codec_pass", "OPUS": "codec_pass"}.items()
        },
        "analysis": (converted, stored(layout.analysis(0))),
        "conversion": ([*converted, "rvc_convert"], stored(layout.conversion(0))),
        "shard": (
            [*planned, *converted, "genuine_pass", "mix", "rvc_shard"],
            [checksum(labels), *sketch(*map(sound_of, rows))],
        ),
        "card": ([*planned, "rvc_plan", "manifest", "rvc_manifest", "card"], [checksum(card)]),
        **{
            f"features {name}": ([f"features {name}"], sketch(each.measure(voice(2, 16000), 16000).values))
            for name, each in FEATURE_SETS.items()
        },
        "sample": (sampled, [checksum(sample.clips["id"].tolist()), *sketch(sample.values)]),
        "folds": ([*sampled, "trial"], [checksum([(train.tolist(), test.tolist()) for train, test in folds])]),
        "cross-validation": ([*sampled, "trial"], numbers_of(studied / "leaderboard.csv")),
        "calibration": ([*sampled, "trial", "detector"], [round(detector.slope, 5), round(detector.offset, 5)]),
        **{
            name: ([*sampled, "trial", "detector"], numbers_of(studied / name))
            for name in ("conditions.csv", "codecs.csv", "audit.csv", "test_scores.tsv")
        },
        "report": (["page"], [checksum(re.findall("<h[23].*", build.report.read_text()))]),
    }


def alike(old, new):
    return len(old) == len(new) and all(
        a == b if isinstance(a, str) else np.isclose(a, b, 0.02, 1e-5) for a, b in zip(old, new, strict=True)
    )


def test_changed_output_has_a_new_version(tmp_path):
    values = small_config(tmp_path, codecs=["GL", "OPUS"], conditions=["M_rr", "M_fr"], clips=20)
    build = run_jobs(values, detectors=True)
    versions = {name: stage.version for name, stage in STAGES.items()}
    versions |= {name: spec.version for name, spec in CODECS.items()}
    versions |= {f"features {name}": version for name, version in FEATURE_VERSIONS.items()}
    current = {
        name: {"versions": {key: versions[key] for key in keys if key in versions}, "output": output}
        for name, (keys, output) in outputs(build).items()
    }
    recorded = read_json(RECORD)
    unraised = [name for name in recorded if current.get(name, {}).get("versions") == recorded[name]["versions"]]
    forgotten = [name for name in unraised if not alike(recorded[name]["output"], current[name]["output"])]
    assert not forgotten, "These stages' output changed. Raise their versions in pipeline/stages.py or their own table."
    if os.environ.get("SASCF_RECORD"):
        RECORD.write_text(
            "{\n" + ",\n".join(f" {json.dumps(k)}: {json.dumps(v)}" for k, v in current.items()) + "\n}\n"
        )
    else:
        assert unraised == list(current), "A version changed. Record the new output, as this file's docstring says."

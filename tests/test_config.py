import re
import tomllib
from pathlib import Path

import pytest
import yaml

from sascf import SascfError
from sascf.pipeline.config import Config, load_config
from sascf.pipeline.estimate import estimate

ROOT = Path(__file__).parent.parent


def keys_of(values, prefix=""):
    nested = (keys_of(value, f"{prefix}{key}.") for key, value in values.items() if isinstance(value, dict))
    return {prefix + key for key in values}.union(*nested)


def test_the_commented_default_is_complete_and_true():
    written = yaml.safe_load((ROOT / "config.yaml").read_text())
    assert load_config(written) == Config()
    assert keys_of(written) == keys_of(Config().model_dump())


def test_the_preset_is_the_published_size():
    config = load_config(yaml.safe_load((ROOT / "presets/sascf.yaml").read_text()))
    assert estimate(config).clips == 15_109 * (1 + 5 * 15) + 2 * 11_000


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"clisp": 3}, "clisp: no such key. Did you mean clips"),
        ({"rvc": {"target": 3}}, "rvc.target: no such key. Did you mean targets"),
        ({"detection": {"search": {"svm": {"c": 1}}}}, "detection.search.svm.c: no such key"),
        ({"codecs": ["E", "B9"]}, "codecs: 'B9' is not a codec"),
        ({"clips": 2}, "clips: should be greater than or equal to 3"),
        ({"clips": True}, "clips must be a number"),
        ({"splits": {"train": 0.9}}, "splits: .* add up to 1"),
        ({"codec_options": {"E": {"kbps": 5}}}, "codec_options: E: kbps must be one of"),
        ({"speech": {"corpus": "folder"}}, "speech: a folder corpus needs a path"),
        ({"speech": {"path": "/data"}}, "speech: the sample corpus takes no path"),
        ({"speech": "vctk"}, "speech: must hold keys"),
        ({"rvc": {"converter": "rvc"}}, "rvc: the rvc converter needs voices"),
        ({"rvc": {"voices": "voices"}}, "Set converter to rvc"),
        ({"mix": {"peak": 2}}, "mix.peak"),
        ({"mix": {"snr_db": "0 to 20"}}, "mix.snr_db: '0 to 20' is not a number .* or a range such as"),
        ({"mix": {"snr_db": [0, float("nan")]}}, "mix.snr_db: nan is not a number"),
        ({"mix": {"snr_db": True}}, "mix.snr_db: True is not a number"),
        ({"mix": {"snr_db": []}}, "mix.snr_db: must not be empty"),
        ({"mix": {"snr_db": {"min": 9, "max": 0}}}, "mix.snr_db: a range has a min"),
        ({"codecs": ["E@5"]}, "codecs: E@5: kbps must be one of"),
        (
            {"custom_codecs": {"MINE": {"pyton": "a.py:f"}}},
            "custom_codecs.MINE.pyton: no such key. Did you mean python",
        ),
        ({"device": "tpu"}, "device: must be auto"),
        ({"conditions": []}, "conditions: must not be empty"),
    ],
)
def test_a_fault_names_its_key(values, message):
    with pytest.raises(SascfError, match=message):
        load_config(values)


def test_values_as_people_and_the_command_line_give_them():
    config = load_config(
        {"codecs": "e, b1,E", "conditions": "m_rr,M_F", "rvc": {"targets": "3", "clips": "9"}, "mix": None}
    )
    assert (config.codecs, config.conditions) == (("E", "B1"), ("M_rr", "m_f"))
    assert (config.rvc.targets, config.rvc.clips) == (3, 9)


@pytest.mark.parametrize("name", ["cpu", "gpu"])
def test_the_environments_hold_every_dependency_at_its_pin(name):
    pins = set((ROOT / "envs/pins.txt").read_text().lower().replace("_", "-").split())
    conda = yaml.safe_load((ROOT / f"envs/{name}.yaml").read_text())
    listed = {each.replace("_", "-") for each in conda["dependencies"][-1]["pip"]}  # pip takes either
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert conda["channels"] == ["conda-forge"] and listed <= pins
    absent = {re.match(r"[\w-]+", each)[0].replace("_", "-") for each in needed} - {
        each.partition("=")[0] for each in listed
    }
    assert absent <= {"snakemake", "torch", "xgboost"}

import pytest

from sascf.codecs.outside.settings import CustomCodec
from sascf.codecs.registry import choose_codec


@pytest.fixture
def choose(tmp_path, monkeypatch):
    """`choose(python="mine.py:f")` is the variant for that entry, whose files lie in the working directory."""
    monkeypatch.chdir(tmp_path)

    def variant(name="MINE", options=None, **entry):
        entry = CustomCodec.model_validate(entry if "transformers" in entry else {"sample_rate": 16000} | entry)
        return choose_codec(name, {name: options or {}}, {"MINE": entry})

    return variant


@pytest.fixture
def load(choose, tmp_path):
    return lambda *names, **entry: choose(*names, **entry).load(tmp_path / "weights", "cpu")

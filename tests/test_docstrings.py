"""Every example in a docstring runs, and all that users call has one."""

import doctest
import inspect
import shutil
from importlib import import_module
from pathlib import Path

import pytest

import sascf
from sascf.codecs.base import Codec
from sascf.detectors.detector import Detector

PACKAGE = Path(sascf.__file__).parent
WITH_EXAMPLES = [
    ".".join(["sascf", *file.relative_to(PACKAGE).with_suffix("").parts]).removesuffix(".__init__")
    for file in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in file.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_run(module, built, tmp_path, monkeypatch):
    shutil.copy(built.detectors("codec") / "best.detector", tmp_path)
    (tmp_path / "results").symlink_to(built.results)
    monkeypatch.chdir(tmp_path)
    result = doctest.testmod(import_module(module), optionflags=doctest.ELLIPSIS)
    assert result.attempted and not result.failed


def test_all_that_users_call_has_an_example():
    functions = [getattr(sascf, name) for name in sascf.__all__ if name.islower()]
    methods = [Codec.resynthesize, Codec.roundtrip, Detector.score, Detector.stream, Detector.score_rows]
    assert not [each.__name__ for each in functions + methods if ">>> " not in inspect.getdoc(each)]

from typing import ClassVar

import pytest

from sascf.codecs.base import Codec
from sascf.codecs.registry import CODECS, Spec
from tests.builds import run_jobs, small_config


@pytest.fixture
def build_with(tmp_path, monkeypatch):
    """A build whose codec applies `effect` at `rate`, and the clips that it was given."""

    def build(effect, rate=16000, detectors=False, **changes):
        class Plain(Codec):
            given: ClassVar = []

            def transmit(self, clips):
                self.given.extend(clips)
                return [effect(clip) for clip in clips]

        monkeypatch.setitem(CODECS, "X", Spec("Plain", rate, "", uses_engine=False))
        monkeypatch.setattr(Spec, "import_class", lambda _: Plain)
        values = small_config(tmp_path, codecs=["X"], rvc={"enabled": False}, **changes)
        return run_jobs(values, detectors=detectors), Plain.given

    return build

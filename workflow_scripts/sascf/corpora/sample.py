"""The demo's corpus: four real talkers from an installed package, and generated scenes."""

from dataclasses import replace
from pathlib import Path

from sascf.corpora import folder


def _fetch_speech(path: Path) -> None:
    from sascf.corpora.sample_audio import write_speech

    write_speech(path)


def _fetch_scenes(path: Path) -> None:
    from sascf.corpora.sample_audio import write_scenes

    write_scenes(path)


SPEECH = replace(
    folder.SPEECH,
    name="sample",
    credit="Harvard phrases by four talkers: NIST, from its mcvqoe-mouth2ear package",
    licence="public domain",
    fetch=_fetch_speech,
    is_demo=True,
)
SCENES = replace(
    folder.SCENES,
    name="sample",
    credit="Generated noise, not recordings",
    licence="no restrictions",
    fetch=_fetch_scenes,
    is_demo=True,
)

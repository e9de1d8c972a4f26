"""`sascf run`: Snakemake, on the workflow that came with the package."""

from __future__ import annotations

import os
import sys
from pathlib import Path

import sascf


def workflow_folder() -> Path:
    package = Path(sascf.__file__).parent
    return package / "workflow" if (package / "workflow").is_dir() else package.parent.parent


def run(words: list[str]) -> int:
    folder = workflow_folder()

    def located(word: str) -> str:
        """Presets and profiles are found by the paths that they have in a checkout."""
        option, equals, value = word.rpartition("=") if word.startswith("--") else ("", "", word)
        bundled = value.startswith(("presets/", "profiles/")) and not Path(value).exists() and (folder / value).exists()
        return f"{option}{equals}{folder / value}" if bundled else word

    command = [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(folder / "Snakefile"), *map(located, words)]
    os.execv(sys.executable, command)

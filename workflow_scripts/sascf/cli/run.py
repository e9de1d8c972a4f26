"""`sascf run`: Snakemake, on the workflow that came with the package."""

from __future__ import annotations

import os
import sys
from itertools import pairwise
from pathlib import Path

import sascf
from sascf.errors import SascfError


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

    words = [located(word) for word in words]
    for option, value in pairwise(words):
        if (
            option in ("--configfile", "--configfiles") and not Path(value).is_file()
        ):  # Snakemake would print a traceback
            raise SascfError(f"The config file {value} does not exist. Check its path.")
    os.execv(
        sys.executable, [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(folder / "Snakefile"), *words]
    )

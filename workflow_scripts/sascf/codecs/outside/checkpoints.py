"""The files of a transformers model, in a folder and on the Hub."""

from __future__ import annotations

from pathlib import Path


def files_of(folder: Path) -> list[Path]:
    return [folder / "config.json", folder / "model.safetensors"]

"""`sascf run`: Snakemake, on the workflow that came with the package."""

import os
import sys
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

import sascf
from sascf.errors import SascfError
from sascf.storage.yaml_files import read_yaml

HELP = """\
usage: sascf run [TARGET ...] --cores N [--configfile FILE ...] [options]

Build a dataset, its detectors and the report. Without a config this builds the demo in ./results.
Run the same command again after a change, a fault or a kill: what is built is kept.

targets (the default is all of them):
  dataset               the codec fakes and their card
  rvc                   the converted voices
  features              feature tables
  detectors             the study, and the saved detectors
  report                report.html

options:
  --cores N             how many cores to use, or `all`
  --configfile FILE...  settings that differ from the default; later files win
  --config KEY=VALUE... single settings, such as clips=100
  --dry-run, -n         check the config and list the jobs, but change nothing
  --overwrite           replace files under results that sascf did not write
  --forcerun FILE...    make these files again
  --profile FOLDER      run on a cluster, such as with profiles/slurm
  --printshellcmds, -p  Snakemake's full output, in place of the line of progress
  --quiet progress      no line of progress
  --help, -h            this text

Targets go first, since some options take every word that follows. Any other option is passed on to
Snakemake; `snakemake --help` lists them. presets/... and profiles/... are found inside the package.

examples:
  sascf run --cores 2
  sascf run dataset --cores 8 --configfile mine.yaml
  sascf run --dry-run --configfile presets/sascf.yaml
  sascf status          how far the build is, from another terminal

Every setting, with its default: {config}"""


def workflow_folder() -> Path:
    package = Path(sascf.__file__).parent
    return package / "workflow" if (package / "workflow").is_dir() else package.parent.parent


def run(words: list[str]) -> int:
    folder = workflow_folder()
    if "--help" in words or "-h" in words:
        print(HELP.format(config=folder / "config.yaml"))
        return 0

    def located(word: str) -> str:
        """Presets and profiles are found by the paths that they have in a checkout."""
        option, equals, value = word.rpartition("=") if word.startswith("--") else ("", "", word)
        bundled = value.startswith(("presets/", "profiles/")) and not Path(value).exists() and (folder / value).exists()
        return f"{option}{equals}{folder / value}" if bundled else word

    words = _with_overwrite_as_config([located(word) for word in words])
    for file in _config_files(words):  # Snakemake would print a traceback, or expand aliases without end
        if not file.is_file():
            raise SascfError(f"The config file {file} does not exist. Check its path.")
        read_yaml(file)
    os.execv(
        sys.executable, [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(folder / "Snakefile"), *words]
    )


def _config_files(words: list[str]) -> Iterator[Path]:
    for position, word in enumerate(words):
        option, equals, value = word.partition("=")
        if option in ("--configfile", "--configfiles"):
            following = takewhile(lambda each: not each.startswith("-"), words[position + 1 :])
            yield from map(Path, [value] if equals else following)


def _with_overwrite_as_config(words: list[str]) -> list[str]:
    """`--overwrite` is ours, as in the other commands. Snakemake knows it as a key of the config."""
    others = [word for word in words if word != "--overwrite"]
    if others == words:
        return words
    # Snakemake heeds only the last --config, so a second one would drop the user's settings.
    for position in reversed(range(len(others))):
        option, _, setting = others[position].partition("=")
        if option in ("--config", "-C"):
            others[position : position + 1] = ["--config", "overwrite=true", *([setting] if setting else [])]
            return others
    return [*others, "--config", "overwrite=true"]

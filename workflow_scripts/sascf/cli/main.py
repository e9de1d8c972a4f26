"""The `sascf` command. A subcommand is a module here with `add_arguments(parser)` and `run(arguments)`."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from sascf.errors import report_errors

COMMANDS = {
    "run": "Run the workflow in this folder. Takes Snakemake's arguments",
    "status": "Show what is built, running, failed and left, with the time that remains",
    "verify": "Check a built dataset against its card and the protocol",
    "resynthesize": "Pass a file or folder through one codec",
    "check-codecs": "Check the codecs on their real weights",
    "check-gpu": "Check and time the codecs and RVC on a GPU",
    "convert": "Pass a file or folder through one RVC voice",
    "study": "Run the classifier study on any labelled feature table",
    "export": "Write FLAC files and ASVspoof protocols for other training code",
    "train": "Train and calibrate a neural detector on labelled audio",
    "evaluate": "Score labelled audio with a detector, and measure it",
    "score": "Compare systems by their score files, in tables, LaTeX and DET curves",
    "detect": "Tell how likely files, a stream or the microphone are to be fake",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["run"]:  # its arguments are Snakemake's, and pass through unparsed
        return report_errors(lambda: import_module("sascf.cli.run").run(words[1:]))
    parser = argparse.ArgumentParser(prog="sascf", description="A factory for audio-deepfake datasets and detectors.")
    subcommands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subcommands.add_parser(name, help=summary, description=f"{summary}.")
        if words[:1] == [name]:  # importing only this one keeps the start quick
            module = import_module(f"sascf.cli.{name.replace('-', '_')}")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    arguments = parser.parse_args(words)
    return report_errors(lambda: arguments.run(arguments))

"""The `sascf` command. A subcommand is a module here with `add_arguments(parser)` and `run(arguments)`."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module

from sascf.errors import SascfError

COMMANDS = {
    "run": "Run the workflow in this folder. Takes Snakemake's arguments",
    "verify": "Check a built dataset against its card and the protocol",
    "resynthesize": "Pass a file or folder through one codec",
    "check-codecs": "Check the codecs on their real weights",
    "convert": "Pass a file or folder through one RVC voice",
    "study": "Run the classifier study on any labelled feature table",
    "export": "Write FLAC files and ASVspoof protocols for other training code",
    "score": "Compute metrics by condition and codec from a score file",
    "detect": "Tell how likely files, a stream or the microphone are to be fake",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["run"]:  # its arguments are Snakemake's, and pass through unparsed
        return report_errors(lambda: import_module("sascf.commands.run").run(words[1:]))
    parser = argparse.ArgumentParser(prog="sascf", description="A factory for audio-deepfake datasets and detectors.")
    subcommands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subcommands.add_parser(name, help=summary, description=f"{summary}.")
        if words[:1] == [name]:  # importing only this one keeps the start quick
            module = import_module(f"sascf.commands.{name.replace('-', '_')}")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    arguments = parser.parse_args(words)
    return report_errors(lambda: arguments.run(arguments))


def report_errors(action: Callable[[], int | None], also: Callable[[str], None] | None = None) -> int:
    """The exit status of `action`. Faults that are not bugs become one line, with no traceback."""
    try:
        return action() or 0
    except SascfError as error:
        message = str(error)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it exits
        return 0
    except OSError as error:
        remedy = "Check the path, its permissions and the free disk space"
        message = f"{error.filename or 'Input or output failed'}: {error.strerror or error}. {remedy}."
    except KeyboardInterrupt:
        return 130
    print(f"Error: {message}", file=sys.stderr)
    if also:
        also(message)
    return 1

"""Runs one job of the workflow: `python -m sascf.pipeline.job MODULE.FUNCTION [WILDCARD ...]`."""

from __future__ import annotations

import json
import os
import resource
import sys
import time
from contextlib import suppress
from importlib import import_module

from sascf.errors import report_errors
from sascf.pipeline.build import SETTINGS_VARIABLE, Build
from sascf.pipeline.config import load_config
from sascf.storage.digests import digest_of
from sascf.storage.files import write_json, write_text


def main(name: str, *wildcards: str) -> int:
    started = time.monotonic()
    build = Build(load_config(json.loads(os.environ[SETTINGS_VARIABLE])))
    module, _, function = name.partition(".")

    def run() -> None:
        getattr(import_module(f"sascf.pipeline.jobs.{module}"), function)(build, *wildcards)
        megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)
        timing = {"job": function, "seconds": round(time.monotonic() - started, 2), "megabytes": megabytes}
        write_json(build.timings / f"{'.'.join([function, *wildcards])}.json", timing)

    def remember(message: str) -> None:
        with suppress(OSError):  # the disk may be full
            write_text(build.errors / f"{digest_of(message)[:16]}.txt", message)

    return report_errors(run, remember)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

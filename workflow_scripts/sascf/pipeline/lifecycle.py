"""What happens before a run of the workflow starts its jobs, and after they end."""

from __future__ import annotations

import shutil
from contextlib import ExitStack

from sascf.errors import SascfError
from sascf.pipeline.build import Build
from sascf.pipeline.estimate import require_room
from sascf.pipeline.recipes import Recipes
from sascf.storage.files import PARTIAL_SUFFIX
from sascf.storage.tables import read_csv

_held = ExitStack()  # until the process ends, however it ends


def start(recipes: Recipes) -> None:
    from filelock import FileLock, Timeout

    build = recipes.build
    build.work.mkdir(parents=True, exist_ok=True)
    try:
        _held.enter_context(FileLock(build.work / "run.lock", blocking=False))
    except Timeout as error:
        raise SascfError(
            f"Another run is writing to {build.results}. Wait for it, or set results elsewhere."
        ) from error
    shutil.rmtree(build.errors, ignore_errors=True)
    for folder in (build.dataset, build.work, build.results / "features"):
        for leftover in folder.rglob(f".*{PARTIAL_SUFFIX}"):
            leftover.unlink(missing_ok=True)
    recipes.digests.save()
    if build.config.check_disk_space:
        require_room(build)


def summary(build: Build) -> str:
    places = {"Dataset": build.dataset, "Features": build.results / "features"}
    places |= {"Detectors": build.results / "detectors", "Report": build.report}
    lines = [f"  {name + ':':<11}{path}" for name, path in places.items() if path.exists()]
    for file in sorted(build.unusable("").parent.glob("*.csv")):
        if count := len(read_csv(file)):
            lines.append(f"  Left out as unusable: {count} recordings, listed in {file}")
    if "codec" not in build.studied_tasks:
        lines.append("  The codec task has no detector: conditions needs M_rr or M_rf, and M_ff or M_fr.")
    return "\n".join(["Finished. The results are in:", *lines])


def failures(build: Build) -> str:
    """The failed jobs' messages again, each once, since Snakemake's own output buries them."""
    messages = [f"Error: {file.read_text(encoding='utf-8')}" for file in sorted(build.errors.glob("*.txt"))]
    return "\n".join(messages or [f"A job failed. Its log is in {build.logs}."])

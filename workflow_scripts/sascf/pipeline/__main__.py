"""A job's command. Its words come on standard input, each ended by a zero byte: they can overflow a command line."""

import atexit
import gc
import os
import sys

from sascf.pipeline.forking.client import run_in_fork


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # whose bindings would report all that is frozen as leaked
        gc.freeze()


gc.set_threshold(100_000)  # a short job would spend a tenth of its time searching its imports for garbage
atexit.register(_skip_last_collection)  # and as long again as it ends
words = os.fsdecode(sys.stdin.buffer.read()).split("\0")[:-1]
status = run_in_fork(words)
if status is None:
    from sascf.pipeline.job import run_command

    status = run_command(words)
sys.exit(status)

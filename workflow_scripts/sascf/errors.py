"""The one exception that users are meant to see, and how they see it."""

import os
import sys
from collections.abc import Callable


class SascfError(Exception):
    """Bad input or a failed check. The message names the file or key, and the remedy."""


def report_errors(action: Callable[[], int | None]) -> int:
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
    return 1


def or_exit[Result](action: Callable[[], Result]) -> Result:
    """The result of `action`, inside a program that would print a traceback for a fault, as Snakemake does."""
    results = []
    if status := report_errors(lambda: results.append(action())):
        sys.exit(status)
    return results[0]

"""Reading YAML within bounds. Nested aliases let a few hundred bytes stand for gigabytes."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from sascf.errors import SascfError

LARGEST_BYTES = 1 << 20  # of the file, and of what it holds once its aliases are written out
_BYTES_PER_VALUE = 8  # counted beside a value's text


def read_yaml(path: Path) -> Any:
    """The file's plain values. No code from it can run."""
    with path.open("rb") as file:
        text = file.read(LARGEST_BYTES + 1)
    if len(text) > LARGEST_BYTES:
        raise _too_large(path)
    try:
        # Loading copies what `<<` merges, so the size is checked before that, on the parsed nodes.
        check_expanded_size(yaml.compose(text, yaml.SafeLoader), path)
        return yaml.safe_load(text)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        cause = " ".join(str(error).split())
        raise SascfError(f"{path} is not plain YAML ({cause}). Correct it, or download it again.") from error


def check_expanded_size(value: object, source: object) -> None:
    """Refuse parsed YAML that would be huge if anything copied or printed it. `source` names it in the message."""
    size = 0
    waiting = [value]
    while waiting:  # visits an aliased value every time that it occurs, so a cycle runs into the limit too
        parts = _parts(waiting.pop())
        if isinstance(parts, str | bytes):
            size += len(parts)
        else:
            waiting += parts
            size += _BYTES_PER_VALUE * len(parts)
        if size > LARGEST_BYTES:
            raise _too_large(source)


def _parts(value: object) -> str | bytes | list[object]:
    """A value's text, or the values inside it."""
    if isinstance(value, yaml.Node):
        value = value.value
    if isinstance(value, str | bytes):
        return value
    if isinstance(value, Mapping):
        return [*value.keys(), *value.values()]
    return list(value) if isinstance(value, Iterable) else []


def _too_large(source: object) -> SascfError:
    return SascfError(
        f"{source} holds over {LARGEST_BYTES >> 20} MB of settings, counting each alias (*name) as what it stands for. "
        "Check that it is the right file, or remove its nested aliases."
    )

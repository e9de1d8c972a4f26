"""The one exception that users are meant to see."""


class SascfError(Exception):
    """Bad input or a failed check. The message names the file or key, and the remedy."""

"""The names that a config may use. Dry runs read them, so this needs no NumPy."""

from typing import Literal

# Raise a version whenever the set's values or weights change: tables are rebuilt, and older detectors are refused.
FEATURE_VERSIONS = {"study": 1, "fine": 1}

Channel = Literal["mp3", "opus", "telephone"]
AUGMENTED = "-augmented"  # ends the name of a table of degraded copies

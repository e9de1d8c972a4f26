"""The names that a config may use. Dry runs read them, so this imports nothing."""

# Raise a version whenever the set's values or weights change: tables are rebuilt, and older detectors are refused.
FEATURE_VERSIONS = {"study": 1, "fine": 1}

CHANNELS = ("mp3", "opus", "telephone")

"""Audio codecs: one module per family, listed in `registry`."""

"""Signals, and the files and streams that hold them. Audio is mono float32, with full scale at 1."""

"""Trained detectors: their interface, their file, and live scoring."""

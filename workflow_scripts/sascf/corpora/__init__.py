"""Corpora of speech and scenes, each turned into one table of recordings."""

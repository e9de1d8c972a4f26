"""Seeing a run. Its main process keeps a journal, which both its own line of progress and `sascf status` read."""
